//! `pidstat -w` and `sar -w`: what the tables of sysstat's tools share, in any language.

pub(super) mod pidstat;
pub(super) mod sar;

use ktoll_record::{Activity, ActivitySample, Body, Figures, Host, Nanos};

use super::found::{ParseWarnings, push};
use super::line::command_in;
use super::{Found, Line, MAX_SAMPLES, ReadError, number};

const SWITCHES: &str = "cswch/s";
const ID_COLUMNS: [&str; 5] = ["UID", "USER", "PID", "TGID", "TID"];
/// How many lines of other tables may lie between a banner and the table of switches.
const BANNER_LOOK_BACK: usize = 5000;
const DAY_S: u64 = 86_400;

/// The columns of a table, without the time.
#[derive(Clone)]
struct Header<'a> {
    names: Vec<&'a str>,
    /// How many ids come before the first rate.
    ids: usize,
    when: String,
}

struct Row<'a> {
    /// The time as it was printed, or the word for "Average".
    when: String,
    /// The place of its header among the run's.
    header: usize,
    cells: Vec<&'a str>,
}

/// The output of one command.
#[derive(Default)]
struct Run<'a> {
    line: usize,
    host: Host,
    command: Vec<String>,
    headers: Vec<Header<'a>>,
    rows: Vec<Row<'a>>,
    warnings: ParseWarnings,
}

/// The runs of `tool`. Only pidstat's tables have ids.
fn runs<'a>(lines: &'a [Line], tool: &str, has_ids: bool) -> Result<Vec<Run<'a>>, ReadError> {
    let (mut runs, mut last_end, mut is_in_table) = (Vec::<Run>::new(), 0, false);
    for (at, line) in lines.iter().enumerate() {
        if let Some(header) = header(line) {
            is_in_table = (header.ids > 0) == has_ids;
            if !is_in_table {
                continue;
            }
            let above = &lines[last_end..at];
            let host = above.iter().rev().take(BANNER_LOOK_BACK).find_map(banner);
            let command = command_in(above, tool);
            let has_ended = |run: &Run| {
                run.rows.last().is_some_and(Row::is_average) && !is_average(&header.when)
            };
            if host.is_some() || command.is_some() || runs.last().is_none_or(has_ended) {
                let (host, command) = (host.unwrap_or_default(), command.unwrap_or_default());
                push(&mut runs, Run { line: line.number, host, command, ..Run::default() })?;
            }
            runs.last_mut().expect("one was just added").headers.push(header);
            last_end = at;
        } else if let Some(run) = runs.last_mut().filter(|_| is_in_table) {
            let words = line.words();
            if let Some(row) = run.row(line, &words) {
                run.rows.push(row);
                last_end = at;
            } else if words.iter().rev().take(2).all(|word| word.contains(char::is_alphabetic))
                && !words.iter().any(|word| number::decimals(word).is_some())
            {
                // The header of another table ends this one, and a gap in a paste does not.
                is_in_table = false;
            } else if at == last_end + 1 && !line.lead.is_empty() {
                run.warnings.damaged(line, &format!("row of {tool}"));
                last_end = at;
            }
        }
    }
    Ok(runs)
}

/// Reads `Linux 5.15.0 (web1) 03/04/2025 _x86_64_ (8 CPU)`.
fn banner(line: &Line) -> Option<Host> {
    let words = line.text.contains("Linux").then(|| line.words())?;
    let at = words.iter().position(|&word| word == "Linux")?;
    let [kernel, name, rest @ ..] = &words[at + 1..] else { return None };
    let name = name.strip_prefix('(')?.strip_suffix(')')?;
    let mut host = Host::default();
    (host.kernel, host.name) = (Some((*kernel).to_owned()), Some(name.to_owned()));
    host.cpu.arch =
        rest.iter().find_map(|it| Some(it.strip_prefix('_')?.strip_suffix('_')?.into()));
    host.topology.cpus = rest.iter().find_map(|word| word.strip_prefix('(')?.parse().ok());
    Some(host)
}

fn header(line: &Line) -> Option<Header<'_>> {
    let words = line.text.contains(SWITCHES).then(|| line.words())?;
    let is_first = |word: &&str| ID_COLUMNS.contains(word) || matches!(*word, "proc/s" | SWITCHES);
    let start = words.iter().position(is_first)?;
    let (when, names) = (when(line, &words[..start]), words[start..].to_vec());
    let ids = names.iter().take_while(|name| ID_COLUMNS.contains(name)).count();
    // A sentence may name the column too.
    let is_one = match ids {
        0 => matches!(names[..], ["proc/s", SWITCHES] | [SWITCHES]) && !when.is_empty(),
        _ => {
            names.windows(2).any(|two| two == [SWITCHES, "nvcswch/s"])
                && names.ends_with(&["Command"])
        }
    };
    is_one.then_some(Header { names, ids, when })
}

/// A line's first column, which cleaning takes off if it looks like a log's prefix.
fn when(line: &Line, before: &[&str]) -> String {
    let is_time = |word: &str| word.bytes().filter(u8::is_ascii_digit).count() >= 6;
    match *before {
        [.., time, half] if is_time(time) && half.chars().all(char::is_alphabetic) => {
            format!("{time} {half}")
        }
        [.., last] if is_time(last) || last.ends_with(':') || line.lead.is_empty() => last.into(),
        _ => line.lead.to_string(),
    }
}

fn is_average(when: &str) -> bool {
    when.ends_with(':') && !when.contains(|it: char| it.is_ascii_digit())
}

/// The seconds in a time of day or, with `-H`, since 1970.
fn seconds(when: &str) -> Option<u64> {
    let parts = when.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
    match parts.map(number::whole).collect::<Option<Vec<_>>>()?[..] {
        [since_1970] => Some(since_1970 % DAY_S),
        [hours @ 0..=24, minutes @ 0..60, seconds @ 0..=60] => {
            let hours = match when.split(' ').next_back() {
                Some("AM") => hours % 12,
                Some("PM") => hours % 12 + 12,
                _ => hours,
            };
            Some((hours * 3600 + minutes * 60 + seconds) % DAY_S)
        }
        _ => None,
    }
}

/// The seconds from one printed time to a later one, which may be after midnight.
fn between(earlier: &str, later: &str) -> Option<f64> {
    Some(((seconds(later)? + DAY_S - seconds(earlier)?) % DAY_S) as f64).filter(|&it| it > 0.0)
}

impl Row<'_> {
    fn is_average(&self) -> bool {
        is_average(&self.when)
    }
}

/// What a machine did in one interval.
#[derive(Default)]
struct Interval {
    seconds: Option<f64>,
    switches: f64,
    forks: Option<f64>,
}

impl<'a> Run<'a> {
    fn row(&self, line: &Line, words: &[&'a str]) -> Option<Row<'a>> {
        let (place, header) = self.headers.iter().enumerate().next_back()?;
        let fits = |start: &usize| {
            let cells = &words[*start..];
            let is_rate = |(name, cell): (&&str, &&str)| {
                !name.ends_with("/s")
                    || number::plain(cell.trim_end_matches(['k', 'M', 'G', 'B'])).is_some()
            };
            // Only the command, which is last, may have spaces.
            let is_whole = cells.len() == header.names.len()
                || header.ids > 0 && cells.len() > header.names.len();
            is_whole && header.names.iter().zip(cells).all(is_rate)
        };
        let first_rate = words.iter().position(|word| number::decimals(word).is_some());
        let starts = first_rate.and_then(|at| at.checked_sub(header.ids)).into_iter();
        let start = starts.chain((!line.lead.is_empty()).then_some(0)).find(fits)?;
        Some(Row { when: when(line, &words[..start]), header: place, cells: words[start..].into() })
    }

    fn cell(&self, row: &Row<'a>, name: &str) -> Option<&'a str> {
        row.cells.get(self.headers[row.header].names.iter().position(|&it| it == name)?).copied()
    }

    fn rate(&self, row: &Row<'a>, name: &str) -> Option<f64> {
        number::plain(self.cell(row, name)?)
    }

    fn figures(&self, intervals: &[Interval]) -> Figures {
        let sum = |of: fn(&Interval) -> Option<f64>| intervals.iter().map(of).sum::<Option<f64>>();
        let mean = |of| Some(sum(of)? / intervals.len() as f64).filter(|it| it.is_finite());
        Figures {
            duration_ns: sum(|it| it.seconds).filter(|&it| it > 0.0).map(|it| Nanos(it * 1e9)),
            cpus: self.host.topology.cpus.filter(|&cpus| cpus > 0).map(|cpus| cpus as f64),
            context_switches_per_s: mean(|it| Some(it.switches)),
            forks_per_s: mean(|it| it.forks),
            ..Figures::default()
        }
    }

    fn activity(&self, tool: &str, intervals: &[Interval]) -> Activity {
        let samples = intervals.chunks(intervals.len().div_ceil(MAX_SAMPLES).max(1));
        let samples =
            samples.map(|some| ActivitySample { time: None, figures: self.figures(some) });
        let (summary, samples) = (self.figures(intervals), samples.collect());
        Activity { source: tool.to_owned(), summary, samples, ..Activity::default() }
    }

    fn finish(self, tool: &'static str, activity: Activity) -> Found {
        let body = Body::Activity(activity.into());
        let mut found = Found::imported(tool, self.line, body, self.warnings);
        (found.record.host, found.record.command) = (self.host, self.command);
        found
    }
}
