//! Runs of reads or writes that one vectored call could carry.

use ktoll_record::{Call, FileKind};

use super::bill::{Bill, MANY};
use super::calls::OPENS;
use super::selection::{Selection, Tally, count, heaviest, known};
use super::transfers::{Direction, is_conversation, presumed_kind, uses};
use super::waste::Waste;

/// From this size on, a call's time goes on its bytes.
const LARGE_BYTES: f64 = 16_384.0;
/// A file that takes fewer calls than this leaves nothing to batch.
const CALLS_A_FILE: f64 = 8.0;

pub fn find<'a>(bill: &Bill<'a>) -> Option<Waste<'a>> {
    let [reads, writes] = [Direction::Read, Direction::Write].map(|way| in_runs(bill, way));
    let process = reads.process.filter(|_| reads.total().count > writes.total().count);
    let calls = Selection { process: process.or(writes.process), ..reads.and(writes) };
    let calls = calls.at_least(MANY)?;
    let total = calls.total();
    // A batch is sure to save only the crossings. Merging neighbours saves nearly everything.
    let crossings_ns = (total.count * known(bill.profile.rates.null_call_ns)).min(total.cpu_ns);
    let top = heaviest(&calls.parts, |part| part.1.count)?.0;
    Some(Waste {
        evidence: format!("{} in runs that could each be one batch", calls.describe()),
        fix: match kind(bill, top) {
            FileKind::Udp | FileKind::Socket => {
                "Move many messages a call with sendmmsg or recvmmsg."
            }
            FileKind::Tcp | FileKind::Pipe => {
                "Use a larger buffer, or join the pieces with writev or readv."
            }
            _ => {
                "Merge neighbouring pieces into one larger call, or one preadv or pwritev. \
                  io_uring helps only where the calls wait for a device. The ktoll-batch library \
                  picks between them: see crates/batch/examples, or crates/batch-c/examples for C."
            }
        },
        kept_ns: total.cpu_ns - crossings_ns,
        upside_ns: total.cpu_ns - crossings_ns + total.wait_ns,
        calls,
        ..Waste::default()
    })
}

fn in_runs<'a>(bill: &Bill<'a>, direction: Direction) -> Selection<'a> {
    let part = |call: &Call| Tally::whole(call).at_most(call.in_runs.unwrap_or(0) as f64);
    let selection = bill.select(direction.calls(), part);
    let process = selection.process;
    selection.map(|call, part| {
        let is_free = match kind(bill, call) {
            FileKind::Regular => part.count >= CALLS_A_FILE * count(bill.scope(process).0, OPENS),
            FileKind::Other => false,
            _ => !is_conversation(bill, process, direction, part),
        };
        let is_usual = part.count >= call.count as f64 / 2.0;
        if is_free && is_usual && part.mean_bytes() < LARGE_BYTES { part } else { Tally::default() }
    })
}

/// The kind of file that took most of the calls.
fn kind(bill: &Bill, call: &Call) -> FileKind {
    heaviest(uses(bill, call), |it| it.1.count as f64).map_or(presumed_kind(call), |it| it.0.kind)
}
