//! The command as a user meets it, and how the shim passes from program to program.

use std::fs;

use assert_cmd::prelude::*;
use rustix::process::Signal;

use crate::harness::{Folder, Ran, build, input, same, same_after, shell, steps};
use crate::support::{KTOLL, Unprivileged, ktoll, signal};

const COPY: &str = "dd bs=1 count=5000 status=none";

#[test]
fn the_summary_counts_what_the_kernel_was_spared() {
    let folder = Folder::new();
    let line = "dd bs=1 status=none; grep ^sysc /proc/$$/io > io".to_owned();
    let ran = Ran::of(&mut folder.ktoll(&shell(&line)));
    assert!(folder.read("out") == input());
    let figure = |line: &str| line.split(' ').nth(1).unwrap().parse::<u64>().unwrap();
    let made: u64 = folder.read("io").lines().map(figure).sum();
    // The loaders and the shim's own checks read a little too.
    let surplus = (made + ran.avoided()).abs_diff(2 * input().len() as u64);
    assert!(made < 2000 && surplus < 100, "{made} calls, {ran:?}");
}

#[test]
fn writes_are_merged_only_on_request() {
    let folder = Folder::new();
    let words = [[KTOLL, "run"].map(String::from).into(), steps("write:1:5000:2 read:0:5000:1")];
    let ran = Ran::of(&mut folder.command(&words.concat())).buffered();
    assert!(!ran.summary.contains("writes became") && ran.summary.contains("--writes"), "{ran:?}");
}

#[test]
fn streams_and_status_are_the_commands() {
    let command = ktoll(&["run", "-q", "sh", "-c", "cat; echo oops >&2; exit 7"]);
    let assert = assert_cmd::Command::from_std(command).write_stdin("input\0\n").assert();
    assert.code(7).stdout("input\0\n").stderr("oops\n");
    same(&shell("grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status; ls /proc/self/fd"));
    ktoll(&["run", "no-such-command"]).assert().code(127);
    ktoll(&["run"]).assert().code(2);
}

#[test]
fn a_signal_to_ktoll_reaches_the_command() {
    let folder = Folder::new();
    let ktoll = folder.holding("write:1:3000:4 hold");
    signal(ktoll.pid(), Signal::TERM);
    assert_eq!(ktoll.finish().buffered().status, -libc::SIGTERM);
    assert_eq!(folder.read("out").len(), 12_000);
}

#[test]
fn programs_see_their_own_environment() {
    for preload in [None, Some(""), Some("libm.so.6")] {
        same_after(
            &shell("env -u PWD; env -i A=b env; perl -e 'system q(env -u PWD;)'"),
            |command| {
                command
                    .env_clear()
                    .env("PATH", "/usr/bin:/bin")
                    .envs(preload.map(|it| ("LD_PRELOAD", it)));
            },
        );
    }
}

#[test]
fn another_preloaded_library_still_sees_every_call() {
    let library = build("other.so", "other_preload", "cc -shared -fPIC -ldl");
    same(&shell(&format!("LD_PRELOAD={library} {COPY}"))).buffered();
    same_after(&shell(COPY), |command| _ = command.env("LD_PRELOAD", &library)).buffered();
}

#[test]
fn the_shim_reaches_children_however_they_start() {
    let python =
        |code: &str| format!("/usr/bin/python3 -c 'import os, subprocess; c = \"{COPY}\"; {code}'");
    for line in [
        format!("env -i {COPY}"),
        format!("env $(seq -f V%g=1 300) {COPY}"),
        format!("perl -e 'exec q({COPY};)'"),
        // Without a reader to wait for its line, awk could get SIGPIPE.
        format!("awk 'BEGIN {{ print | \"{COPY} if=in; cat\" }}'"),
        format!("printf '#!/bin/sh\\n{COPY}' > script; chmod +x script; ./script"),
        format!("{KTOLL} run --writes -q {COPY}; {COPY}"),
        python("subprocess.run(c.split(), close_fds=True)"),
        python("os.system(c)"),
        python("os.posix_spawnp(\"dd\", c.split(), {}); os.wait()"),
    ] {
        same(&shell(&line)).buffered();
    }
}

#[test]
fn it_needs_no_privileges_and_no_folder_to_write() {
    let home = Unprivileged::new();
    fs::write(home.path().join("in"), input()).unwrap();
    let mut command =
        home.ktoll(&["run", "--writes", "dd", "bs=1", "status=none", "if=in", "of=out"]);
    Ran::of(command.env("TMPDIR", "/nonexistent").env("HOME", "/nonexistent")).buffered();
    assert!(fs::read_to_string(home.path().join("out")).unwrap() == input());
}

#[test]
fn the_profiler_offers_it_only_where_it_helps() {
    let offers = |words: &[String]| {
        let folder = Folder::new();
        let profile =
            [KTOLL, "profile", "--tracer=ptrace", "-o", "bill.json", "--"].map(String::from);
        fs::write(folder.join("in"), &input()[..12_000]).unwrap();
        folder.command(&[&profile, words].concat()).assert().success();
        let bill = folder.read("bill.json");
        assert!(bill.contains("byte-copy"), "{bill}");
        bill.contains("ktoll run --writes")
    };
    assert!(offers(&[build("bytes", "bytes", "cc")]));
    assert!(!offers(&[build("bytes-static", "bytes", "cc -static")]));
}
