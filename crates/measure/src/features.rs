//! Tries what the parts of ktoll need from the host, each in a process that may be killed for it.
#![allow(unsafe_code)]

use std::io::{self, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;

use ktoll_batch::{Builder, Error, Executor};
use ktoll_host::{Count, Counted, ProcessorCounter};
use ktoll_probe::{Shape, SyscallProbes};
use ktoll_record::Feature;

use crate::cases;
use crate::experiment::{ALLOW_THE_CALL, Outcome, Unavailable, check};
use crate::os::answer::{self, NAP};
use crate::os::child::{self, Child};
use crate::os::permits::{Permits, no_workers};

/// A trial may sleep while a child of its own works.
const NAPS: u32 = 120;

type Trial = fn() -> Outcome<()>;

const TRIALS: &[(&str, Trial)] = &[
    ("ebpf-tracer", ebpf_tracer),
    ("ptrace-tracer", ptrace_tracer),
    ("processor-counters", processor_counters),
    ("io-uring", || executor(Executor::Uring)),
    ("batch-module", || executor(Executor::Module)),
];

/// Which of ktoll's features work for this process, and what the others need.
///
/// `try_run` is the trial of `ktoll run`, and fails with a reason and a remedy.
/// With privileges this attaches the eBPF tracer for a moment, so do not measure meanwhile.
pub fn features(try_run: fn() -> Result<(), (String, String)>) -> Vec<Feature> {
    child::keep_exit_statuses();
    let permits = Permits::probe(&ktoll_host::allowed_cpus().unwrap_or_default());
    let feature = |name: &str, trial: &dyn Fn() -> Outcome<()>| {
        let (reason, remedy) = apart(permits, trial).err().map(|it| (it.reason, it.remedy)).unzip();
        Feature { feature: name.to_owned(), works: reason.is_none(), reason, remedy }
    };
    let run = || try_run().map_err(|(reason, remedy)| Unavailable::new(reason, remedy));
    let mut features = Vec::from_iter(TRIALS.iter().map(|(name, trial)| feature(name, trial)));
    features.push(feature("run", &run));
    features
}

fn apart(permits: Permits, trial: &dyn Fn() -> Outcome<()>) -> Outcome<()> {
    permits.workers.then_some(()).ok_or_else(no_workers)?;
    let (near, mut far) = UnixStream::pair().map_err(|e| Unavailable::failed("socketpair", e))?;
    near.set_read_timeout(Some(NAP)).map_err(|e| Unavailable::failed("setsockopt", e))?;
    let report = move || {
        let line = serde_json::to_string(&trial()).unwrap_or_default() + "\n";
        i32::from(far.write_all(line.as_bytes()).is_err())
    };
    let mut child = Child::fork(permits, report).map_err(|e| Unavailable::failed("fork", e))?;
    let mut line = Vec::new();
    // A failure to read leaves no answer, and the child's end says why.
    let _ = answer::read_line(&mut BufReader::new(near), &child, NAPS, &mut line);
    serde_json::from_slice(&line).unwrap_or_else(|_| {
        Err(match child.end().unwrap_or_default() {
            status if status.signal() == Some(libc::SIGSYS) => {
                Unavailable::new("a seccomp filter kills a process that tries it", ALLOW_THE_CALL)
            }
            status => Unavailable::new(
                format!("the process that tried it gave no answer ({status})"),
                "rerun, and look for an out-of-memory kill in the kernel log",
            ),
        })
    })
}

fn ebpf_tracer() -> Outcome<()> {
    let probes = ktoll_probe::check_requirements()
        .and_then(|()| SyscallProbes::attach(|_, _| Shape::default(), false));
    probes.map(drop).map_err(Unavailable::from)
}

/// The same rules decide whether a child may ask to be traced and whether its parent may seize it.
fn ptrace_tracer() -> Outcome<()> {
    // SAFETY: this request ignores its other arguments.
    let result = unsafe { libc::syscall(libc::SYS_ptrace, libc::PTRACE_TRACEME, 0, 0, 0) };
    check("ptrace", result).map_err(|why| {
        why.cured_by(
            "run outside any debugger, allow ptrace in the seccomp profile, and set \
             kernel.yama.ptrace_scope to 1 or less",
        )
    })
}

fn processor_counters() -> Outcome<()> {
    let counter = ProcessorCounter::start(Count::Instructions, Counted::ThisThread);
    counter.and_then(|counter| counter.read()).map(drop).map_err(|error| {
        match error.raw_os_error() {
            Some(libc::ENOENT | libc::EOPNOTSUPP | libc::ENODEV) => Unavailable::new(
                "the host has no counters",
                "give the virtual machine a virtual PMU, or use bare metal",
            ),
            _ => Unavailable::failed("perf_event_open", error).cured_by(
                "run as root or set kernel.perf_event_paranoid to 2 or less, and allow the call \
                 in the seccomp profile",
            ),
        }
    })
}

/// Building a batch for an executor opens it, and enters it once.
fn executor(executor: Executor) -> Outcome<()> {
    let mut batch = Builder::new();
    let (file, buffer) = (batch.empty_fd(), batch.buffer(1));
    batch.read(file, buffer);
    batch.build_for(executor).map(drop).map_err(|error| match &error {
        Error::Unavailable { reason, .. } if reason.kind() == io::ErrorKind::NotFound => {
            Unavailable { reason: "it is not loaded".into(), ..cases::refused(error) }
        }
        _ => cases::refused(error),
    })
}
