//! Where the shim stands aside: the program runs as ever, and the summary says why.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use seccompiler::SeccompAction;

use crate::harness::{Folder, Ran, build, same, same_after, shell, steps};
use crate::support::{self, KTOLL};

const COPY: &str = "copy:0:1:5000";

/// As the command itself, and as a child of it.
#[track_caller]
fn leaves_alone(program: &str, reason: &str) {
    same(&[program.to_owned()]).stood_aside(reason);
    same(&shell(&format!("{program}; exit $?"))).stood_aside(reason);
}

#[test]
fn threads_sigsys_and_confinement() {
    for (first, reason) in [
        ("thread", "several threads"),
        ("catch:31:1", "SIGSYS"),
        ("ignore:31", "SIGSYS"),
        ("block:31", "SIGSYS"),
        ("confine", "seccomp"),
        ("confine exec", "seccomp"),
    ] {
        same(&steps(&format!("{first} {COPY} system"))).stood_aside(reason);
        same(&steps(&format!("{COPY} {first} {COPY} system"))).buffered();
    }
}

#[test]
fn files_that_are_not_plain() {
    for flag in [libc::O_SYNC, libc::O_DSYNC] {
        same(&steps(&format!("open:5:1:{flag} read:5:5000:1"))).stood_aside("synchronous");
    }
    for source in ["/dev/zero", "/proc/kallsyms"] {
        let script = format!("dd if={source} bs=1 count=5000 status=none of=/dev/null");
        same(&shell(&script)).stood_aside("not on a local disk");
    }
}

#[test]
fn loops_with_other_calls() {
    let script = "perl -e 'for (1..50000) { sysseek STDIN, $_, 0; sysread STDIN, $b, 1 }'";
    same(&shell(script)).stood_aside("too often");
}

#[test]
fn a_static_program() {
    leaves_alone(&build("bytes-static", "bytes", "cc -static"), "statically linked");
}

#[test]
fn a_setuid_program() {
    let program = build("bytes-setuid", "bytes", "cc");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o4700)).unwrap();
    leaves_alone(&program, "setuid");
}

#[test]
fn a_32_bit_program() {
    let flags = "cc -m32 -nostdlib -pie -fPIE -Wl,--dynamic-linker=/lib/ld-linux.so.2";
    leaves_alone(&build("exit32", "exit32", flags), "x86-64");
}

#[test]
fn a_program_with_a_sanitizer() {
    leaves_alone(&build("bytes-asan", "bytes", "cc -fsanitize=address"), "sanitizer");
}

#[test]
fn a_program_for_musl_is_served() {
    let program = build("bytes-musl", "bytes", "musl-gcc");
    assert!(fs::read(&program).unwrap().windows(7).any(|text| text == b"ld-musl"));
    same(&[program]).buffered();
}

#[test]
fn a_seccomp_filter_around_ktoll() {
    for action in [SeccompAction::KillProcess, SeccompAction::Errno(libc::EPERM as u32)] {
        for call in [libc::SYS_fstatfs, libc::SYS_sendmsg, libc::SYS_memfd_create] {
            let confine = |command: &mut _| support::filter(command, &[call], action.clone());
            same_after(&steps(COPY), confine).stood_aside("seccomp");
        }
        // As a container's does.
        let confine =
            |command: &mut _| support::filter(command, &[libc::SYS_unshare], action.clone());
        same_after(&steps(COPY), confine).buffered();
    }
}

#[test]
fn a_small_limit_on_files_around_ktoll() {
    let folder = Folder::new();
    let line = format!("ulimit -f 1; {KTOLL} run -- echo hello");
    Ran::of(&mut folder.command(&shell(&line))).stood_aside("ulimit -f");
    assert_eq!(folder.read("out"), "hello\n");
}
