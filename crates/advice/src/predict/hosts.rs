//! The two hosts, and the rule that carries a cost from one to the other.

use ktoll_record::{CaseId, Cost, CostKind, Host, Nanos, PricedBy, Prices};

use crate::pricing;

/// These run a kernel of their own, so Linux's work on a call says little about theirs.
const OTHER_KERNELS: [&str; 2] = ["gvisor", "wsl1"];
/// A rerun of a price lands within about this share of it.
pub const RERUN: f64 = 0.25;
/// A program's crossing runs with colder caches than a loop's. Under a seccomp filter, twelve programs
/// paid from 1.0 to 1.26 times the difference in the null call, with this median.
const CROSSING_IN_PLACE: f64 = 1.08;
/// With no price of its own, Linux's work is allowed to grow as the crossing did, up to this.
const MAX_UNPRICED_GROWTH: f64 = 8.0;

pub struct Hosts<'a> {
    pub here: &'a Host,
    pub there: &'a Host,
    /// The prices there.
    pub prices: &'a Prices,
    pub null_here: Nanos,
    pub null_there: Nanos,
}

impl<'a> Hosts<'a> {
    /// `None` if `prices` has none for a system call.
    pub fn new(
        here: &'a Host,
        null_here: Nanos,
        there: &'a Host,
        prices: &'a Prices,
    ) -> Option<Self> {
        Some(Self { here, there, prices, null_here, null_there: pricing::null_call(prices)? })
    }

    /// How much more one crossing costs there.
    pub fn added_crossing(&self) -> Nanos {
        (self.null_there - self.null_here) * CROSSING_IN_PLACE
    }

    /// Whether one of them is not Linux, and the other is not the same.
    pub fn kernels_differ(&self) -> bool {
        let kernel =
            |host: &'a Host| host.emulator.as_deref().filter(|it| OTHER_KERNELS.contains(it));
        kernel(self.here) != kernel(self.there)
    }

    /// Whether the kernels differ, and the other host's is the dearer.
    pub fn enters_sandbox(&self) -> bool {
        self.kernels_differ() && self.null_there >= self.null_here
    }

    pub fn adds_page_table_isolation(&self) -> bool {
        self.there.page_table_isolation == Some(true)
            && self.here.page_table_isolation == Some(false)
    }

    /// The CPUs that the price list's run could use, by affinity and quota.
    pub fn cpus_there(&self) -> Option<f64> {
        let topology = &self.there.topology;
        let allowed = topology.allowed_cpus.as_ref().map(Vec::len).or(topology.cpus);
        let quota = self.there.cgroup_cpu_limit.as_ref().and_then(|limit| limit.cpus);
        let limits = allowed.map(|cpus| cpus as f64).into_iter().chain(quota);
        limits.filter(|&cpus| cpus > 0.0).reduce(f64::min)
    }

    pub fn price(&self, case: CaseId) -> Option<Nanos> {
        self.prices.find(case, &[])?.ns.filter(|ns| ns.0 > 0.0)
    }

    /// Where a rerun of the null call would land there. Each call's time moves with it.
    fn null_range(&self) -> Option<(Nanos, Nanos)> {
        let price = self.prices.null_call()?;
        price.low_ns.zip(price.high_ns)
    }

    /// The cost whose time there is estimated at `there`, with a range that fits its source.
    pub fn cost(
        &self,
        (kind, name, count): (CostKind, &str, u64),
        here: Nanos,
        there: Nanos,
        priced_by: PricedBy,
    ) -> Cost {
        let there = Nanos(there.0.max(0.0));
        let change = Nanos((there - here).0.abs());
        // A loop with warm caches is the best case, so a program more often pays above it.
        let (below, above) = match (self.kernels_differ(), &priced_by) {
            (false, _) => (change * RERUN, change * 0.5),
            (true, PricedBy::Case) => (there * 0.35, there * 0.6),
            (true, PricedBy::SimilarCase) => (there * 0.35, there * 1.0),
            (true, _) => (there * 0.35, there * 2.0),
        };
        let (below, above) = match (&kind, self.null_range()) {
            (CostKind::Call | CostKind::Start, Some((low, high))) => (
                larger(below, (self.null_there - low) * count as f64),
                larger(above, (high - self.null_there) * count as f64),
            ),
            _ => (below, above),
        };
        let growth = self.null_there / self.null_here;
        let (below, above) = match priced_by {
            PricedBy::StandIn => (
                below + there * (1.0 - growth).max(RERUN / 2.0),
                above + here * (growth - 1.0).clamp(RERUN, MAX_UNPRICED_GROWTH),
            ),
            // The way down from a dear host is no surer than the way up.
            _ if there < here => (above, below),
            _ => (below, above),
        };
        Cost {
            kind,
            name: name.to_owned(),
            count,
            here_ns: here,
            there_ns: there,
            low_ns: Nanos((there - below).0.max(0.0)),
            high_ns: there + above,
            priced_by,
        }
    }
}

pub fn larger(a: Nanos, b: Nanos) -> Nanos {
    Nanos(a.0.max(b.0))
}
