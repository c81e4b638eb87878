//! The listed price of the calls that start threads, processes and programs.

use ktoll_record::syscall::{self, Family};
use ktoll_record::{Call, CaseId, Nanos, PricedBy, Process, Profile, Use, variant};

use super::hosts::{Hosts, larger};
use crate::bill::calls::uses;

const FAULTS_IN_A_FORK: f64 = 25.0;
/// A child that takes more faults than this is filling memory, which a sandbox maps in bulk. With this
/// limit, loops that fork in bash, dash, Perl and Python came out at -11%, -32%, +10% and -39% under gVisor.
const MAX_SCATTERED_FAULTS: f64 = 200.0;
/// The calls and the faults that are part of each case, on Debian 12. A profile counts its own.
const INSIDE: [(CaseId, f64, f64); 3] = [
    (CaseId::StartThread, 7.0, 0.0),
    (CaseId::StartFork, 3.0, FAULTS_IN_A_FORK),
    (CaseId::StartProgram, 35.0, 50.0),
];
/// A case also times the exit and two switches, which on Linux the profile has apart from the call.
const SHARE_IN_THE_CALL: f64 = 0.4;

/// The case for this use of a call. A `vfork` is part of the start of its program.
pub fn case(name: &str, usage: &Use) -> Option<CaseId> {
    match (syscall::family(name)?, usage.variant.as_deref()) {
        _ if usage.errno.is_some() || name == "vfork" => None,
        (Family::Fork, Some(variant::THREAD)) => Some(CaseId::StartThread),
        (Family::Fork, Some(variant::SPAWN)) => None,
        (Family::Fork, _) => Some(CaseId::StartFork),
        (Family::Exec, _) => Some(CaseId::StartProgram),
        _ => None,
    }
}

/// `None` if the call starts nothing.
pub fn listed(call: &Call, hosts: &Hosts) -> Option<(Nanos, PricedBy)> {
    syscall::family(&call.name).filter(|it| matches!(it, Family::Fork | Family::Exec))?;
    let (mut time, mut priced_by) = (Nanos(0.0), PricedBy::Case);
    for (name, usage) in uses(std::slice::from_ref(call)) {
        let price = case(name, &usage).map_or(Some(hosts.null_there), |case| alone(case, hosts));
        if price.is_none() {
            priced_by = PricedBy::StandIn;
        }
        time += price.unwrap_or(hosts.null_there) * usage.count as f64;
    }
    Some((time, priced_by))
}

/// The faults that children take in their copy of the parent, beyond those of the case for a fork.
pub fn faults_of_forked_children(profile: &Profile) -> f64 {
    let execs = |it: &Call| syscall::family(&it.name) == Some(Family::Exec);
    let beyond = |process: &Process| {
        let instances = process.instances as f64;
        let faults = (process.counters.page_faults() as f64).min(MAX_SCATTERED_FAULTS * instances);
        (faults - FAULTS_IN_A_FORK * instances).max(0.0)
    };
    let faults: f64 =
        profile.processes.iter().filter(|it| !it.calls.iter().any(execs)).map(beyond).sum();
    // A server's workers may have been forked before the profile began.
    let uses = uses(&profile.calls).into_iter();
    let forks = uses.filter(|(name, usage)| case(name, usage) == Some(CaseId::StartFork));
    faults.min(forks.map(|(_, usage)| usage.count as f64).sum::<f64>() * MAX_SCATTERED_FAULTS)
}

fn alone(case: CaseId, hosts: &Hosts) -> Option<Nanos> {
    let (whole, &(_, calls, faults)) = (hosts.price(case)?, INSIDE.iter().find(|it| it.0 == case)?);
    let fault = hosts.price(CaseId::FaultMinor).unwrap_or_default();
    let alone = larger(whole - hosts.null_there * calls - fault * faults, whole / 4.0);
    Some(if hosts.kernels_differ() { alone } else { alone * SHARE_IN_THE_CALL })
}
