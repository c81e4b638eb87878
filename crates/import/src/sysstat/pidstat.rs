//! `pidstat -w`, also by thread and among pidstat's other tables.

use std::collections::{BTreeMap, BTreeSet};

use ktoll_record::{NoteKind, ProcessActivity};

use super::{Header, Interval, Row, Run, SWITCHES, between, is_average};
use crate::{Found, Line, ReadError, number};

const TOOL: &str = "pidstat";
/// The processes that a record lists. Its rate has the switches of all.
const MAX_PROCESSES: usize = 100;
const LISTED: &str = "The rate is the sum over the tasks that pidstat listed.";
const MAIN_THREADS: &str = "Without -t, pidstat counts only the switches of each process's main \
    thread, so the rate may be far too low. `pidstat -wt` counts every thread.";

pub(crate) fn read(lines: &[Line]) -> Result<Vec<Found>, ReadError> {
    super::runs(lines, TOOL, true)?.into_iter().map(record).collect()
}

fn record(run: Run) -> Result<Found, ReadError> {
    let Some(first) = run.rows.first() else {
        return Err(run.warnings.into_error(run.line, "pidstat's table has no rows"));
    };
    // The averages repeat the intervals, and count only where those are missing.
    let rows = Vec::from_iter(run.rows.iter().filter(|row| row.is_average() == first.is_average()));
    let header = &run.headers[first.header];
    if !first.is_average() && !first.when.is_empty() && rows.iter().all(|it| it.when == header.when)
    {
        let problem = "pidstat's rates are averages since the machine started; give it an \
                       interval, as in `pidstat -wt 1 10`";
        return Err(ReadError::at(run.line, problem));
    }
    let (mut sums, mut intervals) = (BTreeMap::<u32, ProcessActivity>::new(), Vec::new());
    let (mut start, mut place) = (&*header.when, first.header);
    for rows in rows.chunk_by(|a, b| a.when == b.when && a.header == b.header) {
        let processes = processes(&run, rows);
        let switches = processes.iter().map(ProcessActivity::switches_per_s).sum();
        // After a quiet interval, only the header says when this one began.
        if std::mem::replace(&mut place, rows[0].header) + 1 < place {
            start = &run.headers[place].when;
        }
        let seconds = between(std::mem::replace(&mut start, &rows[0].when), &rows[0].when);
        intervals.push((place, Interval { seconds, switches, forks: None }));
        for process in processes {
            let sum = sums.entry(process.pid).or_default();
            *sum = ProcessActivity {
                voluntary_per_s: sum.voluntary_per_s + process.voluntary_per_s,
                involuntary_per_s: sum.involuntary_per_s + process.involuntary_per_s,
                ..process
            };
        }
    }
    // An interval in which no task switched has a header and no rows.
    let listed = BTreeSet::from_iter(rows.iter().map(|row| row.header));
    let is_quiet = |(place, it): &(usize, &Header)| {
        !first.is_average() && !is_average(&it.when) && !listed.contains(place)
    };
    let quiet = run.headers.iter().enumerate().filter(is_quiet);
    intervals.extend(quiet.map(|(place, _)| (place, Interval::default())));
    intervals.sort_by_key(|(place, _)| *place);
    let mut intervals = Vec::from_iter(intervals.into_iter().map(|(_, interval)| interval));
    // With `-h` no line has the time at which the first interval began. All are of one length.
    let usual = intervals.iter().filter_map(|it| it.seconds).reduce(f64::min);
    intervals.iter_mut().for_each(|it| it.seconds = it.seconds.or(usual));
    let mut activity = run.activity(TOOL, &intervals);
    activity.processes.extend(sums.into_values().map(|sum| ProcessActivity {
        voluntary_per_s: sum.voluntary_per_s / intervals.len() as f64,
        involuntary_per_s: sum.involuntary_per_s / intervals.len() as f64,
        ..sum
    }));
    activity.processes.sort_by(|a, b| b.switches_per_s().total_cmp(&a.switches_per_s()));
    activity.processes.truncate(MAX_PROCESSES);
    activity.notes.push(NoteKind::Import.note(LISTED));
    if !header.names.contains(&"TID") {
        activity.notes.push(NoteKind::TracerLimit.note(MAIN_THREADS));
    }
    Ok(run.finish(TOOL, activity))
}

/// The processes of one interval. With `-t`, a process's row is followed by those of its threads,
/// and their sum replaces it.
fn processes<'a>(run: &Run<'a>, rows: &[&Row<'a>]) -> Vec<ProcessActivity> {
    let mut processes = Vec::<(ProcessActivity, bool)>::new();
    for row in rows {
        let id =
            |name| u32::try_from(number::whole(run.cell(row, name)?)?).ok().filter(|&id| id > 0);
        let rate = |name| run.rate(row, name).unwrap_or(0.0);
        let (voluntary_per_s, involuntary_per_s) = (rate(SWITCHES), rate("nvcswch/s"));
        match (id("PID").or(id("TGID")), processes.last_mut()) {
            (None, Some((process, has_threads))) => {
                if !std::mem::replace(has_threads, true) {
                    (process.voluntary_per_s, process.involuntary_per_s) = (0.0, 0.0);
                }
                process.voluntary_per_s += voluntary_per_s;
                process.involuntary_per_s += involuntary_per_s;
            }
            (pid, _) => {
                let name = row.cells[run.headers[row.header].names.len() - 1..].join(" ");
                let process = ProcessActivity {
                    pid: pid.or(id("TID")).unwrap_or(0),
                    name: name.trim_start_matches("|__").to_owned(),
                    voluntary_per_s,
                    involuntary_per_s,
                    ..ProcessActivity::default()
                };
                processes.push((process, pid.is_none()));
            }
        }
    }
    processes.into_iter().map(|(process, _)| process).collect()
}
