//! The log that strace prints without `-c`, read one line at a time.
//!
//! Its calls go through the same accounts as those of ktoll's own tracers.

mod arguments;
mod calls;
mod descriptors;
mod lines;
mod others;
mod program;
mod recognise;
mod run;
mod signals;
mod syntax;
mod thread;
mod thread_files;
mod threads;
mod times;

use std::borrow::Cow;

use ktoll_record::syscall::Family;

use self::calls::{CallInfo, CallTable};
pub use self::lines::{CHUNK_BYTES, Lines, MAX_LOG_BYTES};
use self::others::Others;
pub use self::others::combine;
use self::recognise::{Recognised, function, is_boundary, is_lookalike, message, plain, recognise};
use self::run::Run;
use self::syntax::{Ending, Event, Leader, ending};
pub use self::thread_files::ThreadFile;
use crate::{Found, ReadError, clean};

/// The most runs of strace in one input.
const MAX_RUNS: usize = 1000;

/// Sorts lines into the runs of strace that they are from, and the rest.
#[derive(Default)]
pub struct Logs {
    /// How many lines it has been given.
    pub line: usize,
    table: CallTable,
    run: Run,
    found: Vec<Found>,
    others: Others,
    /// The thread whose line stopped in the middle of a call. Its rest may follow other output.
    open: Option<u32>,
    ends_with_equals: bool,
    /// The last line that was strace's.
    last_line: usize,
    /// How the last of strace's lines began, which the next one is likely to share.
    last: Habits,
    /// Whether something has come since then that may stand between two logs.
    is_at_boundary: bool,
    /// The latest command that runs strace, until a run takes it.
    command: Option<Vec<String>>,
    /// With `-ff`, the thread of the current file, and how many files the run has had.
    file: Option<(u32, usize)>,
}

#[derive(Clone, Copy, Default)]
struct Habits {
    has_margin: bool,
    has_time: bool,
    has_id: bool,
}

impl Logs {
    pub fn has_calls(&self) -> bool {
        self.run.is_of_strace() || !self.found.is_empty()
    }

    pub fn add(&mut self, raw: &str) -> Result<(), ReadError> {
        self.line += 1;
        let plain = plain(raw.trim_ascii_end());
        let whole = plain.trim_ascii_end();
        let message = message(whole);
        let text = message.map_or(whole, |(before, ..)| before);
        let is_taken = match recognise(text, &mut self.table) {
            Some(line) => self.take(&line)?,
            None => false,
        };
        if is_taken {
            self.ends_with_equals = text.ends_with(" =");
        }
        match message {
            Some((_, tid, true)) => {
                let is_first = self.run.threads.live() == 0 && !self.run.threads.expects(Some(tid));
                if !is_taken && (is_first || self.is_past_boundary()) {
                    self.next_run()?;
                }
                self.run.attached(tid);
            }
            Some((_, tid, false)) => self.run.detached(tid),
            None if is_taken || self.go_on(text) || text.is_empty() => {}
            None => self.add_other(raw, text),
        }
        Ok(())
    }

    /// Takes a line unless it is more likely the program's output, or prose.
    fn take(&mut self, line: &Recognised) -> Result<bool, ReadError> {
        let tid = self.file.map(|(tid, _)| tid).or(line.leader.tid).or_else(|| line.id_in_margin());
        let leader = Leader { tid, ..line.leader };
        let follows_output = self.others.has_after(self.last_line)
            && self.open.is_none()
            && self.run.threads.is_any_writing();
        match (line.event, line.call) {
            (Event::Call(_, rest), Some(call)) => {
                let text = ending(rest);
                if is_lookalike(line, text) || !self.is_plausible(line, text.1) {
                    return Ok(false);
                }
                if self.is_past_boundary() || self.is_past_the_end(tid, call) {
                    self.next_run()?;
                }
                let key = self.run.call(self.line, &leader, call, text);
                self.open = matches!(text.1, Ending::Open).then_some(key);
            }
            (Event::Resumed(_, rest), Some(call)) => {
                let text = ending(rest);
                if self.is_past_boundary() && !self.run.threads.is_in(tid, call.id) {
                    self.next_run()?;
                }
                let key = self.run.resume(self.line, &leader, call, text);
                self.open = matches!(text.1, Ending::Open).then_some(key);
            }
            (Event::Signal(signal), _) => self.run.signal(&leader, signal),
            (Event::Ended(how), _)
                if ["exited", "killed", "super"].iter().any(|it| how.starts_with(it)) =>
            {
                self.run.ended(&leader, how);
                self.open = None;
            }
            _ => return Ok(false),
        }
        if follows_output {
            self.others.forget_after(self.last_line);
        }
        self.last_line = self.line;
        let (has_time, has_id) = (leader.time.is_some(), line.leader.tid.is_some());
        let has_margin = !line.margin.is_empty();
        (self.last, self.is_at_boundary) = (Habits { has_margin, has_time, has_id }, false);
        Ok(true)
    }

    fn is_plausible(&self, line: &Recognised, ending: Ending) -> bool {
        let (last, threads) = (self.last, &self.run.threads);
        if !line.leader.is_empty() && !line.is_glued && !line.margin.contains('"') {
            return true;
        }
        let is_new = self.run.calls == 0 || self.is_at_boundary;
        let is_whole = !matches!(ending, Ending::Open);
        let lacks_leader = last.has_time || last.has_id && threads.live() > 1;
        // Only a child that is not traced can write while strace is between two lines.
        let may_follow_output = self.open.is_none() && threads.expects(None);
        match line.margin {
            _ if line.leader.tid.is_some() => true,
            _ if line.is_glued => may_follow_output,
            _ if !is_whole && self.open.is_some() => false,
            _ if lacks_leader && !is_new && !is_whole => false,
            "" => true,
            margin if margin.contains('"') => false,
            _ if last.has_margin => true,
            _ if self.open.is_some() => false,
            margin if !margin.contains(char::is_alphabetic) => true,
            _ => is_whole && is_new || may_follow_output,
        }
    }

    /// Takes the rest of a call that other output has come into the middle of.
    fn go_on(&mut self, text: &str) -> bool {
        let Some(key) = self.open else { return false };
        // A mail program may have wrapped the line next to its equals sign.
        let rest = text.trim_start_matches(['>', ' ']);
        let mended = match std::mem::replace(&mut self.ends_with_equals, text.ends_with(" =")) {
            true => Cow::from(format!(") = {rest}")),
            false if rest.starts_with("= ") => format!(") {rest}").into(),
            false => text.into(),
        };
        let ending = ending(&mended);
        if matches!(ending.1, Ending::Open) || function(text).is_some() {
            return false;
        }
        self.run.go_on(key, ending, None);
        // What came in the middle of a call is the program's output, whatever it looks like.
        self.others.forget_after(std::mem::replace(&mut self.last_line, self.line));
        (self.open, self.is_at_boundary, self.command) = (None, false, None);
        true
    }

    fn add_other(&mut self, raw: &str, text: &str) {
        let line = text.contains("strace").then(|| clean::line(raw, self.line)).flatten();
        if let Some(command) = line.and_then(|line| line.command("strace")) {
            (self.command, self.is_at_boundary) = (Some(command), true);
        }
        if let Some(name) = function(text)
            && self.open.is_none()
            && !self.run.threads.is_any_writing()
        {
            self.run.not_a_call(self.line, name);
        }
        self.is_at_boundary |= is_boundary(text);
        self.others.add(self.line, raw);
    }

    /// What looks like a boundary is the program's output if one of its threads is writing.
    fn is_past_boundary(&self) -> bool {
        self.is_at_boundary && (self.open.is_some() || !self.run.threads.is_any_writing())
    }

    /// Whether all of the run's threads have ended, and this call is not from one of their children.
    fn is_past_the_end(&self, tid: Option<u32>, call: CallInfo) -> bool {
        let threads = &self.run.threads;
        if threads.live() > 0 || self.run.calls == 0 || self.file.is_some() {
            return false;
        }
        match tid {
            Some(_) => self.run.is_unfiltered && call.is(Family::Exec) && !threads.expects(tid),
            None => call.is(Family::Exec) || !threads.expects(None),
        }
    }

    /// Starts the lines of one thread of `-ff`. Numbered files may be separate runs, too.
    fn begin_file(&mut self, tid: u32, starts_with_exec: bool) -> Result<(), ReadError> {
        self.run.finish_threads();
        if starts_with_exec && self.run.is_unfiltered && !self.run.threads.expects(Some(tid)) {
            self.next_run()?;
        }
        self.file = Some((tid, self.file.map_or(0, |(_, files)| files) + 1));
        (self.run.threads.is_thread_by_thread, self.open, self.line) = (true, None, 0);
        Ok(())
    }

    fn next_run(&mut self) -> Result<(), ReadError> {
        let files = self.file.take().map_or(1, |(_, files)| files);
        let ended = std::mem::take(&mut self.run);
        // A command may be followed by a fence, and only then by its log.
        let unused = (ended.calls == 0).then(|| ended.command.clone());
        self.run.command = self.command.take().or(unused).unwrap_or_default();
        (self.open, self.is_at_boundary) = (None, false);
        self.found.extend(ended.finish(files));
        if self.found.len() > MAX_RUNS {
            let problem = "there are more than the limit of 1,000 runs of strace; give the files \
                           of -ff by name, without joining them";
            return Err(ReadError::at(self.line, problem));
        }
        Ok(())
    }

    /// The runs in which a call returned, and the other lines.
    pub fn finish(mut self) -> Result<(Vec<Found>, Others), ReadError> {
        self.next_run()?;
        Ok((self.found, self.others))
    }
}
