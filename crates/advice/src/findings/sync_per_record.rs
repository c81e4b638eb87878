//! Waiting for the disk after every small change.

use ktoll_record::{File, FileKind, text};

use super::bill::Bill;
use super::calls::{OPENS, READS, STATS, WRITES};
use super::selection::{Tally, count, tally};
use super::waste::Waste;

const SYNCS: &[&str] = &["fsync", "fdatasync", "msync", "sync_file_range", "sync_file_range2"];

/// The rest of a commit, besides opening, reading and writing.
#[rustfmt::skip]
const JOURNAL: &[&str] = &[
    "close", "unlink", "unlinkat", "rename", "renameat", "renameat2", "ftruncate", "ftruncate64",
    "fcntl", "fcntl64", "flock", "fstat", "fstat64", "fchown", "fchown32", "lseek", "_llseek",
];

const FEWEST_SYNCS: f64 = 20.0;
/// One commit remains, and a journal's takes up to this many syncs.
const KEPT_SYNCS: f64 = 4.0;
/// With more than this written for each sync, the disk is busy with the data itself.
const RECORD_BYTES: f64 = 128.0 * 1024.0;
/// A call that is made more often than this for each sync has other work to do.
const CALLS_A_SYNC: f64 = 8.0;

pub fn find<'a>(bill: &Bill<'a>) -> Option<Waste<'a>> {
    let calls = bill.select(SYNCS, Tally::whole).at_least(FEWEST_SYNCS)?;
    let syncs = calls.total();
    let own = bill.scope(calls.process).0;
    let own_syncs = count(own, SYNCS).max(1.0);
    let bytes_a_sync = tally(own, WRITES, Tally::whole).bytes / own_syncs;
    if bytes_a_sync > RECORD_BYTES {
        return None;
    }

    // Separate files must each still be opened and written, but a journal goes with its syncs.
    let is_synced = |file: &&File| count(&file.calls, SYNCS) > 0.0;
    let synced: Vec<&File> = bill.profile.files.iter().filter(is_synced).collect();
    let is_journal = synced.len() as f64 * KEPT_SYNCS <= syncs.count
        && synced.iter().all(|file| file.kind != FileKind::Many);
    let names = [JOURNAL, OPENS, STATS, READS, WRITES].concat();
    let mut companions = bill.select(&names, |call| {
        let part = tally(own, &[&call.name], Tally::whole);
        if is_journal && part.count <= CALLS_A_SYNC * own_syncs { part } else { Tally::default() }
    });
    // Only transfers and waits on files are a commit's: a server also waits for requests.
    companions = companions.map(|call, part| {
        let is_transfer = [READS, WRITES].concat().contains(&call.name.as_str());
        if !is_transfer {
            return part;
        }
        let on_files = synced.iter().map(|file| tally(&file.calls, &[&call.name], Tally::whole));
        on_files.sum::<Tally>().combine(part, f64::min)
    });

    let all: Tally = [syncs, companions.total()].into_iter().sum();
    let kept_share = KEPT_SYNCS / syncs.count;
    let mut evidence = calls.describe();
    if bytes_a_sync >= 1.0 {
        evidence += &format!(", one for each {} written", text::bytes(bytes_a_sync as u64));
    }
    let is_sqlite = calls.process.is_some_and(|process| process.name.starts_with("sqlite"))
        || synced.iter().any(|file| file.name.ends_with("-journal"));
    Some(Waste {
        evidence: evidence + bill.doubt(", which may be one a record (the profile has no sizes)"),
        fix: if is_sqlite {
            "Put many statements in one transaction, between BEGIN and COMMIT."
        } else {
            "Sync once for a group of records, as one transaction or a group commit does. \
             Acknowledge the records only after that sync."
        },
        kept_ns: all.cpu_ns * kept_share,
        waiting_ns: all.wait_ns * (1.0 - kept_share),
        unsure: bill.counts_only,
        calls,
        companions,
        ..Waste::default()
    })
}
