//! The time of what is not a call on the other host: faults, switches and refills of the TLB.

use ktoll_record::syscall::{self, Family};
use ktoll_record::{CaseId, Cost, CostKind, Nanos, PricedBy, Profile};

use super::hosts::{Hosts, RERUN, larger};
use super::starts;
use crate::bill::split::less;
use crate::pricing;

/// The walk after a call that stands for the code and data of a program and its calls: 64 pages. In
/// emulated guests ten programs paid from 0.65 to 2.5 times its refill, with a geometric mean of 1.0.
pub const REFILLED_BYTES: u64 = 256 << 10;
/// Little work between two entries touches few pages. `dd bs=1` and a shell's `read` paid 1.2 and 1.6
/// times their own CPU time.
const MAX_REFILL_OVER_WORK: f64 = 1.5;

pub fn costs(profile: &Profile, hosts: &Hosts) -> Vec<Cost> {
    [faults, switches, refills].iter().filter_map(|cost| cost(profile, hosts)).collect()
}

pub fn switch_count(profile: &Profile) -> u64 {
    sum([profile.counters.voluntary_switches, profile.counters.involuntary_switches])
}

/// The part of the calls' time that is switches.
pub fn blocking(profile: &Profile) -> Nanos {
    let share =
        sum([profile.counters.voluntary_switches]) as f64 / switch_count(profile).max(1) as f64;
    profile.split.switching_ns.unwrap_or_default() * share
}

fn sum(counts: impl IntoIterator<Item = Option<u64>>) -> u64 {
    counts.into_iter().flatten().fold(0, u64::saturating_add)
}

/// How much more `there` is than `here`, unless a rerun on one host could differ as much.
fn clear_difference(here: Nanos, there: Nanos) -> Nanos {
    let is_clear = there * (1.0 - RERUN) > here || here * (1.0 - RERUN) > there;
    if is_clear { there - here } else { Nanos(0.0) }
}

fn faults(profile: &Profile, hosts: &Hosts) -> Option<Cost> {
    let count = Some(profile.counters.page_faults()).filter(|&count| count > 0)?;
    let (events, rate) = (count as f64, profile.rates.fault_ns);
    let here = profile.counters.faults_ns.or(rate.map(|rate| rate * events))?;
    let listed = hosts.price(CaseId::FaultMinor);
    // A filter or a tracer slows only calls, but page table isolation slows every entry.
    let crossings = hosts.adds_page_table_isolation().then(|| hosts.added_crossing() * events);
    let least = larger(crossings.unwrap_or_default(), Nanos(0.0));
    let (there, priced_by) = match (listed, rate) {
        (Some(listed), _) if hosts.kernels_differ() => {
            // gVisor maps many pages at a fault, but never those of another mapping. A forked child
            // starts with none mapped, and touches a few here and there.
            let fresh = hosts.price(CaseId::FaultFresh);
            let first = less(fresh.unwrap_or(hosts.null_there), listed)
                * (mappings(profile) + starts::faults_of_forked_children(profile)).min(events);
            let priced_by = if fresh.is_some() { PricedBy::Case } else { PricedBy::StandIn };
            let own = rate.map_or(here, |rate| here + (listed - rate) * events);
            (larger(listed * events, own) + first, priced_by)
        }
        (Some(listed), Some(rate)) => match clear_difference(rate, listed) {
            saved if saved.0 < 0.0 => {
                (larger(here + saved * events, here * (listed / rate)), PricedBy::Case)
            }
            added => (here + larger(added * events, least), PricedBy::Case),
        },
        (Some(listed), None) => {
            (larger(here + least, listed * events * (1.0 - RERUN)), PricedBy::Case)
        }
        (None, _) => (here + least, PricedBy::StandIn),
    };
    Some(hosts.cost((CostKind::Fault, "page faults", count), here, there, priced_by))
}

/// The calls that made or grew a mapping.
fn mappings(profile: &Profile) -> f64 {
    let maps = |name| matches!(syscall::family(name), Some(Family::Map | Family::Resize));
    profile.calls.iter().filter(|call| maps(&call.name)).map(|call| call.count as f64).sum()
}

fn switches(profile: &Profile, hosts: &Hosts) -> Option<Cost> {
    let count = Some(switch_count(profile)).filter(|&count| count > 0)?;
    let (here, rate) = (profile.split.switching_ns?, profile.rates.switch_ns?);
    let (there, priced_by) = match switch_price(hosts) {
        Some(listed) => (here + clear_difference(rate, listed) * count as f64, PricedBy::Case),
        None => (here, PricedBy::StandIn),
    };
    let mut cost = hosts.cost((CostKind::Switch, "switches", count), here, there, priced_by);
    // Nothing says how many wake-ups would cross to another CPU there, so they only widen the range.
    let wake_ups = pricing::rates(hosts.prices).wake_up_ns.zip(profile.rates.wake_up_ns);
    if let Some((there, here)) = wake_ups {
        let added =
            clear_difference(here, there) * sum([profile.counters.voluntary_switches]) as f64;
        cost.high_ns += larger(added, Nanos(0.0));
    }
    Some(cost)
}

/// Beside a sandbox's slow calls the switch alone can be lost in the noise.
fn switch_price(hosts: &Hosts) -> Option<Nanos> {
    let hand_off = || hosts.prices.find(CaseId::SwitchFutex, &[("placement", "same-cpu")])?.ns;
    let less_its_calls = || Some(hand_off()? - hosts.null_there * 2.0);
    pricing::switch(hosts.prices).or_else(less_its_calls).filter(|price| price.0 > 0.0)
}

/// Without PCID, page table isolation empties the TLB at each entry. User code and the kernel refill it.
fn refills(profile: &Profile, hosts: &Hosts) -> Option<Cost> {
    let cpu = profile.counters.cpu_ns.filter(|_| hosts.adds_page_table_isolation())?;
    let calls = profile.calls.iter().map(|call| call.count);
    let count = calls.fold(profile.counters.page_faults(), u64::saturating_add);
    let walk = hosts.prices.variants(CaseId::SyscallPollution).find(|price| {
        price.params.text("call") == Some("getuid")
            && price.params.number("bytes") == Some(REFILLED_BYTES)
    });
    let all = walk?.breakdown?.resolved()? * count as f64;
    let there = Nanos(all.0.min(cpu.0 * MAX_REFILL_OVER_WORK));
    let name = (CostKind::Refill, "TLB refills", count);
    let cost = hosts.cost(name, Nanos(0.0), there, PricedBy::SimilarCase);
    Some(Cost { low_ns: there / 4.0, ..cost })
}
