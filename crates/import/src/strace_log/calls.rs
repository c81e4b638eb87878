//! What a call's name says of it, and its printed arguments as the numbers that a tracer sees.

use std::collections::HashMap;

use ktoll_ledger::{CallId, Invocation, Timeout, Variant, syscall};
use ktoll_record::syscall::{Family, Operand, Role, Shape, family, shape};

use super::arguments::{Arguments, duration_ns, flags, value};
use super::syntax;

/// Linux has about 500 calls, but a log may give any number as `syscall_0x3e7`.
const MAX_NAMES: usize = 2000;

const OPEN_FLAGS: &[(&str, i32)] =
    &[("O_EXCL", libc::O_EXCL), ("O_TRUNC", libc::O_TRUNC), ("O_TMPFILE", libc::O_TMPFILE)];
const CLONE_FLAGS: &[(&str, i32)] =
    &[("CLONE_VM", libc::CLONE_VM), ("CLONE_THREAD", libc::CLONE_THREAD)];
const MAP_FLAGS: &[(&str, i32)] =
    &[("MAP_ANONYMOUS", libc::MAP_ANONYMOUS), ("MAP_ANON", libc::MAP_ANONYMOUS)];
const ADVICE: &[(&str, i32)] =
    &[("MADV_DONTNEED", libc::MADV_DONTNEED), ("MADV_FREE", libc::MADV_FREE)];
/// In the order of their numbers, without `FUTEX_`.
const FUTEX_OPERATIONS: &str = "WAIT WAKE FD REQUEUE CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI \
    TRYLOCK_PI WAIT_BITSET WAKE_BITSET WAIT_REQUEUE_PI CMP_REQUEUE_PI LOCK_PI2";

/// The calls that are told from the rest of their family by name.
#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    None,
    Exit,
    ExitGroup,
    /// `arch_prctl`, with which even a program without a C library sets up its first thread.
    ArchPrctl,
    /// `restart_syscall`, which goes on with an interrupted wait.
    Resume,
    Vfork,
    /// A `select`, whose timeout is in microseconds.
    Select,
    /// `prctl`, which may name the thread.
    Control,
    /// It makes a descriptor for no file, with this name.
    Creates(&'static str),
}

#[derive(Clone, Copy)]
pub struct CallInfo {
    pub id: CallId,
    pub shape: Shape,
    pub family: Option<Family>,
    pub timeout: Timeout,
    pub special: Special,
}

/// The facts about each call, looked up when it is first seen.
#[derive(Default)]
pub struct CallTable(HashMap<Box<str>, CallInfo>);

impl CallTable {
    /// `None` if no system call has this name.
    pub fn get(&mut self, name: &str) -> Option<CallInfo> {
        if let Some(info) = self.0.get(name) {
            return Some(*info);
        }
        let id = syscall::named(name).filter(|_| self.0.len() < MAX_NAMES)?;
        let special = match name {
            "exit" => Special::Exit,
            "exit_group" => Special::ExitGroup,
            "arch_prctl" => Special::ArchPrctl,
            "restart_syscall" => Special::Resume,
            "vfork" => Special::Vfork,
            "select" | "_newselect" => Special::Select,
            "prctl" => Special::Control,
            "epoll_create" | "epoll_create1" => Special::Creates("[eventpoll]"),
            "eventfd" | "eventfd2" => Special::Creates("[eventfd]"),
            "signalfd" | "signalfd4" => Special::Creates("[signalfd]"),
            "inotify_init" | "inotify_init1" => Special::Creates("[inotify]"),
            "timerfd_create" => Special::Creates("[timerfd]"),
            "io_uring_setup" => Special::Creates("[io_uring]"),
            "pidfd_open" => Special::Creates("[pidfd]"),
            "memfd_create" => Special::Creates("[memfd]"),
            _ => Special::None,
        };
        let (shape, family) = (shape(name), family(name));
        let info = CallInfo { id, shape, family, timeout: Timeout::of(name, shape.role), special };
        self.0.insert(name.into(), info);
        Some(info)
    }
}

impl CallInfo {
    pub fn is(&self, family: Family) -> bool {
        self.family == Some(family)
    }

    /// The arguments that decide the call's variant. The others are left at 0.
    pub fn invocation(&self, arguments: Arguments, result: Result<u64, u16>) -> Invocation {
        let mut call = Invocation { shape: self.shape, ..Invocation::default() };
        let values = &mut call.arguments;
        match self.shape.role {
            Role::Read | Role::Write => values[2] = bytes_asked(arguments, result.unwrap_or(0)),
            Role::Futex => {
                (values[1], values[2]) = (futex_operation(arguments), value(arguments.get(2)));
            }
            Role::Clock => values[0] = clock(arguments.get(0)),
            Role::Map => values[3] = flags(arguments.get(3), MAP_FLAGS),
            Role::Break => values[0] = value(arguments.get(0)),
            Role::Advise => values[2] = flags(arguments.get(2), ADVICE),
            Role::Open => {
                let nth = if self.shape.operand == Operand::Path { 1 } else { 2 };
                values[nth] = flags(arguments.get(nth), OPEN_FLAGS);
            }
            Role::Clone | Role::ClonePointer => call.clone_flags = clone_flags(arguments),
            Role::PollMillis | Role::PollPointer if result == Ok(0) => {
                call.zero_timeout = self.timeout_ns(arguments) == Some(0);
            }
            Role::PollMillis | Role::PollPointer => {
                values.iter_mut().zip(arguments.each().take(2)).for_each(|it| *it.0 = value(it.1));
            }
            _ => {}
        }
        call
    }

    /// How long the call was asked to wait, unless it was given a deadline or none.
    pub fn timeout_ns(&self, arguments: Arguments) -> Option<u64> {
        let timeout = || arguments.get(self.shape.timeout_argument.into());
        match self.shape.role {
            Role::PollMillis => syntax::number(timeout())?.0.checked_mul(1_000_000),
            Role::PollPointer if self.special == Special::Select => duration_ns(timeout(), 1000),
            Role::PollPointer => duration_ns(timeout(), 1),
            Role::Futex if futex_operation(arguments) as i32 & !libc::FUTEX_PRIVATE_FLAG == 0 => {
                duration_ns(arguments.get(3), 1)
            }
            _ if !self.is(Family::Sleep) => None,
            // `nanosleep` starts with its length, and `clock_nanosleep` with a clock and flags.
            _ => duration_ns(arguments.get(0), 1)
                .or_else(|| duration_ns(arguments.get(2), 1).filter(|_| arguments.get(1) == "0")),
        }
    }
}

pub fn clone_flags(arguments: Arguments) -> u64 {
    flags(arguments.field("flags="), CLONE_FLAGS)
}

fn bytes_asked(arguments: Arguments, moved: u64) -> u64 {
    let mut each = arguments.each();
    let (fd, asked) = (each.next().map(value), each.nth(1).and_then(syntax::number));
    // Where strace shares a terminal with the program, the digits that were written follow the count.
    let starts_with_moved = |asked: u64| {
        std::iter::successors(Some(asked), |it| Some(it / 10)).take(20).any(|it| it == moved)
    };
    match asked {
        Some((asked, _)) if matches!(fd, Some(1 | 2)) && starts_with_moved(asked) => moved,
        Some((asked, _)) => asked,
        None => moved,
    }
}

fn futex_operation(arguments: Arguments) -> u64 {
    let argument = arguments.get(1);
    let Some(name) = syntax::name(argument).0.strip_prefix("FUTEX_") else {
        // An unreadable operation must not pass for 0, which is a wait.
        return syntax::number(argument).map_or(libc::FUTEX_FD as u64, |(value, _)| value);
    };
    let name = name.trim_end_matches("_PRIVATE");
    FUTEX_OPERATIONS.split(' ').position(|it| it == name).unwrap_or(libc::FUTEX_FD as usize) as u64
}

/// A clock that strace has no name for is the CPU clock of some task.
fn clock(argument: &str) -> u64 {
    let name = Some(syntax::name(argument).0);
    let named = (0..16).find(|&id| Variant::clock(id).name() == name).map(|id| id as u64);
    named.or(syntax::number(argument).map(|(id, _)| id)).unwrap_or(u64::MAX)
}
