//! The examples in Rust and in C give the answers of coreutils.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Link, STAGE, cargo, compile, output};

fn programs(name: &str) -> [PathBuf; 3] {
    output(&mut cargo(&["build", "--locked", "--package", "ktoll-batch", "--examples"]));
    let in_rust = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../debug/examples").join(name);
    let source = format!("examples/{name}.c");
    [in_rust, compile(&source, Link::Shared), compile(&source, Link::AllStatic)]
}

/// Whether it succeeded, whether it complained, and what it printed.
fn answer(command: &mut Command, folder: &TempDir) -> (bool, bool, Vec<u8>) {
    let output = command.current_dir(folder).output().unwrap();
    (output.status.success(), !output.stderr.is_empty(), output.stdout)
}

/// More names than one run or one listing holds, and every awkward sort of file.
fn tree() -> TempDir {
    let tree = tempfile::tempdir_in(&*STAGE).unwrap();
    let path = |name: &str| tree.path().join(name);
    for folder in ["wide", "deep/a/b/c", "empty"] {
        fs::create_dir_all(path(folder)).unwrap();
    }
    for n in 0..400 {
        fs::write(path(&format!("wide/{n:0200}")), n.to_string().repeat(n * 7)).unwrap();
    }
    for len in [32_767, 32_768, 32_769, 200_000] {
        let bytes = Vec::from_iter((0..len).map(|n| (n % 251) as u8));
        fs::write(path(&format!("deep/{len}")), bytes).unwrap();
    }
    fs::write(path("deep").join(OsStr::from_bytes(b"odd \xff\n")), "odd").unwrap();
    File::create(path("deep/sparse")).unwrap().set_len(1 << 20).unwrap();
    fs::hard_link(path("deep/200000"), path("deep/a/b/c/hard")).unwrap();
    symlink("../..", path("deep/a/loop")).unwrap();
    symlink("nowhere", path("deep/dangling")).unwrap();
    // Some file systems count blocks late.
    output(Command::new("sync").arg("--file-system").arg(tree.path()));
    tree
}

#[test]
fn du_agrees_with_du() {
    let (programs, tree) = (programs("du"), tree());
    let choices: [&[&str]; 3] = [
        &[],
        &["deep/a", "deep", "wide/", "empty", "deep/a"],
        &["missing", "deep/a/loop", "deep/32768"],
    ];
    for paths in choices {
        let expected = answer(Command::new("du").arg("-sB1").args(paths), &tree);
        for program in &programs {
            assert_eq!(
                answer(Command::new(program).args(paths), &tree),
                expected,
                "{program:?} {paths:?}"
            );
        }
    }
}

#[test]
fn read_files_agrees_with_cat() {
    let (programs, tree) = (programs("read_files"), tree());
    for folder in ["wide", "deep"] {
        let entries = fs::read_dir(tree.path().join(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
        names.push("/proc/version".into());
        let expected = answer(Command::new("cat").args(&names), &tree);
        assert_eq!(expected.0, folder == "wide");
        for program in &programs {
            assert!(
                answer(Command::new(program).args(&names), &tree) == expected,
                "{program:?} {folder}"
            );
        }
    }
}

#[test]
fn search_path_finds_what_env_runs() {
    let (programs, folder) = (programs("search_path"), tempfile::tempdir_in(&*STAGE).unwrap());
    let path = |name: &str| folder.path().join(name);
    for name in ["a/late", "b", "c"] {
        fs::create_dir_all(path(name)).unwrap();
    }
    // A child writes them: a file that another thread's fork holds open could not be run.
    let write = r#"for name; do printf '#!/bin/sh\necho "$0"\n' >"$name"; chmod +x "$name"; done"#;
    let scripts = ["a/early", "c/early", "b/late", "c/late", "here"];
    output(Command::new("sh").args(["-c", write, "sh"]).args(scripts).current_dir(&folder));
    fs::set_permissions(path("b/late"), Permissions::from_mode(0o644)).unwrap();
    symlink("../c/late", path("b/linked")).unwrap();
    for name in ["early", "late", "linked", "here", "missing"] {
        let run = |program: &Path| {
            answer(Command::new(program).arg(name).env("PATH", "none:a::b:c"), &folder)
        };
        let expected = run("/usr/bin/env".as_ref());
        assert_eq!(expected.0, name != "missing");
        for program in &programs {
            assert_eq!(run(program), expected, "{program:?} {name}");
        }
    }
}
