//! Turns what a tracer saw into a profile with no prices yet.

mod faults;
mod gaps;
mod kernel_stacks;
mod programs;
mod sites;
mod stacks;
mod stripped;
mod subsystems;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use ktoll_ledger::text;
use ktoll_record::{Counters, Nanos, Profile, Rates, Split};

use crate::Options;
use crate::ledger::{Account, Sum, Task};
use crate::traced::{KernelWork, Times, Traced, UntimedCost};

/// All of the evidence but the tracer's name and the target.
pub fn collect(traced: Traced, options: &Options) -> Profile {
    let Traced { mut ledger, elapsed, times, tracer_call, lost, notes, .. } = traced;
    let sampled_work = std::mem::take(&mut ledger.sampled_work);
    let mut closed = ledger.close();
    if options.debuginfod {
        closed.symbols.fetch_debug_files();
    }
    let lists = closed.accounts.profile(|task| counters(task, &times), is_link, &sampled_work);
    let (programs, cgroups) = programs::rank(closed.books, &times, &mut closed.symbols);
    let total = closed.accounts.total;
    let estimated = matches!(times, Times::Estimated { .. });
    let (waiting, timed_run, kernel) = match times {
        Times::Measured { waiting, per_call, taken_out, kernel } => {
            // Threads that ran side by side shared the probes' delay.
            let on_cpu = total.counters.cpu_ns.unwrap_or_default() + taken_out;
            let delay = (taken_out + in_probes(&total, per_call)) / (on_cpu / elapsed).max(1.0);
            (waiting, elapsed - delay, kernel)
        }
        Times::Estimated { untraced, still_waiting } => {
            let waiting = time(&total.account, |sum| sum.wait_ns) + still_waiting;
            (waiting, untraced, KernelWork::default())
        }
    };
    let samples = kernel_stacks::named(closed.places.kernel, &kernel.symbols);
    let (stacks, other_stacks) = stacks::stacks(&closed.places.user, &samples, &mut closed.symbols);
    let mut profile = Profile {
        lost: Some(lost),
        estimated,
        traced_ns: Some(elapsed),
        timed_run_ns: Some(timed_run),
        split: Split { waiting_ns: Some(waiting), ..Split::default() },
        rates: Rates { tracer_call_ns: tracer_call, ..Rates::default() },
        sampled_stacks: !options.no_stacks,
        faults: faults::faults(kernel.faults),
        ring_operations: kernel.ring_operations,
        subsystems: subsystems::sum(samples.iter().map(|it| (&*it.functions, it.weights))),
        stacks,
        other_stacks,
        programs,
        cgroups,
        sites: sites::sites(&closed.places.sites, &mut closed.symbols),
        notes,
        ..lists
    };
    closed.waits.add_to(&mut profile, &mut closed.symbols);
    profile.notes.extend(closed.symbols.gaps().into_iter().map(gaps::note));
    let stripped = stripped::notes(&profile, &closed.symbols);
    profile.notes.extend(stripped);
    programs::share_out(&mut profile);
    profile
}

/// Whether an absolute path is a symbolic link, as /etc/localtime is.
fn is_link(path: &[u8]) -> bool {
    path.starts_with(b"/") && Path::new(OsStr::from_bytes(path)).is_symlink()
}

/// A task's counters, with its CPU time outside calls in place of its whole CPU time.
fn counters(task: &Task, times: &Times) -> Counters {
    let outside_calls_ns = task.counters.cpu_ns.map(|cpu| match *times {
        Times::Measured { per_call, .. } => {
            Nanos((outside_calls(task) - in_probes(task, per_call)).0.max(timed_outside(task).0))
        }
        Times::Estimated { .. } => cpu,
    });
    Counters { cpu_ns: None, outside_calls_ns, ..task.counters.clone() }
}

/// The untimed cost of the probes on a task's calls.
fn in_probes(task: &Task, per_call: UntimedCost) -> Nanos {
    let calls: u64 = task.account.entries().iter().map(|(_, sum)| sum.count).sum();
    per_call.within(outside_calls(task) - timed_outside(task), calls)
}

fn timed_outside(task: &Task) -> Nanos {
    let Counters { faults_ns, exits_ns, interrupts_ns, .. } = task.counters;
    [faults_ns, exits_ns, interrupts_ns].into_iter().flatten().sum()
}

fn outside_calls(task: &Task) -> Nanos {
    task.counters.cpu_ns.unwrap_or_default() - time(&task.account, |sum| sum.cpu_ns)
}

fn time(account: &Account, of: fn(&Sum) -> u64) -> Nanos {
    account.entries().iter().map(|(_, sum)| Nanos(of(sum) as f64)).sum()
}
