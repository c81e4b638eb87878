//! Experiments that need another topology, or could harm a real host. Run by `cargo xtask guest`.

mod support;

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};

use ktoll_record::{Price, Record, Status};
use rustix::process::Signal;
use support::{KTOLL, eventually, group_members, ktoll, signal};

const RING: &str = "switch.ring:fifo,count=3,bytes=4K,chase";
const RT_RUNTIME: &str = "/proc/sys/kernel/sched_rt_runtime_us";

fn measure(args: &[&str]) -> Command {
    std::env::var("KTOLL_GUEST").expect("this test runs only under `cargo xtask guest`");
    ktoll(&[&["measure", "--format", "json"], args].concat())
}

fn prices(output: Output) -> Vec<Price> {
    assert!(output.status.success(), "{output:?}");
    let record = Record::from_json(str::from_utf8(&output.stdout).unwrap()).unwrap();
    record.prices().unwrap().prices.clone()
}

fn briefly(args: &[&str]) -> Vec<Price> {
    prices(measure(args).args(["--repetitions", "9"]).output().unwrap())
}

/// A run that lasts until it is ended, in a process group of its own.
fn start(mut command: Command) -> Child {
    command.args(["--budget", "1h"]).process_group(0).stdout(Stdio::piped()).spawn().unwrap()
}

fn end(mut run: Child) {
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("every task ends", || group_members(run.id()).is_empty().then_some(()));
}

/// The distinct CPU lists of all threads of a run but its first, in order.
fn confinements(run: &Child) -> Vec<String> {
    let others = group_members(run.id()).into_iter().filter(|&(pid, _)| pid != run.id());
    let threads = others.flat_map(|(pid, _)| fs::read_dir(format!("/proc/{pid}/task")));
    let list = |thread: fs::DirEntry| {
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        Some(status.split_once("Cpus_allowed_list:\t")?.1.lines().next()?.to_owned())
    };
    let mut lists: Vec<_> = threads.flatten().flatten().filter_map(list).collect();
    lists.sort();
    lists.dedup();
    lists
}

/// The guest has two sockets of two cores of two threads, numbered in that order.
#[test]
fn topology_decides_where_the_second_task_runs() {
    for (glob, cpus, expected) in [
        ("switch.futex:process,smt-sibling", "0-7", ["0", "1"]),
        ("switch.futex:thread,other-core", "0-7", ["0", "2"]),
        ("switch.pipe:process,other-socket", "2,3,6", ["2", "6"]),
        ("switch.ring:count=4,bytes=0,chase,smt-sibling", "2-7", ["2", "3"]),
        ("smt.interference:smt-sibling,work=memory,neighbour=syscall", "4-7", ["4", "5"]),
    ] {
        let run = start(measure(&[glob, "--cpus", cpus]));
        eventually(glob, || (confinements(&run) == expected).then_some(()));
        end(run);
    }
}

#[test]
fn topology_gives_figures_or_says_what_the_chosen_cpus_lack() {
    let globs = [
        "switch.futex:thread,smt-sibling/other-socket",
        "smt:smt-sibling,work=arithmetic,neighbour=memory",
    ];
    let on = |cpus| briefly(&[globs[0], globs[1], "--cpus", cpus]);
    let everywhere = on("0-7");
    assert_eq!(everywhere.iter().find(|price| price.status != Status::Ok), None);
    assert!(everywhere[..2].iter().all(|price| price.cross_cpu_share == Some(1.0)));
    assert!(everywhere[2].breakdown.is_some());
    let reasons = Vec::from_iter(on("1,2").into_iter().flat_map(|price| price.reason));
    let no_sibling = "no usable CPU is a sibling thread of CPU 1";
    assert_eq!(reasons, [no_sibling, "the usable CPUs are on one socket", no_sibling]);
}

/// The processes of a run that are under SCHED_FIFO, each with its parent.
fn real_time_members(run: &Child) -> Vec<(u32, u32)> {
    let is_fifo = |(pid, _): &(u32, u32)| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        // The 40th field is the priority, and the 41st the policy.
        stat.rsplit(") ").next().unwrap().split(' ').skip(37).take(2).eq(["1", "1"])
    };
    group_members(run.id()).into_iter().filter(is_fifo).collect()
}

#[test]
fn fifo_gives_figures_to_root_and_a_remedy_to_others() {
    let globs = [RING, "switch.futex:fifo,thread,same-cpu", "switch.pipe:fifo,process,other-core"];
    let priced = briefly(&globs);
    assert!(priced.len() == 3 && priced.iter().all(|it| it.status == Status::Ok), "{priced:?}");
    for price in prices(measure(&globs).uid(65534).output().unwrap()) {
        assert!(price.remedy.as_ref().unwrap().contains("ulimit -r"), "{price:?}");
    }
}

#[test]
fn fifo_leaves_its_cpu_to_others_even_without_the_kernels_throttle() {
    let throttle = fs::read(RT_RUNTIME).unwrap();
    fs::write(RT_RUNTIME, "-1").unwrap();
    let run = start(measure(&[RING, "--cpus", "0"]));
    let tasks = eventually("the worker and its ring are real-time", || {
        Some(real_time_members(&run)).filter(|tasks| tasks.len() == 4)
    });
    for (pid, _) in tasks {
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
        let limit = limits.lines().find(|line| line.starts_with("Max realtime timeout")).unwrap();
        assert_eq!(limit.matches("2000000").count(), 2, "{limit}");
    }
    let mut ordinary = Command::new("taskset");
    ordinary.args(["-c", "0", "sh", "-c", "i=0; while [ $i -lt 500 ]; do i=$((i+1)); done"]);
    assert!(ordinary.status().unwrap().success());
    assert_eq!(real_time_members(&run).len(), 4);
    end(run);
    fs::write(RT_RUNTIME, throttle).unwrap();
}

#[test]
fn fifo_is_ended_by_the_kernel_when_a_slice_overruns_even_with_the_alarm_ignored() {
    let inner = measure(&[RING]);
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' ALRM; exec \"$@\"", "sh", KTOLL]).args(inner.get_args());
    // Enough to be seen, and few enough that the reference case ends soon after.
    command.args(["--repetitions", "500"]);
    let run = start(command);
    let (member, _) = eventually("the ring runs", || {
        let tasks = real_time_members(&run);
        tasks.iter().copied().find(|&(_, parent)| parent != run.id() && tasks.len() == 4)
    });
    signal(member, Signal::STOP);
    let group = run.id();
    let price = prices(run.wait_with_output().unwrap()).remove(0);
    assert!(price.reason.as_ref().unwrap().contains("2 s under SCHED_FIFO"), "{price:?}");
    eventually("every task ends", || group_members(group).is_empty().then_some(()));
}
