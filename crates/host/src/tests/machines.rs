use ktoll_record::{Cache, Host, IdleState, Scheduler, Seccomp, Topology};

use super::Tree;
use crate::{CpuPlace, audit, cgroup, cpu_times, topology};

const SERVER: &[(&str, &str)] = &[
    ("proc/self/status", "Seccomp:\t2\nSeccomp_filters:\t3\nCpus_allowed_list:\t2-3,6-63"),
    ("proc/self/loginuid", "1000"),
    ("proc/self/timerslack_ns", "50000"),
    ("proc/cmdline", "audit=0 audit=1 -- audit=0"),
    (
        "proc/cpuinfo",
        "processor\t: 0\ncpu MHz\t: 800\n\nprocessor\t: 2\nmodel name\t: Xeon\ncpu MHz\t: 2100.5\nflags\t: fpu pti",
    ),
    ("proc/sys/kernel/osrelease", "6.1.0"),
    ("boot/config-6.1.0", "CONFIG_HZ_250=y\nCONFIG_HZ=250"),
    ("etc/os-release", r#"PRETTY_NAME="Some \"OS\" 12""#),
    ("sys/kernel/security/lsm", "capability,apparmor"),
    ("sys/devices/system/node/online", "0-1"),
    ("CPUS/online", "0-7"),
    ("CPUS/vulnerabilities/meltdown", "Mitigation: PTI"),
    ("CPUS/cpu2/cpufreq/scaling_governor", "powersave"),
    ("CPUS/cpu2/cpuidle/state0/name", "C6"),
    ("CPUS/cpu2/cpuidle/state0/latency", "133"),
    ("CPUS/cpu2/cpuidle/state0/disable", "1"),
    ("CPUS/cpu2/cache/index0/level", "1"),
    ("CPUS/cpu2/cache/index0/type", "Data"),
    ("CPUS/cpu2/cache/index0/size", "32K"),
    ("CPUS/cpu2/cache/index0/shared_cpu_list", "2,6"),
];

#[test]
fn bare_metal_with_two_sockets_and_smt() {
    let tree = Tree::with(SERVER);
    for cpu in 0..8 {
        let (folder, core) = (format!("CPUS/cpu{cpu}/topology"), cpu % 4);
        tree.put(&format!("{folder}/thread_siblings_list"), &format!("{core},{}", core + 4));
        tree.put(&format!("{folder}/physical_package_id"), &(core / 2).to_string());
    }
    let host = tree.facts();
    let expected = Host {
        cpu: ktoll_record::Cpu { model: Some("Xeon".into()), arch: None, mhz: Some(2100.5) },
        topology: Topology {
            cpus: Some(8),
            cores: Some(4),
            sockets: Some(2),
            numa_nodes: Some(2),
            allowed_cpus: Some(vec![2, 3, 6, 7]),
        },
        smt: Some(true),
        caches: Some(vec![Cache {
            level: 1,
            kind: "data".into(),
            bytes: Some(32_768),
            shared_by: Some(2),
        }]),
        governor: Some("powersave".into()),
        idle_states: Some(vec![IdleState {
            name: "C6".into(),
            exit_latency_us: Some(133),
            enabled: Some(false),
        }]),
        hypervisor: Some("none".into()),
        kernel: Some("6.1.0".into()),
        distribution: Some("Some \"OS\" 12".into()),
        mitigations: Some([("meltdown".into(), "Mitigation: PTI".into())].into()),
        hz: Some(250),
        timer_slack_ns: Some(50_000),
        seccomp: Some(Seccomp { mode: "filter".into(), filters: Some(3) }),
        lsms: Some(vec!["capability".into(), "apparmor".into()]),
        audit: Some(true),
        boot_options: Some([("audit".into(), "1".into())].into()),
        page_table_isolation: Some(true),
        scheduler: Scheduler { algorithm: Some("cfs".into()), ..Scheduler::default() },
        ..Host::default()
    };
    assert_eq!(host, expected);
    assert_eq!(
        topology::place(&tree.root(), 7),
        Some(CpuPlace { cpu: 7, core: 3, socket: Some(1) })
    );
}

#[test]
fn arm_server() {
    let tree = Tree::with(&[
        ("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd40"),
        ("proc/self/status", "Cpus_allowed_list:\t0"),
        ("proc/self/attr/apparmor/current", "unconfined"),
        ("sys/class/dmi/id/sys_vendor", "Amazon EC2"),
        ("CPUS/online", "0"),
        ("CPUS/cpu0/topology/thread_siblings_list", "0"),
        ("CPUS/cpu0/topology/physical_package_id", "-1"),
    ]);
    let host = tree.facts();
    assert_eq!(host.cpu.model.unwrap(), "Arm Neoverse-V1");
    assert_eq!(host.hypervisor.unwrap(), "amazon");
    assert_eq!(
        (host.topology.cores, host.topology.sockets, host.smt),
        (Some(1), None, Some(false))
    );
    assert_eq!((host.governor.unwrap(), host.idle_states), ("none".into(), Some(vec![])));
    assert_eq!((host.lsms.unwrap(), host.audit), (vec!["apparmor".to_owned()], Some(false)));

    tree.put("sys/class/dmi/id/product_name", "c7g.metal");
    tree.put("proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0xc0\nCPU part\t: 0xfff");
    assert_eq!(tree.facts().hypervisor.unwrap(), "none");
    assert_eq!(tree.facts().cpu.model.unwrap(), "Ampere part 0xfff");
}

#[test]
fn nothing_mounted() {
    let tree = Tree::with(&[]);
    assert_eq!(tree.facts(), Host::default());
    assert_eq!((cpu_times::read(&tree.root()), cgroup::throttling(&tree.root())), (None, None));
}

#[test]
fn odd_contents_give_no_number() {
    for odd in ["", "-1", "NaN", "\0é:", "99999999999999999999999", "0-99999999999"] {
        let files: Vec<_> = SERVER.iter().map(|(path, _)| (*path, odd)).collect();
        let host = Tree::with(&files).facts();
        assert_eq!(host.topology, Topology::default(), "{odd:?}");
        assert_eq!((host.hz, host.timer_slack_ns, host.cpu.mhz), (None, None, None), "{odd:?}");
        assert_eq!((host.seccomp, host.audit), (None, None), "{odd:?}");
    }
}

#[test]
fn cpu_times_count_guests_once_and_iowait_as_idle() {
    let stat = "cpu  9 9 9 9 9 9 9 9 9 9\ncpu3 1 2 4 8 16 32 64 128 1 1\ncpu4 1 2\nintr 5";
    let times = cpu_times::read(&Tree::with(&[("proc/stat", stat)]).root()).unwrap();
    assert_eq!(times.keys().collect::<Vec<_>>(), [&3]);
    let spent = [times[&3].busy, times[&3].idle, times[&3].steal];
    assert_eq!(spent.map(|time| time.as_millis()), [1030, 240, 1280]);
}

#[test]
fn an_audit_refusal_is_not_a_status() {
    let reply = |kind: u16, enabled: u32| {
        [&[0; 4][..], &kind.to_ne_bytes(), &[0; 14], &enabled.to_ne_bytes()].concat()
    };
    assert_eq!(audit::parse_status(&reply(1000, 2)), Some(true));
    assert_eq!(audit::parse_status(&reply(1000, 0)), Some(false));
    assert_eq!(audit::parse_status(&reply(libc::NLMSG_ERROR as u16, 16)), None);
    assert_eq!(audit::parse_status(&[0; 5]), None);
}
