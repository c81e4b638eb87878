//! Where two tasks run, relative to each other.

use ktoll_host::{CpuPlace, CpuSet};

use crate::axis::Choice;
use crate::experiment::{Outcome, Unavailable};
use crate::site::Site;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Placement {
    SameCpu,
    OtherCore,
    Any,
    SmtSibling,
    OtherSocket,
}

impl Choice for Placement {
    const NAME: &'static str = "placement";
    const LABELS: &'static [(&'static str, Self)] = &[
        ("same-cpu", Self::SameCpu),
        ("other-core", Self::OtherCore),
        ("any", Self::Any),
        ("smt-sibling", Self::SmtSibling),
        ("other-socket", Self::OtherSocket),
    ];
}

impl Placement {
    /// Whether most hosts have it.
    pub fn is_common(self) -> bool {
        !matches!(self, Self::SmtSibling | Self::OtherSocket)
    }

    /// The CPUs of the first task and of the second.
    pub fn cpus(self, site: &Site) -> Outcome<[CpuSet; 2]> {
        let second = match self {
            Self::Any => return Ok([site.chosen.clone(), site.chosen.clone()]),
            Self::SameCpu => site.main,
            Self::OtherCore => site.other_core.clone()?,
            Self::SmtSibling => sibling(site.main, &site.chosen, ktoll_host::cpu_place)?,
            Self::OtherSocket => other_socket(site.main, &site.chosen, ktoll_host::cpu_place)?,
        };
        Ok([site.main, second].map(|cpu| CpuSet::from_iter([cpu])))
    }
}

type PlaceOf = fn(usize) -> Option<CpuPlace>;

fn unknown_topology() -> Unavailable {
    Unavailable::new("the CPU topology is unknown", "mount sysfs at /sys")
}

fn sibling(main: usize, chosen: &CpuSet, place_of: PlaceOf) -> Outcome<usize> {
    let home = place_of(main).ok_or_else(unknown_topology)?;
    let mut places = chosen.iter().filter_map(place_of);
    let sibling = places.find(|place| place.core == home.core && place.cpu != main);
    sibling.map(|place| place.cpu).ok_or(Unavailable::new(
        format!("no usable CPU is a sibling thread of CPU {main}"),
        "run on a host with SMT turned on, and allow both threads of a core (--cpus)",
    ))
}

fn other_socket(main: usize, chosen: &CpuSet, place_of: PlaceOf) -> Outcome<usize> {
    let home = place_of(main).and_then(|place| place.socket).ok_or_else(unknown_topology)?;
    let mut places = chosen.iter().filter_map(place_of);
    let far = places.find(|place| place.socket.is_some_and(|socket| socket != home));
    far.map(|place| place.cpu).ok_or(Unavailable::new(
        "the usable CPUs are on one socket",
        "run on a host with two sockets, and allow a CPU of each (--cpus)",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sockets alternate, and CPU n + 4 is the sibling of CPU n.
    fn two_sockets(cpu: usize) -> Option<CpuPlace> {
        Some(CpuPlace { cpu, core: cpu % 4, socket: Some(cpu % 2) })
    }

    #[test]
    fn siblings_and_sockets_go_by_the_topology_and_not_by_number() {
        let pick = |main, cpus: &str| {
            let cpus = cpus.parse().unwrap();
            (sibling(main, &cpus, two_sockets).ok(), other_socket(main, &cpus, two_sockets).ok())
        };
        assert_eq!(pick(0, "0-7"), (Some(4), Some(1)));
        assert_eq!(pick(3, "3,5,6,7"), (Some(7), Some(6)));
        assert_eq!(pick(0, "0,2,6"), (None, None));
        assert_eq!(sibling(0, &"0-7".parse().unwrap(), |_| None), Err(unknown_topology()));
    }
}
