//! Callers whose calls would escape something. Each gets its descriptor before it is confined.

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::{mem, thread};

use ktoll_batch::{Builder, Executor};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::raw::{self, GETUID, UNTOUCHED, step};
use crate::support::{handed_back, in_scratch, ok};

#[track_caller]
fn assert_served(device: RawFd) {
    let (errno, _, results) = raw::run(device, &[step(GETUID, &[])]);
    assert_eq!((errno, results[0]), (0, 0));
}

fn assert_refused_after(confine: impl FnOnce(), stop: u32, name: &str) {
    let device = raw::open_device();
    let mut builder = Builder::new();
    let uid = builder.getuid();
    let mut batch = builder.build_for(Executor::Module).unwrap();
    assert_served(device);

    confine();
    let (errno, request, results) = raw::run(device, &[step(GETUID, &[])]);
    assert_eq!((errno, request.stop, results[0]), (libc::EPERM, stop, UNTOUCHED));
    batch.run();
    assert_eq!((batch.get(uid).unwrap(), handed_back(&batch)), (0, vec![0]));
    let error = Builder::new().build_for(Executor::Module).unwrap_err();
    assert!(format!("{error:?}").contains(name), "{error:?}");
}

#[test]
fn seccomp_and_only_on_its_own_thread() {
    in_scratch(|| {
        let confine = || {
            let rules = BTreeMap::from([(libc::SYS_acct, Vec::new())]);
            let (allow, deny) = (SeccompAction::Allow, SeccompAction::Errno(1));
            let arch = std::env::consts::ARCH.try_into().unwrap();
            let filter = SeccompFilter::new(rules, allow, deny, arch).unwrap();
            seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        };
        let confined = move || assert_refused_after(confine, raw::STOP_SECCOMP, "seccomp");
        thread::spawn(confined).join().unwrap();
        assert_served(raw::open_device());
    });
}

#[test]
fn ptrace() {
    let confine = || _ = ok(unsafe { libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) });
    in_scratch(|| assert_refused_after(confine, raw::STOP_PTRACE, "ptrace"));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn syscall_user_dispatch() {
    const PR_SET_SYSCALL_USER_DISPATCH: i32 = 59;
    static ALLOW: u8 = 0;
    let confine = || {
        ok(unsafe { libc::prctl(PR_SET_SYSCALL_USER_DISPATCH, 1u64, 0u64, 0u64, &ALLOW) });
    };
    in_scratch(|| assert_refused_after(confine, raw::STOP_DISPATCH, "dispatch"));
}

/// Adds or deletes a rule that audits acct(2). The suite boots with `audit=1`.
fn change_audit_rule(message: u16) {
    /// A netlink header, then `struct audit_rule_data`.
    #[repr(C)]
    struct Message(libc::nlmsghdr, [u32; 3 + 4 * 64 + 1]);
    let (on_exit, always) = (4, 2);
    let mut packet: Message = unsafe { mem::zeroed() };
    packet.0.nlmsg_len = size_of::<Message>() as u32;
    (packet.0.nlmsg_type, packet.0.nlmsg_flags) = (message, libc::NLM_F_REQUEST as u16);
    (packet.1[0], packet.1[1]) = (on_exit, always);
    packet.1[3 + libc::SYS_acct as usize / 32] = 1 << (libc::SYS_acct % 32);
    let socket = ok(unsafe { libc::socket(libc::AF_NETLINK, libc::SOCK_RAW, libc::NETLINK_AUDIT) });
    let address = (&raw const packet).cast();
    ok(unsafe { libc::send(socket as i32, address, size_of::<Message>(), 0) } as i64);
}

#[test]
fn audit_while_it_has_rules() {
    const ADD_RULE: u16 = 1011;
    const DELETE_RULE: u16 = 1012;
    in_scratch(|| {
        assert_refused_after(|| change_audit_rule(ADD_RULE), raw::STOP_AUDIT, "audit");
        change_audit_rule(DELETE_RULE);
        assert_served(raw::open_device());
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_call() {
    const IOCTL_32: i32 = 54;
    in_scratch(|| {
        // An empty request, at an address that fits in 32 bits.
        let (device, request) = (raw::open_device(), raw::map(0x1000_0000, 4096));
        ok(unsafe { libc::ioctl(device, raw::IOCTL_RUN as _, request) });
        let result: i32;
        unsafe {
            std::arch::asm!(
                "xchg rbx, {device}", "int 0x80", "xchg rbx, {device}",
                device = inout(reg) device as u64 => _,
                inout("eax") IOCTL_32 => result, in("ecx") raw::IOCTL_RUN, in("edx") request as u32,
                out("r8") _, out("r9") _, out("r10") _, out("r11") _,
            );
        }
        assert_eq!(result, -libc::EPERM);
    });
}
