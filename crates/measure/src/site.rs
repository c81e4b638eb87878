//! Where cases run: the CPUs, and what a sandbox lets the runner do.

use ktoll_host::{CpuPlace, CpuSet};

use crate::experiment::{Outcome, Unavailable};
use crate::os::permits::Permits;

/// What every case needs to know about this run.
#[derive(Clone, Debug)]
pub struct Site {
    pub permits: Permits,
    /// The CPUs that this process may use.
    pub allowed: CpuSet,
    /// The ones among them that cases may use.
    pub chosen: CpuSet,
    /// The CPU that single-CPU cases run on.
    pub main: usize,
    /// A CPU on another core.
    pub other_core: Outcome<usize>,
}

impl Site {
    /// `None` if no CPU is chosen.
    pub fn new(permits: Permits, allowed: CpuSet, chosen: CpuSet) -> Option<Self> {
        let main = chosen.iter().next()?;
        let other_core = other_core(main, &chosen, ktoll_host::cpu_place);
        Some(Self { permits, allowed, chosen, main, other_core })
    }

    /// Keeps the calling thread on one CPU.
    pub fn pin(&self, cpu: usize) -> Outcome<()> {
        self.confine(&CpuSet::from_iter([cpu]))
    }

    /// Keeps the calling thread on `cpus`.
    pub fn confine(&self, cpus: &CpuSet) -> Outcome<()> {
        if self.permits.affinity {
            ktoll_host::pin_to(cpus)
                .map_err(|error| Unavailable::failed("sched_setaffinity", error))
        } else if *cpus == self.allowed {
            Ok(())
        } else {
            Err(self.permits.denial("sched_setaffinity", "tasks cannot be placed on a CPU"))
        }
    }
}

/// Prefers a core of the same socket, since crossing sockets is another experiment.
fn other_core(
    main: usize,
    chosen: &CpuSet,
    place_of: impl Fn(usize) -> Option<CpuPlace>,
) -> Outcome<usize> {
    let widen = "allow a CPU on a second core (--cpus, taskset or the cpuset)";
    if chosen.len() < 2 {
        return Err(Unavailable::new("only one CPU may be used", widen));
    }
    let home = place_of(main).ok_or(Unavailable::new(
        "the CPU topology is unknown, so another core cannot be told from a sibling thread",
        "mount sysfs at /sys",
    ))?;
    let others = chosen.iter().filter_map(place_of).filter(|place| place.core != home.core);
    let nearest = others.min_by_key(|place| place.socket != home.socket);
    nearest.map(|place| place.cpu).ok_or(Unavailable::new("the usable CPUs share one core", widen))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sockets alternate, and CPU n + 4 is the sibling of CPU n.
    fn two_sockets(cpu: usize) -> Option<CpuPlace> {
        Some(CpuPlace { cpu, core: cpu % 4, socket: Some(cpu % 2) })
    }

    #[test]
    fn another_core_is_no_sibling_and_on_the_same_socket_if_possible() {
        let pick = |cpus: &str| other_core(0, &cpus.parse().unwrap(), two_sockets);
        assert_eq!(pick("0-7"), Ok(2));
        assert_eq!(pick("0,4,5"), Ok(5));
        assert_eq!(pick("0,4").unwrap_err().reason, "the usable CPUs share one core");
        assert_eq!(pick("0").unwrap_err().reason, "only one CPU may be used");
    }
}
