//! Programs in other languages than C.

use std::path::Path;
use std::process::Command;

use ktoll_stacks::language;
use tempfile::tempdir;

use crate::target::{Target, compile, run, source};
use crate::{assert_calls, functions};

fn language_of(target: &Target) -> Option<&'static str> {
    language(Path::new(&format!("/proc/{}/exe", target.0.id())))
}

#[test]
fn go_has_names_and_lines_even_when_stripped() {
    let folder = tempdir().unwrap();
    for (name, flags) in [("whole", "-ldflags="), ("stripped", "-ldflags=-s -w")] {
        let program = folder.path().join(name);
        run(Command::new("go").args(["build", flags, "-o"]).args([&program, &source("waiter.go")]));
        let target = Target::start(&mut Command::new(program));
        let frames = target.take().frames();
        // Before 1.20, a stripped program's inlined calls are out of reach.
        let version = Command::new("go").args(["env", "GOVERSION"]).output().unwrap().stdout;
        if name == "stripped" && version.as_slice() < b"go1.20".as_slice() {
            assert!(functions(&frames).contains(&"main.wait"));
            assert_calls(&frames, "waiter.go", &["main.main"]);
        } else {
            assert!(functions(&frames).contains(&"syscall.Read"));
            assert_calls(&frames, "waiter.go", &["main.wait", "main.main"]);
        }
        assert_eq!(language_of(&target), Some("go"));
    }
}

#[test]
fn cpp_names_are_demangled() {
    let folder = tempdir().unwrap();
    let program = folder.path().join("nested");
    run(Command::new("c++")
        .args(["-O1", "-Wl,--no-as-needed", "-o"])
        .args([&program, &source("nested.c")]));
    let target = Target::start(&mut Command::new(program));
    let frames = target.take().frames();
    assert!(functions(&frames).contains(&"exported(int)"), "{frames:#?}");
    assert_eq!(language_of(&target), Some("c++"));
}

#[test]
fn rust_names_are_demangled() {
    let folder = tempdir().unwrap();
    let program = folder.path().join("waiter");
    let code = program.with_extension("rs");
    std::fs::write(&code, "fn main() { std::io::stdin().lines().next(); }").unwrap();
    run(Command::new("rustc").arg("-o").args([&program, &code]));
    let target = Target::start(&mut Command::new(program));
    let frames = target.take().frames();
    assert!(functions(&frames).contains(&"waiter::main"), "{frames:#?}");
    assert_eq!(language_of(&target), Some("rust"));
}

#[test]
fn interpreters_are_known_by_name_and_other_files_by_contents() {
    let folder = tempdir().unwrap();
    for (name, expected) in [
        ("python3.13t", Some("python")),
        ("perl5.36-x86_64-linux-gnu", Some("perl")),
        ("php-fpm8.2", Some("php")),
        ("node (deleted)", Some("node")),
        ("perl2exe", None),
        ("sha256sum", None),
    ] {
        let path = folder.path().join(name);
        std::fs::write(&path, "not ELF").unwrap();
        assert_eq!(language(&path), expected, "{name}");
    }
    for flags in [&[][..], &["-static"]] {
        assert_eq!(language(&compile(folder.path(), "nested.c", flags)), Some("c"));
    }
    let shell = Target::start(Command::new("sh").args(["-c", "read line"]));
    shell.take();
    assert_eq!(language_of(&shell), Some("shell"));
    assert_eq!(language(folder.path()), None);
}
