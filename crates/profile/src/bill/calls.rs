//! An account as a record's list of calls.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ktoll_probe::Tally;
use ktoll_record::{Call, FileKind, Latency, Nanos, Part, SizeBucket, Use, variant};

use crate::ledger::{Account, CallKey, FileName, Histogram, Sum};
use crate::{Pricer, syscall};

/// The CPU time of one call that its tally leaves out.
pub enum Unseen {
    Nothing,
    /// A call without a price has no CPU time in the bill.
    Prices(HashMap<CallKey, Nanos>),
}

impl Unseen {
    pub fn priced(
        total: &Account,
        files: &BTreeMap<FileName, Account>,
        pricer: &mut dyn Pricer,
    ) -> Self {
        let mut uses: Vec<_> = total.entries().iter().map(|(key, sum)| usage(key, sum)).collect();
        // Following a link, as to /etc/localtime, costs half as much again as the look-up.
        let links = files.iter().filter(|((kind, name), _)| {
            *kind == FileKind::Path
                && name.starts_with(b"/")
                && Path::new(OsStr::from_bytes(name)).is_symlink()
        });
        for (key, on_link) in links.flat_map(|(_, account)| account.entries()) {
            let at = total
                .entries()
                .iter()
                .position(|(k, all)| k == key && on_link.count * 2 > all.count);
            if let Some(at) = at {
                uses[at].variant = Some(variant::LINK.to_owned());
            }
        }
        let priced = total.entries().iter().zip(pricer.calls(&uses));
        Self::Prices(priced.filter_map(|((key, _), price)| Some((*key, price?))).collect())
    }

    fn of(&self, key: &CallKey) -> Option<Nanos> {
        match self {
            Self::Nothing => Some(Nanos(0.0)),
            Self::Prices(prices) => prices.get(key).copied(),
        }
    }
}

/// The most CPU time first.
pub fn calls(account: &Account, unseen: &Unseen) -> Vec<Call> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for entry @ (key, _) in account.entries() {
        by_name.entry(syscall::name(key.abi, key.number)).or_default().push(entry);
    }
    let mut calls: Vec<_> = by_name.iter().map(|(name, uses)| call(name, uses, unseen)).collect();
    calls.sort_by(|a, b| b.cpu_ns.unwrap_or_default().0.total_cmp(&a.cpu_ns.unwrap_or_default().0));
    calls
}

pub fn cpu_time(calls: &[Call]) -> Option<Nanos> {
    calls.iter().map(|call| call.cpu_ns).sum()
}

fn call(name: &str, uses: &[&(CallKey, Sum)], unseen: &Unseen) -> Call {
    let mut call = Call { name: name.to_owned(), ..Call::default() };
    let (mut whole, mut sizes, mut in_runs) = (None, Histogram::default(), None);
    for (key, sum) in uses {
        let Use { errno, variant, bytes, .. } = usage(key, sum);
        let cpu_ns = unseen.of(key).map(|price| cpu_of(sum, price));
        let wait_ns = Some(Nanos(sum.wait_ns as f64));
        let part = Part { count: sum.count, cpu_ns, wait_ns, bytes };
        whole = Some(plus(whole, part));
        for (parts, name) in [(&mut call.errnos, errno), (&mut call.variants, variant)] {
            if let Some(name) = name {
                parts.insert(name.clone(), plus(parts.get(&name).copied(), part));
            }
        }
        sizes.add(&sum.sizes);
        if syscall::shape(key.abi, key.number).batchable {
            *in_runs.get_or_insert(0) += sum.in_runs;
        }
    }
    let Part { count, cpu_ns, wait_ns, bytes } = whole.unwrap_or_default();
    let size = |&(bucket, count)| SizeBucket { min_bytes: Tally::size_floor(bucket), count };
    Call {
        count,
        errors: Some(call.errnos.values().map(|part| part.count).sum()),
        cpu_ns,
        wait_ns,
        latency: latency(uses, unseen),
        bytes,
        sizes: sizes.buckets().iter().map(size).collect(),
        in_runs,
        ..call
    }
}

/// A call that was long enough to be timed has its own CPU time, and needs no price.
fn cpu_of(sum: &Sum, Nanos(price): Nanos) -> Nanos {
    let untimed = sum.latencies.buckets().iter().find(|(bucket, _)| *bucket == 0);
    let priced = price * untimed.map_or(0, |&(_, count)| count) as f64;
    Nanos((sum.cpu_ns as f64 + priced).max(price * sum.count as f64))
}

fn usage(key: &CallKey, sum: &Sum) -> Use {
    let name = syscall::name(key.abi, key.number);
    let variant = syscall::only_variant(&name).unwrap_or(key.variant);
    Use {
        name: name.into_owned(),
        count: sum.count,
        errno: (key.errno != 0).then(|| syscall::errno_name(key.errno).into_owned()),
        variant: variant.name().map(str::to_owned),
        kind: key.kind,
        bytes: syscall::moves_bytes(syscall::shape(key.abi, key.number).role).then_some(sum.bytes),
    }
}

fn plus(so_far: Option<Part>, part: Part) -> Part {
    let Some(so_far) = so_far else { return part };
    Part {
        count: so_far.count + part.count,
        cpu_ns: [so_far.cpu_ns, part.cpu_ns].into_iter().sum(),
        wait_ns: [so_far.wait_ns, part.wait_ns].into_iter().sum(),
        bytes: [so_far.bytes, part.bytes].into_iter().sum(),
    }
}

/// Takes the calls in a bucket to lie at its middle, or at the slowest call if that is lower.
fn latency(uses: &[&(CallKey, Sum)], unseen: &Unseen) -> Option<Latency> {
    let (mut points, mut max) = (Vec::new(), 0f64);
    for (key, sum) in uses {
        let Nanos(added) = unseen.of(key)?;
        max = max.max(sum.max_ns as f64 + added);
        for &(bucket, count) in sum.latencies.buckets() {
            let middle = Tally::latency_floor(bucket).midpoint(Tally::latency_floor(bucket + 1));
            let time = if sum.count == 1 { sum.max_ns } else { middle.min(sum.max_ns) };
            points.push((time as f64 + added, count));
        }
    }
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total: u64 = points.iter().map(|(_, count)| count).sum();
    let percentile = |percent: u64| {
        let mut seen = 0;
        let mut reaching = points.iter().skip_while(|(_, count)| {
            seen += count;
            seen * 100 < total * percent
        });
        reaching.next().map(|&(time, _)| Nanos(time))
    };
    let (p50_ns, p90_ns, p99_ns) = (percentile(50)?, percentile(90)?, percentile(99)?);
    Some(Latency { p50_ns, p90_ns, p99_ns, max_ns: Nanos(max) })
}

#[cfg(test)]
mod tests {
    use ktoll_probe::{Abi, Variant};
    use syscalls::Sysno;

    use super::*;

    const READ: CallKey = CallKey {
        abi: Abi::Native,
        number: libc::SYS_read as u32,
        errno: 0,
        variant: Variant::SMALL,
        kind: None,
    };

    fn reads(times: impl IntoIterator<Item = u64>) -> Account {
        let mut account = Account::default();
        for cpu in times {
            account.add(READ, &Sum::from(&Tally::of_one(cpu, 0, Some(3), false)));
        }
        account
    }

    #[test]
    fn percentiles_are_within_a_bucket_of_the_truth() {
        let latency = calls(&reads((1..=1000).map(|n| n * 100)), &Unseen::Nothing)[0].latency;
        let Latency { p50_ns, p90_ns, p99_ns, max_ns } = latency.unwrap();
        for (found, truth) in [(p50_ns, 50e3), (p90_ns, 90e3), (p99_ns, 99e3)] {
            assert!((0.8..1.25).contains(&(found.0 / truth)), "{found} for {truth}");
        }
        assert_eq!(max_ns, Nanos(100e3));
    }

    #[test]
    fn the_futex_calls_with_one_operation_are_waits_or_wakes() {
        for (call, expected) in [
            (Sysno::futex_wait, variant::WAIT),
            (Sysno::futex_waitv, variant::WAIT),
            (Sysno::futex_wake, variant::WAKE),
            (Sysno::futex_requeue, variant::WAKE),
        ] {
            let key = CallKey { number: call.id() as u32, variant: Variant::NONE, ..READ };
            assert_eq!(usage(&key, &Sum::default()).variant.as_deref(), Some(expected), "{call}");
        }
    }

    #[test]
    fn a_price_is_added_to_each_untimed_call_and_no_price_means_no_time() {
        let account = reads([0, 0, 0, 1000]);
        let priced = &calls(&account, &Unseen::Prices([(READ, Nanos(200.0))].into()))[0];
        assert_eq!((priced.cpu_ns, priced.bytes), (Some(Nanos(1600.0)), Some(12)));
        assert_eq!(priced.variants["small"], priced.whole());
        let unpriced = &calls(&account, &Unseen::Prices(HashMap::new()))[0];
        assert_eq!((unpriced.count, unpriced.cpu_ns, unpriced.latency), (4, None, None));
    }
}
