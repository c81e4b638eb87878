//! The public functions on the machine that runs the tests.

use std::process::Command;
use std::thread;

use ktoll_host::{CpuSet, allowed_cpus, cpu_place, cpu_times, facts, pin_to, under_seccomp};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

#[test]
fn facts_agree_with_other_sources() {
    let output = |program: &str, argument: &str| {
        let output = Command::new(program).arg(argument).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let host = facts();
    println!("{host:?}");
    assert_eq!(host.kernel.unwrap(), output("uname", "-r"));
    assert_eq!(host.cpu.arch.unwrap(), output("uname", "-m"));
    assert_eq!(host.topology.cpus.unwrap().to_string(), output("getconf", "_NPROCESSORS_ONLN"));
    assert_eq!(output("getconf", "CLK_TCK"), "100");
    assert!(host.cpu.model.is_some());
    assert!(host.hz.is_some());
    let times = cpu_times().unwrap();
    for cpu in allowed_cpus().unwrap().iter() {
        assert!(times.contains_key(&cpu) && cpu_place(cpu).unwrap().core <= cpu);
    }
}

#[test]
fn pinning_moves_the_thread_and_takes_wide_masks() {
    let pinned = thread::spawn(|| {
        for cpu in allowed_cpus().unwrap().iter() {
            pin_to(&CpuSet::from_iter([cpu, CpuSet::MAX_CPU])).unwrap();
            assert_eq!(rustix::thread::sched_getcpu(), cpu);
        }
        for absent in [vec![], vec![CpuSet::MAX_CPU], vec![usize::MAX]] {
            let error = pin_to(&CpuSet::from_iter(absent)).unwrap_err();
            assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
        }
    });
    pinned.join().unwrap();
}

#[test]
fn facts_survive_a_filter_that_kills() {
    use libc::*;
    const SYS_LSM_LIST_MODULES: c_long = 461;
    let fatal = [
        SYS_getuid,
        SYS_getpid,
        SYS_gettid,
        SYS_prctl,
        SYS_socket,
        SYS_bpf,
        SYS_statx,
        SYS_clone,
        SYS_clone3,
        SYS_clock_getres,
        SYS_getrandom,
        SYS_LSM_LIST_MODULES,
    ];
    let rules = fatal.into_iter().map(|call| (call, vec![])).collect();
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::KillProcess, arch);
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    let filtered = thread::spawn(move || {
        seccompiler::apply_filter(&program).unwrap();
        (facts(), under_seccomp())
    });
    let (host, restricted) = filtered.join().unwrap();
    assert_eq!((host.seccomp.unwrap().mode.as_str(), restricted), ("filter", Some(true)));
    assert_eq!(host.topology, facts().topology);
}
