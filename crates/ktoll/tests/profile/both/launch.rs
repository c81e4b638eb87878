//! A command behaves as it would without ktoll.
#![allow(unsafe_code)]

use std::fs;
use std::io::Read;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use assert_cmd::prelude::*;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::TRACER;
use crate::harness::{Folder, Running, marks, program};
use crate::support::{eventually, group_members};

#[test]
fn it_runs_once_with_its_own_streams_and_status() {
    let folder = Folder::new();
    let ktoll = folder.ktoll(&["sh", "-c", "cat; echo oops >&2; echo ran >> log; exit 7"]);
    let assert = assert_cmd::Command::from_std(ktoll).write_stdin("input\0\n").assert();
    let stderr = assert.code(7).stdout("input\0\n").get_output().stderr.clone();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(stderr.starts_with("oops\n") && stderr.contains("execve"), "{stderr}");
    assert_eq!(folder.read("log"), "ran\n");
    assert_eq!(folder.bill().target.exit_code, Some(7));
}

#[test]
fn ktoll_dies_by_the_same_signal_and_dumps_no_core() {
    // ktoll itself ignores SIGPIPE.
    for signal in [libc::SIGSEGV, libc::SIGPIPE] {
        let folder = Folder::new();
        let ktoll = folder.ktoll(&["sh", "-c", &format!("ulimit -c 0; kill -{signal} $$")]);
        let mut shell = folder.command("sh");
        shell.args(["-c", r#"ulimit -c "$(ulimit -H -c)"; exec "$@""#, "sh"]);
        let status = shell.arg(ktoll.get_program()).args(ktoll.get_args()).output().unwrap().status;
        assert_eq!((status.signal(), status.core_dumped()), (Some(signal), false));
        assert_eq!(folder.bill().target.signal, Some(signal));
    }
}

/// Compares what `programs/state.c` inherits with and without ktoll, after `prepare`.
fn inherits_the_same(prepare: fn()) {
    let (folder, state) = (Folder::new(), program("state"));
    let inherited = |mut command: Command| {
        let prepare = move || {
            prepare();
            Ok(())
        };
        // SAFETY: both callers make only async-signal-safe calls.
        unsafe { command.pre_exec(prepare) }.assert().success();
        let text = folder.read("state");
        fs::remove_file(folder.join("state")).unwrap();
        text
    };
    let (traced, plain) = (inherited(folder.ktoll(&[&state])), inherited(folder.command(&state)));
    // The environment is no business of a test's log, so only differences are shown.
    let only_in = |text: &str, other: &str| -> Vec<String> {
        text.lines().filter(|&line| other.lines().all(|o| o != line)).map(Into::into).collect()
    };
    assert_eq!((only_in(&traced, &plain), only_in(&plain, &traced)), (vec![], vec![]));
    assert!(plain.contains("SigIgn"));
}

#[test]
fn it_inherits_an_ordinary_state() {
    inherits_the_same(|| ());
}

#[test]
fn it_inherits_ignored_and_blocked_signals_and_closed_streams() {
    // SAFETY: this changes only the state of a child that is about to exec.
    inherits_the_same(|| unsafe {
        for signal in [libc::SIGPIPE, libc::SIGCHLD, libc::SIGINT, libc::SIGHUP] {
            libc::signal(signal, libc::SIG_IGN);
        }
        let mut blocked = std::mem::zeroed();
        libc::sigaddset(&mut blocked, libc::SIGTERM);
        libc::sigaddset(&mut blocked, libc::SIGUSR1);
        libc::sigprocmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
        libc::dup2(libc::STDOUT_FILENO, 40);
        libc::close(libc::STDIN_FILENO);
        libc::close(libc::STDOUT_FILENO);
    });
}

/// ktoll in a process group of its own, once the server that it started has answered.
fn serving(folder: &Folder) -> Running {
    let mut ktoll = Running::start(folder.ktoll(&[&program("server")]).process_group(0));
    ktoll.request();
    ktoll
}

#[test]
fn ctrl_c_ends_the_command_and_the_bill_still_comes() {
    let folder = Folder::new();
    let mut ktoll = serving(&folder);
    kill_process_group(Pid::from_child(&ktoll.0), Signal::INT).unwrap();
    assert_eq!(ktoll.wait().signal(), Some(libc::SIGINT));
    assert_eq!(marks(&folder.bill().calls), 100);
}

#[test]
fn a_signal_to_ktoll_alone_reaches_the_command() {
    let folder = Folder::new();
    let mut ktoll = serving(&folder);
    ktoll.signal(Signal::TERM);
    assert_eq!(ktoll.wait().signal(), Some(libc::SIGTERM));
    assert_eq!(folder.bill().target.signal, Some(libc::SIGTERM));
}

#[test]
fn a_signal_to_the_whole_group_reaches_the_command_once() {
    let folder = Folder::new();
    let mut ktoll = Running::start(folder.ktoll(&[&program("signals")]).process_group(0));
    let (group, mut output) = (Pid::from_child(&ktoll.0), ktoll.0.stdout.take().unwrap());
    let mut next = || {
        let mut byte = [0];
        output.read_exact(&mut byte).unwrap();
        i32::from(byte[0])
    };
    assert_eq!(next(), 0);
    for _ in 0..3 {
        // With ktoll held back, the command has taken its own before a copy could merge with it.
        let is_held = TRACER == "ebpf";
        if is_held {
            ktoll.signal(Signal::STOP);
        }
        kill_process_group(group, Signal::USR1).unwrap();
        assert_eq!(next(), libc::SIGUSR1);
        if is_held {
            ktoll.signal(Signal::CONT);
        }
        // ktoll takes the lower number first, so a copy would come before this.
        ktoll.signal(Signal::USR2);
        assert_eq!(next(), libc::SIGUSR2);
    }
}

#[test]
fn killing_ktoll_leaves_no_child_and_no_file() {
    let folder = Folder::new();
    let mut ktoll = serving(&folder);
    assert!(group_members(ktoll.0.id()).len() > 1);
    // The server's stdin stays open, so it has no reason of its own to end.
    ktoll.signal(Signal::KILL);
    eventually("the command ends", || group_members(ktoll.0.id()).is_empty().then_some(()));
    ktoll.wait();
    assert_eq!(fs::read_dir(folder.join(".")).unwrap().count(), 0);
}

#[test]
fn a_command_that_cannot_start_is_named_with_the_cause() {
    let folder = Folder::new();
    fs::write(folder.join("notes"), "").unwrap();
    for (command, code, cause) in [("no-such-command", 127, "PATH"), ("./notes", 126, "chmod")] {
        let assert = folder.ktoll(&[command]).assert().code(code).stdout("");
        let message = String::from_utf8_lossy(&assert.get_output().stderr);
        assert!(message.contains(command) && message.contains(cause), "{message}");
        assert!(!folder.join("bill.json").exists());
    }
}
