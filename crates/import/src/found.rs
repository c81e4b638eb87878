//! A record that was found in an input, and what its reader has to say about it.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use ktoll_record::{
    Body, Host, Nanos, Params, Price, Prices, Record, Source, Status, Warning, WarningKind,
};

use super::{Line, MAX_RECORDS, MAX_ROWS, ReadError};

/// A damaged file would otherwise bury its figures under one warning a line.
const MAX_WARNINGS: usize = 10;
const PASTE_AGAIN: &str = "copy the whole output again, as the tool printed it";

pub(super) struct Found {
    pub line: usize,
    /// `None` for a record that ktoll wrote.
    tool: Option<&'static str>,
    pub record: Record,
    pub warnings: ParseWarnings,
}

impl Found {
    pub fn saved(line: usize, record: Record) -> Self {
        Self { line, tool: None, record, warnings: ParseWarnings::default() }
    }

    /// Another tool's output as a record. The reader adds any time and host facts that it finds.
    pub fn imported(tool: &'static str, line: usize, body: Body, warnings: ParseWarnings) -> Self {
        let record = Record::new(Host::default(), UNIX_EPOCH, Vec::new(), body);
        Self { line, tool: Some(tool), record: Record { time: None, ..record }, warnings }
    }

    pub fn into_record(self, file: Option<&str>) -> Record {
        let Self { line, tool, mut record, warnings } = self;
        if let Some(tool) = tool {
            let file = file.map(str::to_owned);
            record.source = Some(Source { tool: tool.to_owned(), file, line: Some(line) });
        }
        let place = file.map(|file| format!("{file}, ")).unwrap_or_default();
        let last = warnings.listed.len();
        for ((line, warning), nth) in warnings.listed.into_iter().zip(1..) {
            let mut message = format!("{place}line {line}: {}", warning.message);
            if nth == last && warnings.unlisted > 0 {
                message += &format!(" (and {} more warnings)", warnings.unlisted);
            }
            record.warnings.push(Warning { message, ..warning });
        }
        record
    }
}

/// Adds to a reader's results, unless that passes the limit.
pub(super) fn push<T>(outputs: &mut Vec<T>, output: T) -> Result<(), ReadError> {
    outputs.push(output);
    if outputs.len() > MAX_RECORDS { Err(ReadError::TooManyRecords) } else { Ok(()) }
}

/// What was cut off, left out or open to two readings.
#[derive(Default)]
pub(super) struct ParseWarnings {
    /// Each with its line.
    listed: Vec<(usize, Warning)>,
    unlisted: usize,
}

impl ParseWarnings {
    pub fn cut_off(&mut self, line: usize, message: impl Into<String>) {
        self.add(WarningKind::CutOff, line, message, PASTE_AGAIN);
    }

    /// For an output that stops early. It is listed however many other warnings there are.
    pub fn cut_short(&mut self, line: usize, message: &str, remedy: &str) {
        self.listed.push((line, WarningKind::CutOff.warning(message, remedy)));
    }

    /// `what` is what the line fails to be, such as "row of vmstat".
    pub fn damaged(&mut self, line: &Line, what: &str) {
        let message = format!("{:?} is no whole {what}, and was left out", line.excerpt());
        self.left_out(line.number, message);
    }

    pub fn left_out(&mut self, line: usize, message: String) {
        self.add(WarningKind::DamagedRow, line, message, PASTE_AGAIN);
    }

    pub fn ambiguous(&mut self, line: usize, message: impl Into<String>, remedy: &'static str) {
        self.add(WarningKind::Ambiguous, line, message, remedy);
    }

    pub fn add(
        &mut self,
        kind: WarningKind,
        line: usize,
        message: impl Into<String>,
        remedy: &str,
    ) {
        if self.listed.len() < MAX_WARNINGS {
            self.listed.push((line, kind.warning(message, remedy)));
        } else {
            self.unlisted += 1;
        }
    }

    /// The error for an output that has no figures: its first warning, or else `problem`.
    pub fn into_error(self, line: usize, problem: &str) -> ReadError {
        match self.listed.into_iter().next() {
            Some((line, warning)) => ReadError::at(line, format!("{}; {problem}", warning.message)),
            None => ReadError::at(line, format!("{problem}; {PASTE_AGAIN}")),
        }
    }
}

/// A price. One of 0 or less was below what its tool can resolve, and is no figure.
pub(super) fn price(case: impl Into<String>, params: Params, per: &str, ns: f64) -> Price {
    let price = Price { case: case.into(), params, per: Some(per.to_owned()), ..Price::default() };
    if ns > 0.0 {
        // Scaling 1.45 µs must not give 1449.9999999999998 ns.
        return Price { ns: Some(Nanos((ns * 1e6).round() / 1e6)), ..price };
    }
    let reason = "the tool printed a time of 0 or less: the cost is below what it can resolve";
    Price { status: Status::Unavailable, reason: Some(reason.to_owned()), ..price }
}

/// Price lists from a tool that marks no start or end of a run. A case's nth figure goes to the nth list.
#[derive(Default)]
pub(super) struct Runs {
    lists: Vec<(usize, Vec<Price>)>,
    seen: BTreeMap<(String, Params), usize>,
    pub warnings: ParseWarnings,
}

impl Runs {
    pub fn add(&mut self, line: usize, price: Price) -> Result<(), ReadError> {
        let nth = self.seen.entry((price.case.clone(), price.params.clone())).or_default();
        if *nth == self.lists.len() {
            push(&mut self.lists, (line, Vec::new()))?;
        }
        self.lists[*nth].1.push(price);
        *nth += 1;
        if self.seen.len() > MAX_ROWS {
            Err(ReadError::TooManyRows { line, limit: MAX_ROWS })
        } else {
            Ok(())
        }
    }

    pub fn finish(mut self, tool: &'static str) -> Result<Vec<Found>, ReadError> {
        if self.lists.is_empty() && !self.warnings.listed.is_empty() {
            return Err(self
                .warnings
                .into_error(1, &format!("the output of {tool} has no figures")));
        }
        let found = self.lists.into_iter().map(|(line, prices)| {
            let body = Body::Prices(Prices { prices, ..Prices::default() });
            Found::imported(tool, line, body, std::mem::take(&mut self.warnings))
        });
        Ok(found.collect())
    }
}
