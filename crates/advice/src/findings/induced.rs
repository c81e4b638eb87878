//! Calls that a program makes only because the tracer slows it.

use super::bill::Bill;
use super::calls::{FUTEXES, POLLS};
use super::selection::{Selection, Tally, count};

const SLEEPS: &[&str] = &["nanosleep"];

/// Go's monitor thread looks at the others after each of its sleeps, and hands the work of one
/// that it finds in a slow call to another. Under ptrace every call is slow, so each look may cost
/// a wake and a wait.
pub fn calls<'a>(bill: &Bill<'a>) -> Selection<'a> {
    let processes = bill.profile.processes.iter().filter(|_| bill.profile.estimated);
    let (mut hand_offs, mut sleeps) = (0.0, 0.0);
    for process in processes.filter(|process| process.language.as_deref() == Some("go")) {
        let all: f64 = process.calls.iter().map(|call| call.count as f64).sum();
        let own_calls = all - count(&process.calls, &[FUTEXES, SLEEPS, POLLS].concat());
        let looks = count(&process.calls, SLEEPS).min(own_calls);
        hand_offs += (2.0 * looks).min(count(&process.calls, FUTEXES));
        sleeps += looks;
    }
    let some = |names, count| bill.select(names, Tally::whole).at_most(count);
    some(FUTEXES, hand_offs).and(some(SLEEPS, sleeps))
}
