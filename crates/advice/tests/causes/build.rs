//! A host with nothing wrong, to plant causes in.

use std::time::UNIX_EPOCH;

use ktoll_record::{
    Body, Cause, CpuLimit, Explanation, Host, Nanos, Params, Price, Prices, Record, Seccomp,
    Tracers,
};

pub const SAME_CPU: &str = "switch.futex tasks=thread placement=same-cpu";
pub const OTHER_CORE: &str = "switch.futex tasks=thread placement=other-core";

pub fn healthy() -> Host {
    let mut host = Host {
        governor: Some("performance".into()),
        idle_states: Some(Vec::new()),
        hypervisor: Some("none".into()),
        emulator: Some("none".into()),
        mitigations: Some([("meltdown".into(), "Not affected".into())].into()),
        page_table_isolation: Some(false),
        boot_options: Some([].into()),
        clocksource: Some("tsc".into()),
        timer_slack_ns: Some(1),
        seccomp: Some(Seccomp { mode: "off".into(), filters: Some(0) }),
        lsms: Some(vec!["capability".into(), "landlock".into()]),
        audit: Some(false),
        cgroup_cpu_limit: Some(CpuLimit { limited: false, cpus: None }),
        tracers: Tracers { ptrace: Some(false), ftrace: Some(vec![]), ebpf: Some(vec![]) },
        ..Host::default()
    };
    host.topology.allowed_cpus = Some(vec![0, 1]);
    host.speculation.store_bypass = Some("thread vulnerable".into());
    host.speculation.indirect_branch = Some("conditional enabled".into());
    host.scheduler.algorithm = Some("eevdf".into());
    tune(&mut host, "migration_cost_ns", 500_000);
    host
}

pub fn tune(host: &mut Host, name: &str, value: u64) {
    host.scheduler.tunables.insert(format!("/sys/kernel/debug/sched/{name}"), value);
}

/// The price of a case that is written with its parameters, as in [`SAME_CPU`].
pub fn price(variant: &str, ns: f64) -> Price {
    let mut words = variant.split(' ');
    let case = words.next().unwrap().to_owned();
    let pairs = words.map(|pair| pair.split_once('=').unwrap());
    let params = pairs.fold(Params::default(), |params, (name, value)| params.with(name, value));
    Price { case, params, ns: Some(Nanos(ns)), ..Price::default() }
}

pub fn record(host: Host, prices: Vec<Price>) -> Record {
    Record::new(host, UNIX_EPOCH, Vec::new(), Body::Prices(Prices { prices, ..Prices::default() }))
}

pub fn explain(host: Host, prices: &[(&str, f64)]) -> Explanation {
    let prices = prices.iter().map(|(variant, ns)| price(variant, *ns)).collect();
    ktoll_advice::explain(&record(host, prices)).unwrap()
}

pub fn causes(explanation: &Explanation) -> &[Cause] {
    explanation.causes.as_deref().unwrap()
}

/// Each cause with its cost, if that was measured.
pub fn costs(explanation: &Explanation) -> Vec<(&str, Option<f64>)> {
    causes(explanation).iter().map(|it| (&*it.cause, it.cost_ns.map(|cost| cost.0))).collect()
}
