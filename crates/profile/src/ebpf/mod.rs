//! The eBPF tracer, which times every call. `docs/internals/ebpf.md` gives its method and limits.

mod collector;
mod kernel_work;
mod losses;
mod python;
mod ring_operations;
mod stalls;

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use ktoll_probe::{ProbeError, ProbeOptions, SyscallProbes};
use ktoll_process::{Child, HeldChild, Supervisor};
use ktoll_record::{Nanos, NoteKind};

use self::collector::Collector;
use crate::executable;
use crate::ledger::Ledger;
use crate::traced::{Times, Traced, UntimedCost};
use crate::{Options, ProfileError, Subject, cgroup, priority, syscall, waits};

/// How long an event may go unread. A new process's files in `/proc` must be read before it ends.
const TICK: Duration = Duration::from_millis(20);
/// Rows are drained well before their 32-bit buckets can overflow.
const MAX_DRAIN_INTERVAL: Duration = Duration::from_secs(5);
/// How often a crowd of processes gets its rows drained, and ktoll its priority reviewed.
const CROWD_INTERVAL: Duration = Duration::from_millis(250);
/// A parent learns of an exit a moment before the last of its work is done.
const MAX_EXIT_WAIT: Duration = Duration::from_millis(500);
/// The probes' indirect cost, as a share of their direct cost. In 19 profiles of commands on an AMD
/// EPYC, the share that was left in the bill ran from -0.07 to 2.2, with quartiles of 0.14, 0.29 and
/// 0.47. This is about the lowest quartile, so that few bills lose time that was the program's.
const INDIRECT_SHARE: f64 = 0.15;

/// Attaches the probes. Nothing has been started if this fails, so another tracer may be tried.
pub fn prepare(subject: &Subject, options: &Options) -> Result<SyscallProbes, ProbeError> {
    SyscallProbes::attach(ProbeOptions {
        shape: syscall::shape,
        sleeper: waits::sleeper,
        stacks: !options.no_stacks,
        many_threads: subject.may_be_a_crowd(options),
        perf_events: ktoll_host::under_seccomp() != Some(true),
    })
}

/// Traces `subject` until it ends or `supervisor` says to stop.
pub fn trace(
    mut probes: SyscallProbes,
    subject: &Subject,
    options: &Options,
    supervisor: &mut Supervisor,
) -> Result<Traced, ProfileError> {
    let mut collector = Collector::default();
    collector.ledger = Ledger::new(options);
    probes.waits.start(!matches!(subject, Subject::Command(_)))?;
    let (pid, mut command) = follow(&mut probes, &mut collector, subject, options, supervisor)?;
    let started = Instant::now();
    collector.read_events(&mut probes);
    if let Subject::Process(pid) = subject
        && collector.live_threads() == 0
    {
        return Err(ProfileError::Untraceable {
            subject: format!("process {pid}"),
            cause: "it has exited, or is a kernel thread, which makes no system calls".into(),
            remedy: "Check the id with ps",
        });
    }

    let (mut drained, mut review) = (started, started);
    let is_crowd = subject.may_be_a_crowd(options);
    loop {
        if is_crowd && Instant::now() >= review {
            let ready_per_cpu = priority::keep_up();
            if let Some(programs) = &mut collector.ledger.programs {
                programs.ready_per_cpu = ready_per_cpu.unwrap_or_default();
            }
            review = Instant::now() + CROWD_INTERVAL;
        }
        collector.stalls.watch_quotas(pid, &mut collector.ledger);
        let stop = supervisor.wait(Some(probes.wakeup_fd()), TICK, command.as_ref())?;
        let exited = command.as_mut().map(Child::try_wait).transpose()?.flatten().is_some();
        collector.read_events(&mut probes);
        let all_gone = matches!(subject, Subject::Process(_)) && collector.live_threads() == 0;
        if stop || exited || all_gone {
            break;
        }
        // A crowd's steady rows would otherwise be drained, and made again, without a pause.
        let may_wait = is_crowd && drained.elapsed() < CROWD_INTERVAL;
        let is_filling = probes.fill() >= if may_wait { 0.5 } else { 0.25 };
        if is_filling || drained.elapsed() > MAX_DRAIN_INTERVAL {
            collector.read_rows(&mut probes, true)?;
            drained = Instant::now();
        }
    }

    let stopped = Instant::now();
    while command.is_some() && probes.has_exiting_threads() && stopped.elapsed() < MAX_EXIT_WAIT {
        std::thread::sleep(Duration::from_micros(200));
    }
    collector.read_events(&mut probes);
    let left_running = collector.live_threads();
    probes.release_all()?;
    let elapsed = Nanos::from(started.elapsed());
    collector.ledger.waits.quotas.read();
    collector.read_events(&mut probes);
    collector.read_rows(&mut probes, left_running > 0 || pid.is_none())?;
    let (lost, mut notes) = losses::report(probes.losses()?);
    let kernel = kernel_work::collect(&probes, &collector, &mut notes)?;
    // The probes know when a command began and ended better than this loop does.
    let elapsed = collector.span.filter(|_| command.is_some()).map_or(elapsed, |(a, b)| b - a);
    let waits = probes.waits.totals(elapsed)?;
    let lost = lost + collector.stalls.finish(waits, &mut collector.ledger, &mut notes);
    let fixed = probes.calibration().call.fixed;
    let direct = fixed + collector.call_probes / collector.calls.max(1) as f64;
    let per_call = UntimedCost { fixed, indirect: direct * INDIRECT_SHARE };
    drop(probes);

    if left_running > 0 && command.as_ref().is_some_and(Child::has_ended) {
        notes.push(
            NoteKind::Untraced
                .note("Some tasks outlived the command, and were not traced further."),
        );
    }
    Ok(Traced {
        pid,
        elapsed,
        times: Times::Measured {
            per_call,
            taken_out: collector.call_probes + collector.other_probes,
            kernel,
            waiting: collector.waiting,
        },
        tracer_call: Some(direct + per_call.indirect),
        lost,
        status: command.map(|mut command| supervisor.wait_for(&mut command)).transpose()?,
        notes,
        ledger: collector.ledger,
    })
}

/// Points the probes at the subject. Returns its process id, and the command if it is one.
fn follow(
    probes: &mut SyscallProbes,
    collector: &mut Collector,
    subject: &Subject,
    options: &Options,
    supervisor: &Supervisor,
) -> Result<(Option<u32>, Option<Child>), ProfileError> {
    match subject {
        Subject::Command(command) => {
            let held = HeldChild::fork(command, &options.inherited, supervisor)?;
            collector.command = Some((held.pid(), executable::at(held.program())));
            probes.follow_from_exec(held.pid())?;
            Ok((Some(held.pid()), Some(held.release())))
        }
        Subject::Process(id) => {
            let pid = process_of(*id)?;
            probes.follow_process(pid)?;
            if options.children {
                probes.follow_descendants()?;
            }
            Ok((Some(pid), None))
        }
        Subject::Cgroup(path) => {
            let folder: OwnedFd = cgroup::open(path)?;
            probes.follow_cgroup(folder.as_fd())?;
            Ok((None, None))
        }
        Subject::All => {
            collector.ledger.programs = Some(Default::default());
            probes.follow_namespace()?;
            Ok((None, None))
        }
    }
}

/// The process that a thread belongs to.
fn process_of(id: u32) -> Result<u32, ProfileError> {
    let refuse = |cause: &str| ProfileError::Untraceable {
        subject: format!("process {id}"),
        cause: cause.to_owned(),
        remedy: "Check the id with ps",
    };
    match ktoll_process::proc::Status::read(id).and_then(|status| status.get("Tgid")) {
        None => Err(refuse("no such process")),
        Some(pid) if pid == std::process::id() => Err(refuse("it is ktoll itself")),
        Some(pid) => Ok(pid),
    }
}
