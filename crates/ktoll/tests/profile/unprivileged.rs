//! What a user without privileges gets.

use assert_cmd::prelude::*;

use crate::harness::{Running, refusal, saved};
use crate::support::Unprivileged;

#[test]
fn auto_falls_back_and_says_how_to_get_ebpf() {
    let user = Unprivileged::new();
    let assert = user.ktoll(&["profile", "-o", "bill.json", "true"]).assert().success();
    let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
    assert!(stderr.contains("eBPF") && stderr.contains("as root"), "{stderr}");
    assert_eq!(saved(&user.path().join("bill.json")).profile().unwrap().tracer, "ptrace");
}

#[test]
fn asking_for_ebpf_gives_the_remedy_and_runs_nothing() {
    let user = Unprivileged::new();
    let message = refusal(&mut user.ktoll(&["profile", "--tracer", "ebpf", "touch", "ran"]));
    assert!(message.contains("as root"), "{message}");
    assert!(!user.path().join("ran").exists());
}

#[test]
fn a_denied_attach_gives_the_remedy() {
    let (user, mut server) = (Unprivileged::new(), Running::server(&["guarded"]));
    let message = refusal(&mut user.ktoll(&["profile", "-p", &server.pid(), "--duration", "1s"]));
    assert!(message.contains(&server.pid()) && message.contains("as root"), "{message}");
    server.request();
}
