//! Why threads waited: the four parts of waiting, stalls, wake-ups and quotas.
//!
//! `docs/internals/waiting.md` gives the method.

mod candidates;
mod file_names;
mod judge;
mod listing;
mod parties;
mod quota;
mod sleepers;

use ktoll_probe::WaitTotals;
use ktoll_record::{DelayBucket, Latency, Nanos, Profile, RunQueue, Stall, WaitingParts};
use ktoll_stacks::Symbols;

pub use self::candidates::Candidate;
use self::candidates::Candidates;
use self::file_names::FileNames;
pub use self::parties::{by_name as occupants_by_name, party};
use self::quota::Quotas;
pub use self::sleepers::sleeper;

/// Delays under 2 to this power, in nanoseconds, share the first bucket.
const SHORTEST_DELAY_LOG2: usize = 10;

/// What a tracer learns about waiting, in bounded memory.
#[derive(Default)]
pub struct Waits {
    pub stalls: Candidates,
    pub file_names: FileNames,
    pub quotas: Quotas,
    pub sums: Sums,
}

/// Sums over all waits.
pub enum Sums {
    /// The probes timed each wait.
    Measured(Box<WaitTotals>),
    /// ptrace sees only long intervals between stops, and how `schedstat` changed over them.
    Estimated { blocked: Nanos, queued: Option<Nanos> },
}

impl Default for Sums {
    fn default() -> Self {
        Self::Estimated { blocked: Nanos(0.0), queued: None }
    }
}

impl Waits {
    /// Fills in all that a profile says about waiting. It must have its `waiting_ns` already.
    pub fn add_to(self, profile: &mut Profile, symbols: &mut Symbols) {
        let quota = self.quotas.finish();
        let origin_ns = if let Sums::Measured(totals) = &self.sums { totals.origin_ns } else { 0 };
        let judged = self.stalls.judge(&self.file_names, symbols);
        profile.stall_count = Some(judged.count);
        profile.stalls = listing::list(judged.stalls, origin_ns, quota.as_ref(), symbols);
        let mut waiting = profile.split.waiting_ns.unwrap_or_default();
        let estimated = matches!(self.sums, Sums::Estimated { .. });
        let (blocked, runnable, throttled, run_queue) = match self.sums {
            Sums::Measured(totals) => {
                let WaitTotals { timeline, blocked, delays, max_delay, pairs, .. } = *totals;
                let [runnable, throttled] = [&timeline.runnable_ns, &timeline.throttled_ns]
                    .map(|series| Some(series.iter().copied().sum()));
                // A quota that counted none of the throttling was found too late, or is another's.
                let quota =
                    quota.filter(|it| it.throttled_periods > 0 || throttled < Some(Stall::MIN_NS));
                let occupants = parties::occupants(&pairs);
                profile.wakeups = parties::wakeups(&pairs);
                profile.timeline = Some(timeline);
                let queue = RunQueue { occupants, quota, ..distribution(&delays, max_delay) };
                (blocked, runnable, throttled, Some(queue))
            }
            Sums::Estimated { blocked, queued } => {
                // The calls' waits leave the queue out.
                waiting += queued.unwrap_or_default();
                let by_cgroup = quota.as_ref().map_or(0.0, |quota| quota.throttled_ns.0);
                let throttled = queued.map(|queued| Nanos(queued.0.min(by_cgroup)));
                let runnable = queued.zip(throttled).map(|(all, throttled)| all - throttled);
                let queue = quota.map(|it| RunQueue { quota: Some(it), ..RunQueue::default() });
                (blocked, runnable, throttled, queue)
            }
        };
        profile.run_queue = run_queue;
        profile.split.waiting_ns = Some(waiting);
        let mut left = waiting;
        let [throttled_ns, runnable_ns, blocked_ns] =
            [throttled, runnable, Some(blocked + judged.more_blocked)].map(|part| {
                let part = Nanos(part?.0.min(left.0).max(0.0));
                left = left - part;
                Some(part)
            });
        let idle_ns = Some(left);
        profile.split.waiting_parts =
            Some(WaitingParts { idle_ns, blocked_ns, runnable_ns, throttled_ns, estimated });
    }
}

/// `delays` counts the delays by their highest bit.
fn distribution(delays: &[u64], max: Nanos) -> RunQueue {
    let floor = |bit: usize| Nanos((1u64 << bit) as f64);
    let counted = delays.iter().copied().enumerate().filter(|&(_, count)| count > 0);
    // The first count is of the waits that the kernel gave no length.
    let middle = |bit| match bit {
        0 => Nanos(0.0),
        _ => Nanos((floor(bit).0 * std::f64::consts::SQRT_2).min(max.0)),
    };
    let points = Vec::from_iter(counted.clone().map(|(bit, count)| (middle(bit), count)));
    let mut buckets: Vec<DelayBucket> = Vec::new();
    for (bit, count) in counted {
        let min_ns = floor(bit.max(SHORTEST_DELAY_LOG2 - 1));
        match buckets.last_mut().filter(|last| last.min_ns == min_ns) {
            Some(last) => last.count += count,
            None => buckets.push(DelayBucket { min_ns, count }),
        }
    }
    RunQueue {
        count: Some(delays.iter().sum()),
        delay: Latency::of(points, max),
        delays: buckets,
        ..RunQueue::default()
    }
}
