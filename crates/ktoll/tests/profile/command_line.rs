//! Flags, files and messages.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;

use assert_cmd::prelude::*;
use ktoll_record::Record;

use crate::harness::{Folder, Running, program, refusal};

fn stderr(folder: &Folder, args: &[&str]) -> String {
    String::from_utf8(folder.ktoll(args).assert().success().get_output().stderr.clone()).unwrap()
}

#[test]
fn flags_after_the_command_are_its_own() {
    let words = ["echo", "x", "--help", "-p", "1", "--", "-o"];
    for dashes in [&[][..], &["--"]] {
        let folder = Folder::new();
        folder.ktoll(dashes).args(words).assert().success().stdout("x --help -p 1 -- -o\n");
        assert_eq!(folder.bill().target.command.unwrap(), words);
    }
}

#[test]
fn bad_command_lines_are_refused_before_anything_runs() {
    let folder = Folder::new();
    for (line, cause) in [
        ("", "required"),
        ("-p 4194305 touch ran", "cannot be used with"),
        ("-p 4194305 --cgroup /missing", "cannot be used with"),
        ("--duration 1s touch ran", "cannot be used with"),
        ("-p 0", "process id"),
        ("-p -1", "process id"),
        ("-p 4294967295", "process id"),
        ("-p 4194305 --duration 5", "unit"),
        ("-p 4194305 --duration 0s", "more than 0"),
        ("-p 4194305 --duration 9999years", "at most"),
        ("--top 0 touch ran", "'all'"),
        ("--no-such-flag touch ran", "unexpected argument"),
        ("-o bill.unknown touch ran", "extension"),
        ("-o missing/bill.json touch ran", "directory"),
        ("--cgroup /missing", "eBPF"),
    ] {
        let message = refusal(folder.ktoll(&[]).args(line.split_whitespace()));
        assert!(message.contains(cause), "{line}: {message}");
        assert_eq!(fs::read_dir(folder.join(".")).unwrap().count(), 0, "{line}");
    }
}

#[test]
fn json_on_stderr_is_the_saved_record() {
    let folder = Folder::new();
    let printed = stderr(&folder, &["--format", "json", "true"]);
    assert!(printed.starts_with(&folder.read("bill.json")), "{printed}");
    assert!(Record::from_json(&folder.read("bill.json")).unwrap().host.name.is_some());
}

#[test]
fn top_limits_the_table_and_not_the_record() {
    let folder = Folder::new();
    let shown = |top| {
        let table = stderr(&folder, &["--top", top, &program("files"), "first"]);
        // Call sites start with a call's name too, and a slow run has some.
        let table = table.split("\n\n").find(|part| part.starts_with("Calls")).unwrap();
        let calls = folder.bill().calls;
        let is_row =
            |name: &str| table.lines().any(|line| line.split_whitespace().next() == Some(name));
        (calls.iter().filter(|call| is_row(&call.name)).count(), calls.len())
    };
    let (all, calls) = shown("all");
    assert_eq!(all, calls);
    assert_eq!(shown("2"), (2, calls));
}

#[test]
fn a_bill_that_cannot_be_saved_fails_only_a_command_that_succeeded() {
    for (code, expected) in [(0, 2), (7, 7)] {
        let folder = Folder::new();
        let script = format!("mkdir bill.json; exit {code}");
        let assert = folder.ktoll(&["-o", "other.json", "sh", "-c", &script]).assert();
        let stderr = String::from_utf8(assert.code(expected).get_output().stderr.clone()).unwrap();
        assert!(
            stderr.contains("cannot save to bill.json") && stderr.contains("execve"),
            "{stderr}"
        );
        assert!(folder.join("other.json").is_file());
    }
}

#[test]
fn only_a_terminal_is_told_about_ctrl_c() {
    let (folder, server) = (Folder::new(), Running::server(&[]));
    let args = ["-p", &server.pid(), "--duration", "10ms"];
    assert!(!stderr(&folder, &args).contains("Ctrl-C"));

    // Those of `openpty` would be inherited by the children of other tests, which count theirs.
    let screen =
        File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open("/dev/ptmx");
    let screen = screen.unwrap();
    let flags = libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC;
    // SAFETY: neither call takes memory, and the second gives a new descriptor to own.
    let terminal = unsafe {
        assert_eq!(libc::unlockpt(screen.as_raw_fd()), 0);
        let terminal = libc::ioctl(screen.as_raw_fd(), libc::TIOCGPTPEER, flags);
        assert!(terminal >= 0, "{}", std::io::Error::last_os_error());
        File::from_raw_fd(terminal)
    };
    let _ktoll = Running(folder.ktoll(&args).stderr(terminal).spawn().unwrap());
    let line = BufReader::new(screen).lines().next().unwrap().unwrap();
    assert_eq!(line, format!("Tracing process {} for 10ms, or until Ctrl-C", server.pid()));
}
