//! Starting a process for each small piece of work.

use ktoll_record::syscall::Family;
use ktoll_record::{Call, FileKind, Nanos, Process};

use super::bill::Bill;
use super::programs::is_toolchain;
use super::selection::{Fixes, Selection, Tally, count, heaviest, is_among, known, number, tally};
use super::waste::Waste;

const MIN_PROCESSES: f64 = 10.0;

/// The most CPU time that starting and ending takes, by language. Each is about three times what a
/// program that does nothing took on a 2-CPU virtual machine.
const START_UP_NS: &[(&str, f64)] = &[
    ("python", 60e6),
    ("node", 150e6),
    ("java", 300e6),
    ("ruby", 200e6),
    ("php", 60e6),
    ("perl", 8e6),
];
const COMPILED_START_UP_NS: f64 = 4e6;
/// A process that takes longer is still mostly start-up if this share of it is outside user code,
/// or if it sets up a session for a few messages.
const KERNEL_SHARE: f64 = 0.6;
const LONGEST_START_UP_NS: f64 = 30e6;
/// A process that talks more often than this has a session, and not one item.
const MAX_MESSAGES: f64 = 40.0;
/// A compiled program that opens this many more files than it maps has been given many items already.
const MANY_FILES: f64 = 50.0;
/// The work that the processes were started for.
const KEPT_SHARE: f64 = 0.05;

/// What a parent does to start a child and collect its result.
#[rustfmt::skip]
const PARENTING: &[Family] = &[
    Family::Reap, Family::Pipe, Family::Close, Family::Dup, Family::Fcntl, Family::SignalMask,
    Family::SignalAction, Family::Signal, Family::Map, Family::Unmap, Family::Read, Family::Poll,
    Family::Epoll, Family::EpollControl, Family::CreateObject, Family::Fstat, Family::StatAt,
    Family::Stat, Family::Ioctl, Family::Seek, Family::Accept, Family::SocketOption,
];

const FIXES: Fixes = Fixes {
    general: "Start fewer processes: do the work in this one with a library call, give each \
              process many items, or keep a pool of workers.",
    by_language: &[
        (
            "shell",
            "Start fewer processes: use the shell's built-ins (${p##*/}, $((n + 1)), read, case), \
             or give all the items to one command, as with awk or xargs. Each $(...) and each \
             part of a pipeline is a process.",
        ),
        (
            "python",
            "Start fewer processes: call a library function in place of the command, give one \
             command many items, or keep a multiprocessing.Pool.",
        ),
    ],
};
const PER_CONNECTION: &str = "Each connection starts a process. Keep connections open and reuse \
                              them, or serve them from a pool of workers that are forked once.";

pub fn find<'a>(bill: &Bill<'a>) -> Option<Waste<'a>> {
    let forks = bill.forks().at_least(MIN_PROCESSES)?;
    let forks_each = |it: &Process| count(&it.calls, &[Family::Fork]) / it.instances.max(1) as f64;
    let parent = heaviest(&bill.profile.processes, |it| forks_each(it))?;
    let accepted = tally(&parent.calls, &[Family::Accept], Tally::succeeded).count;
    let is_child = |it: &&Process| {
        let kin = bill.program(Some(it)).map_or(0.0, |program| program.instances as f64);
        !std::ptr::eq(*it, parent)
            && kin >= MIN_PROCESSES
            && is_mostly_start_up(bill, it, accepted >= kin / 2.0)
    };
    let children = Vec::from_iter(bill.profile.processes.iter().filter(is_child));
    let started: f64 = children.iter().map(|child| child.instances as f64).sum();
    if started < MIN_PROCESSES || is_toolchain(&parent.name) {
        return None;
    }
    let execs = bill.select(&[Family::Exec], Tally::whole).at_most(started);
    let calls = Selection { process: Some(parent), ..forks.at_most(started) }.and(execs);
    let repeats = count(&parent.calls, &[Family::Fork]).clamp(1.0, started);

    let stays =
        |call: &&Call| is_among(call, &[Family::Sleep, Family::Sync, Family::Fork, Family::Exec]);
    let theirs = children.iter().flat_map(|child| &child.calls).filter(|call| !stays(call));
    let own = bill.sequence(&calls, repeats);
    let parenting = parent
        .calls
        .iter()
        .filter(|call| is_among(call, PARENTING) && own.iter().any(|it| it.name == call.name));
    let companions = bill
        .gather(theirs.map(|call| (call, Tally::whole(call))))
        .and(bill.gather(parenting.map(|call| (call, Tally::whole(call).at_most(8.0 * repeats)))));
    let children_ns: f64 = children.iter().map(|child| cpu_ns(child)).sum();
    let outside_ns: f64 = children.iter().map(|it| known(it.counters.outside_calls_ns)).sum();
    // Each fork makes the parent fault again on the pages that it writes to.
    let parent_faults_ns = bill.faults_ns(&parent.counters).min(calls.total().cpu_ns);

    let busiest = heaviest(bill.programs, |program| {
        let own = children.iter().filter(|child| child.name == program.name);
        own.map(|child| known(child.counters.cpu_ns) + child.instances as f64).sum()
    })?;
    let example =
        if busiest.name.is_empty() { "" } else { ", such as " }.to_owned() + &busiest.name;
    let of_what = if parent.counters.cpu_ns.is_some() { "of CPU time" } else { "in calls" };
    Some(Waste {
        evidence: format!(
            "{} short-lived processes{example}, at {} {of_what} each",
            number(started),
            Nanos(children_ns / started)
        ),
        fix: if accepted >= repeats / 2.0 { PER_CONNECTION } else { calls.fix(&FIXES) },
        repeats,
        kept_ns: KEPT_SHARE * children_ns,
        outside_ns: outside_ns + parent_faults_ns,
        waiting_ns: bill.wake_ups_ns(4.0 * started),
        needs_redesign: true,
        calls,
        companions,
        ..Waste::default()
    })
}

/// A process's CPU time, or that of its calls where no more is known.
fn cpu_ns(process: &Process) -> f64 {
    let in_calls = || process.calls.iter().map(|call| known(call.cpu_ns)).sum();
    process.counters.cpu_ns.map_or_else(in_calls, |all| known(Some(all)))
}

fn is_mostly_start_up(bill: &Bill, process: &Process, has_connection: bool) -> bool {
    let (counters, instances) = (&process.counters, process.instances.max(1) as f64);
    let cpu_ns = cpu_ns(process);
    let user_ns =
        known(counters.outside_calls_ns) - bill.faults_ns(counters) - known(counters.exits_ns);
    let has_loaded = count(&process.calls, &[Family::Exec]) > 0.0;
    let language = process.language.as_deref().filter(|_| has_loaded);
    let start_up = START_UP_NS.iter().find(|it| Some(it.0) == language);
    let is_short = cpu_ns / instances <= start_up.map_or(COMPILED_START_UP_NS, |it| it.1)
        || cpu_ns / instances <= LONGEST_START_UP_NS
            && (has_connection || user_ns <= (1.0 - KERNEL_SHARE) * cpu_ns);
    let sockets = [FileKind::Tcp, FileKind::Socket];
    let messages = tally(&process.calls, Family::WRITES, |call| Tally::on(call, &sockets)).count;
    let opens = tally(&process.calls, &[Family::Open], Tally::succeeded).count;
    // An interpreter opens many files as it starts, and a server as it sets up a session.
    let takes_many_files = start_up.is_none()
        && !has_connection
        && opens - count(&process.calls, &[Family::Map]) >= MANY_FILES * instances;
    is_short
        && messages <= MAX_MESSAGES * instances
        && !takes_many_files
        && !is_toolchain(&process.name)
}
