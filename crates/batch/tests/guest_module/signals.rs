//! A signal that arrives while a call blocks, with calls before and after it.

use std::io::{Write, pipe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, mem, thread};

use ktoll_batch::{Builder, Executor, OpenFlags};

use crate::support::*;

static HANDLED: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_: i32) {
    HANDLED.store(true, Ordering::SeqCst);
}

/// Writes to a log, reads from `reader`, and writes again. Returns the read's errno.
fn read_between_writes(reader: &std::io::PipeReader, interruptible: bool) -> i32 {
    let mut b = Builder::new();
    let (path, reader, text, byte) =
        (b.path("log"), b.fd(reader), b.buffer_from("ab"), b.buffer(1));
    let log = b.open(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::APPEND);
    b.write(log, text.slice(..1));
    let read = b.read(reader, byte);
    b.write(log, text.slice(1..));
    if interruptible {
        b.interruptible(read);
    }
    let batch = run_once(b, Executor::Module);
    assert_eq!(handed_back(&batch), []);
    assert_eq!(fs::read_to_string("log").unwrap(), "ab", "each write runs once");
    errnos(&batch)[read.index()]
}

#[test]
fn a_handler_interrupts_or_restarts_only_the_blocked_call() {
    let restart = libc::SA_RESTART;
    for (flags, interruptible, expected) in
        [(0, true, libc::EINTR), (restart, true, 0), (0, false, 0), (restart, false, 0)]
    {
        in_scratch(|| {
            let mut action: libc::sigaction = unsafe { mem::zeroed() };
            (action.sa_sigaction, action.sa_flags) = (note as *const () as usize, flags);
            ok(unsafe { libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()) });
            let (reader, mut writer) = pipe().unwrap();
            let main = unsafe { libc::getpid() };
            let sender = thread::spawn(move || {
                wait_until_blocked(main);
                ok(unsafe { libc::syscall(libc::SYS_tgkill, main, main, libc::SIGUSR1) });
                wait_until("the handler runs", || HANDLED.load(Ordering::SeqCst));
                writer.write_all(b"x").unwrap();
            });
            assert_eq!(read_between_writes(&reader, interruptible), expected, "flags {flags}");
            sender.join().unwrap();
        });
    }
}

#[test]
fn a_stop_goes_unnoticed() {
    in_scratch(|| {
        let (reader, mut writer) = pipe().unwrap();
        let child = spawn(|| assert_eq!(read_between_writes(&reader, true), 0));
        wait_until_blocked(child);
        ok(unsafe { libc::kill(child, libc::SIGSTOP) });
        ok(unsafe { libc::waitpid(child, &mut 0, libc::WUNTRACED) });
        ok(unsafe { libc::kill(child, libc::SIGCONT) });
        writer.write_all(b"x").unwrap();
        assert_eq!(wait(child), 0);
    });
}

#[test]
fn no_call_runs_after_a_fatal_signal() {
    in_scratch(|| {
        let (reader, _writer) = pipe().unwrap();
        let child = spawn(|| _ = read_between_writes(&reader, true));
        wait_until_blocked(child);
        ok(unsafe { libc::kill(child, libc::SIGKILL) });
        assert_eq!(wait(child), libc::SIGKILL);
        assert_eq!(fs::read_to_string("log").unwrap(), "a");
    });
}

#[test]
fn no_call_runs_after_a_write_raises_sigpipe() {
    in_scratch(|| {
        let child = spawn(|| {
            unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
            let (_, writer) = pipe().unwrap();
            let mut b = Builder::new();
            let (writer, byte, path) = (b.fd(&writer), b.buffer(1), b.path("made"));
            b.write(writer, byte);
            b.mkdir(path, 0o777);
            run_once(b, Executor::Module);
        });
        assert_eq!(wait(child), libc::SIGPIPE);
        assert!(!fs::exists("made").unwrap());
    });
}
