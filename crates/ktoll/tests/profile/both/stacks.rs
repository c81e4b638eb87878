//! Where calls come from.

use std::process::Stdio;

use assert_cmd::prelude::*;
use ktoll_record::Frame;

use crate::harness::{Folder, count, program};
use crate::support::eventually;

fn finds_log_line(name: &str) {
    let mut source = include_str!("../programs/main.c").lines();
    let line = source.position(|line| line.contains("write(")).unwrap() + 1;
    let site = format!("log_line (main.c:{line})");

    let folder = Folder::new();
    let mut ktoll = folder.ktoll(&["-o", "flame.svg", "-o", "cpu.folded", &program(name)]);
    ktoll.env("COLUMNS", "1000").stdin(Stdio::piped()).stderr(Stdio::piped());
    let ktoll = ktoll.spawn().unwrap();
    // On a busy machine the program could be gone before ktoll has looked at its mappings.
    eventually("ktoll opens the program", || {
        let maps = std::fs::read_to_string(format!("/proc/{}/maps", ktoll.id())).unwrap();
        maps.contains(&program(name)).then_some(())
    });
    let table = ktoll.wait_with_output().unwrap().assert().success().get_output().stderr.clone();
    let profile = folder.bill();

    let stacks: Vec<_> = profile.stacks.iter().filter(|stack| stack.call == "write").collect();
    assert!(!stacks.is_empty(), "{:?}", profile.notes);
    for stack in stacks {
        assert_eq!(stack.site().map(Frame::to_string).as_ref(), Some(&site), "{stack:?}");
        assert!(stack.frames.iter().any(|frame| frame.label() == "main"), "{stack:?}");
    }
    let top = profile.findings.first().expect("no finding");
    assert_eq!((&*top.rule, &top.calls[..]), ("tiny-writes", &["write".to_owned()][..]));
    assert_eq!(top.site.as_ref().map(Frame::to_string).as_ref(), Some(&site));
    assert!(top.evidence.contains("10,000"), "{top:?}");
    assert!(String::from_utf8(table).unwrap().contains("log_line"));
    assert!(folder.read("cpu.folded").contains("main;log_line"));
    assert!(folder.read("flame.svg").contains("log_line"));
}

#[test]
fn the_finding_names_the_line_in_a_dynamic_program() {
    finds_log_line("logger");
}

#[test]
fn the_finding_names_the_line_in_a_static_program() {
    finds_log_line("logger-static");
}

#[test]
fn no_stacks_leaves_only_them_out() {
    let folder = Folder::new();
    folder.ktoll(&["--no-stacks", &program("files"), "first"]).assert().success();
    let profile = folder.bill();
    assert_eq!((profile.stacks.len(), count(&profile.calls, "write")), (0, 122));
}
