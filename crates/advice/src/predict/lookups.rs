//! The first look-up of each path and the first read of each file, which a sandbox has to ask the host about.

use ktoll_record::syscall::{self, Family};
use ktoll_record::{Call, CaseId, File, FileKind, Nanos, Profile, variant};

use super::hosts::Hosts;
use crate::bill::calls::uses;
use crate::bill::split::less;

/// gVisor remembers this many paths. A program that goes round more finds none of them there.
const REMEMBERED: f64 = 1000.0;
/// The mean size of a `linux_dirent64`, with a name of a dozen letters.
const BYTES_PER_NAME: f64 = 36.0;
/// What the C library asks `getdents` for.
const BUFFER_BYTES: f64 = 32768.0;
/// A sandbox answers for these by itself.
const VIRTUAL: [&str; 3] = ["/proc/", "/sys/", "/dev/"];

#[derive(Clone, Copy, Default)]
struct Lookups {
    opens: f64,
    /// Also the opens that found nothing.
    stats: f64,
    /// Those of regular files.
    reads: f64,
}

pub struct FirstLookups {
    all: Lookups,
    first: Lookups,
    /// The share of the listed names that came from the first listing of their folder.
    first_listings: f64,
}

impl FirstLookups {
    pub fn of(profile: &Profile) -> Self {
        let is_real = |file: &&File| !VIRTUAL.iter().any(|root| file.name.starts_with(root));
        let (others, named): (Vec<_>, Vec<_>) =
            profile.files.iter().filter(is_real).partition(|file| file.kind == FileKind::Many);
        let named = Vec::from_iter(named.iter().map(|file| count(&file.calls)));
        let mut first = Lookups::default();
        for file in &named {
            // An open after a stat does both jobs of a first open.
            *(if file.opens > 0.0 { &mut first.opens } else { &mut first.stats }) +=
                (file.opens + file.stats).min(1.0);
        }
        // The files that were too many to list were each used no more than the listed ones.
        let repeats = named.iter().map(|it| it.opens.max(it.stats)).filter(|&it| it > 0.0);
        let repeats = repeats.reduce(f64::min).unwrap_or(1.0);
        for Lookups { opens, stats, .. } in others.iter().map(|file| count(&file.calls)) {
            let share = if opens.max(stats) / repeats > REMEMBERED { 1.0 } else { 1.0 / repeats };
            first.opens += opens * share;
            first.stats += (stats - opens).max(0.0) * share;
        }
        let all = count(&profile.calls);
        first.reads = first.opens.min(all.reads);
        Self { all, first, first_listings: first_listings(profile) }
    }

    /// The cases that price them.
    pub fn cases(profile: &Profile) -> Vec<CaseId> {
        let Lookups { opens, stats, reads } = Self::of(profile).first;
        let lists = profile.calls.iter().any(|call| names(call) > 0.0);
        let needs: [(bool, &[CaseId]); 4] = [
            (stats > 0.0, &[CaseId::LookupStat, CaseId::CallStat]),
            (opens > 0.0, &[CaseId::LookupOpen, CaseId::CallOpen, CaseId::CallClose]),
            (reads > 0.0, &[CaseId::LookupRead]),
            (lists, &[CaseId::LookupList, CaseId::LookupOpen]),
        ];
        needs.iter().filter(|(is_needed, _)| *is_needed).flat_map(|it| it.1).copied().collect()
    }

    /// The time of a call with its share of first look-ups, if it takes `warm` without them. `None`
    /// if it has some, and they have no price.
    pub fn time(&self, call: &Call, warm: Nanos, hosts: &Hosts) -> Option<Nanos> {
        // Linux has them cached on both hosts, as far as anyone can tell.
        if !hosts.kernels_differ() {
            return Some(warm);
        }
        if names(call) > 0.0 {
            // The case includes each folder's open, and a listing takes two calls.
            let opens = hosts.price(CaseId::LookupOpen)? * (call.count as f64 / 2.0);
            let all = hosts.price(CaseId::LookupList)? * names(call) - opens;
            return Some(warm + less(all, warm) * self.first_listings);
        }
        let own = count(std::slice::from_ref(call));
        let extra = |pick: fn(&Lookups) -> f64, first, again: &[CaseId]| {
            let count = pick(&own) * (pick(&self.first) / pick(&self.all)).min(1.0);
            if pick(&own) == 0.0 || count == 0.0 {
                return Some(Nanos(0.0));
            }
            let again = again.iter().map(|&case| hosts.price(case).unwrap_or(hosts.null_there));
            Some(less(hosts.price(first)?, again.sum::<Nanos>()) * count)
        };
        let opens =
            extra(|it| it.opens, CaseId::LookupOpen, &[CaseId::CallOpen, CaseId::CallClose]);
        let stats = extra(|it| it.stats, CaseId::LookupStat, &[CaseId::CallStat]);
        let reads =
            extra(|it| it.reads, CaseId::LookupRead, &[CaseId::LookupOpen, CaseId::SyscallGetuid]);
        Some(warm + opens? + stats? + reads?)
    }
}

fn first_listings(profile: &Profile) -> f64 {
    let named = profile.files.iter().filter(|file| file.kind != FileKind::Many);
    let again = named.flat_map(|file| &file.calls).map(|call| {
        // A listing ends with a call that finds nothing, and a long one fills the buffer many times.
        let listings = (call.count as f64 - names(call) * BYTES_PER_NAME / BUFFER_BYTES) / 2.0;
        names(call) * (1.0 - 1.0 / listings.max(1.0))
    });
    let all: f64 = profile.calls.iter().map(names).sum();
    (1.0 - again.sum::<f64>() / all.max(1.0)).max(0.0)
}

fn names(call: &Call) -> f64 {
    let bytes = call.bytes.filter(|_| syscall::family(&call.name) == Some(Family::Getdents));
    bytes.unwrap_or(0) as f64 / BYTES_PER_NAME
}

fn count(calls: &[Call]) -> Lookups {
    let mut lookups = Lookups::default();
    for (name, usage) in uses(calls) {
        let is_path = matches!(usage.kind, None | Some(FileKind::Path | FileKind::Many));
        match syscall::family(name) {
            _ if usage.variant.as_deref() == Some(variant::CREATE) => {}
            Some(Family::Open) if usage.errno.is_none() => lookups.opens += usage.count as f64,
            Some(Family::Open) => lookups.stats += usage.count as f64,
            Some(Family::Read | Family::Splice) if usage.kind == Some(FileKind::Regular) => {
                lookups.reads += usage.count as f64;
            }
            Some(family) if is_path && Family::STATS.contains(&family) => {
                lookups.stats += usage.count as f64;
            }
            _ => {}
        }
    }
    lookups
}
