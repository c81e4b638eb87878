//! `ktoll measure` on the guest kernels. Run by `cargo xtask guest`.

mod support;

use assert_cmd::prelude::*;
use serde_json::Value;

fn guest_release() -> String {
    std::env::var("KTOLL_GUEST").expect("this test runs only under `cargo xtask guest`")
}

fn measure(case: &str) -> Value {
    guest_release();
    let mut command = support::ktoll(&["measure", case, "--repetitions", "3", "--format", "json"]);
    serde_json::from_slice(&command.assert().success().get_output().stdout).unwrap()
}

#[test]
fn host_facts_describe_the_guest() {
    let host = &measure("syscall.getuid")["host"];
    assert_eq!(host["kernel"], guest_release());
    // Arm has no CPUID, and other hypervisors give their board the same name as QEMU does.
    let hypervisor = if cfg!(target_arch = "x86_64") { "qemu" } else { "unidentified" };
    assert_eq!(host["hypervisor"], hypervisor);
    assert_eq!(host["name"], "guest");
    assert_eq!(host["topology"]["cpus"], 2);
    assert_eq!(host["seccomp"]["mode"], "off");
    assert_eq!(host["cgroup_cpu_limit"]["limited"], false);
}

#[test]
fn calls_and_switches_get_figures() {
    for case in ["syscall.getuid", "switch.futex:same-cpu/other-core/any"] {
        let record = measure(case);
        let prices = record["prices"].as_array().unwrap();
        assert!(!prices.is_empty());
        for price in prices {
            assert_eq!(price["status"], "ok", "{price}");
            let [low, ns, high] =
                ["low_ns", "ns", "high_ns"].map(|key| price[key].as_f64().unwrap());
            assert!(0.0 < ns && low <= ns && ns <= high, "{price}");
        }
    }
}
