//! What either tracer hands back.

use std::process::ExitStatus;

use ktoll_probe::FaultRow;
use ktoll_record::{Nanos, Notes, RingOperation};
use ktoll_stacks::KernelSymbols;

use crate::ledger::Ledger;

pub struct Traced {
    pub ledger: Ledger,
    /// The command's or the attached process's id.
    pub pid: Option<u32>,
    /// By the clock, from the command's `execve` or from attaching.
    pub elapsed: Nanos,
    pub times: Times,
    /// What the tracer added to each call.
    pub tracer_call: Option<Nanos>,
    pub lost: u64,
    pub status: Option<ExitStatus>,
    /// Why figures are missing or partial, and what would supply them.
    pub notes: Notes,
}

/// What the times in a ledger mean.
pub enum Times {
    /// Tallies are the calls' own times.
    Measured {
        /// The probes' cost for each call that a thread's CPU time still includes.
        per_call: UntimedCost,
        /// The rest of their cost, which it does not.
        taken_out: Nanos,
        kernel: KernelWork,
        /// All threads' time off the CPU, in calls or not.
        waiting: Nanos,
    },
    /// Tallies hold only what stood out from the tracer's own delay, so each call's price is still
    /// to be added. A thread's CPU time is its time outside calls alone.
    Estimated {
        /// The part of `elapsed` that was the program's and not the tracer's, less those prices.
        untraced: Nanos,
        /// The time in calls that had not returned at the end, and so are in no tally.
        still_waiting: Nanos,
    },
}

/// What the probes add to a call, beyond the part that they time themselves.
#[derive(Clone, Copy)]
pub struct UntimedCost {
    /// As calibrated, in a loop with warm caches.
    pub fixed: Nanos,
    /// An estimate of the cache misses in a real program, the probes' own and those that they cause.
    pub indirect: Nanos,
}

impl UntimedCost {
    /// Its part of the `user` time around so many calls. The estimate takes at most half of what the
    /// fixed cost leaves, since the program has some code of its own.
    pub fn within(self, user: Nanos, calls: u64) -> Nanos {
        let user = user.0.max(0.0);
        let fixed = (self.fixed.0 * calls as f64).min(user);
        Nanos(fixed + (self.indirect.0 * calls as f64).min((user - fixed) / 2.0))
    }
}

/// What the eBPF tracer saw beside calls.
#[derive(Default)]
pub struct KernelWork {
    pub faults: Vec<FaultRow>,
    pub ring_operations: Vec<RingOperation>,
    /// Names for the ledger's kernel stacks.
    pub symbols: KernelSymbols,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimated_cost_of_the_probes_never_takes_all_of_user_code() {
        let cost = UntimedCost { fixed: Nanos(200.0), indirect: Nanos(50.0) };
        let taken = [-5.0, 1500.0, 2400.0, 9000.0].map(|user| cost.within(Nanos(user), 10).0);
        assert_eq!(taken, [0.0, 1500.0, 2200.0, 2500.0]);
    }
}
