//! One run of strace, from its lines' events to a record.

use ktoll_record::syscall::Family;
use ktoll_record::text::count;
use ktoll_record::{Body, Call, Counters, Nanos, NoteKind, Profile, Target};

use super::arguments::Arguments;
use super::calls::{CallInfo, Special};
use super::program;
use super::syntax::{Ending, Leader, Return, Since};
use super::thread::{Totals, Unfinished};
use super::threads::Threads;
use crate::Found;
use crate::found::ParseWarnings;
use crate::line::excerpt;

pub const TOOL: &str = "strace-log";

const ONLY_CALLS: &str = "A log cannot show the time in user code, page faults or switches, so \
    there is no run time, and a saving is judged against the calls alone. `ktoll profile` gives all \
    of these.";
const TIMED_WAITS: &str = "A wait is strace's time for a call that took 0.1 ms or more, so it is \
    too long where strace slowed the thread that ended it, or the host was busy.";
const STAMPED_WAITS: &str = "A wait lasts until the thread's next line, and so includes the code \
    that followed it. With -T, strace times each call.";
const NO_WAITS: &str = "The log has no times, so the only waits are the sleeps and timeouts that \
    ran out. With -T, strace times each call.";
const EXCERPT: &str = "The log does not start with the program, so the counts are of these lines \
    alone, and a descriptor that was opened earlier goes by its number. With -y, strace names it.";
const NOT_FOLLOWED: &str = "The program started threads or processes that the log does not show. \
    With -f, strace follows them.";

#[derive(Default)]
pub struct Run {
    /// Where its first call stands.
    line: Option<usize>,
    /// How strace was started, if the text shows it.
    pub command: Vec<String>,
    pub calls: u64,
    /// Lines that read like calls, but name no system call. Most of ltrace's do.
    functions: u64,
    pub threads: Threads,
    warnings: ParseWarnings,
    totals: Totals,
    target: Target,
    is_attached: bool,
    has_ids: bool,
    has_forked: bool,
    /// Whether the log shows how the first thread ended, or that strace let go of it.
    has_ending: bool,
    has_arch_prctl: bool,
    last_line: usize,
    /// Whether it has the calls that every program makes, and so no filter that would hide a fork.
    pub is_unfiltered: bool,
}

impl Run {
    pub fn is_of_strace(&self) -> bool {
        self.calls > 0 && self.calls >= self.functions
    }

    pub fn not_a_call(&mut self, line: usize, name: &str) {
        self.functions += 1;
        let message =
            format!("ktoll knows no system call {:?}, so the line was left out", excerpt(name));
        self.warnings.ambiguous(line, message, "keep the program's output out of the log with -o");
    }

    /// A line's time. In the files of `-ff`, that of `-r` counts from a line of some other file.
    fn now_ns(&mut self, leader: &Leader) -> Option<u64> {
        let is_usable = |since| since != Since::LastLine || !self.threads.is_thread_by_thread;
        self.totals.times.at(leader.time.filter(|stamp| is_usable(stamp.since))?)
    }

    /// Takes the start of a call, and gives its thread's key.
    pub fn call(
        &mut self,
        line: usize,
        leader: &Leader,
        call: CallInfo,
        text: (&str, Ending),
    ) -> u32 {
        let (now_ns, (arguments, ending)) = (self.now_ns(leader), text);
        if self.line.is_none() && !self.is_attached && call.is(Family::Exec) {
            self.threads.is_from_the_start = true;
            self.target.command = program::command(Arguments(arguments));
        }
        let key = self.thread(line, leader, None);
        if call.is(Family::Exec) {
            self.threads.separate(key, &mut self.totals);
        }
        self.drop_unfinished(key);
        let Some(thread) = self.threads.get(key) else { return key };
        thread.last_line = line;
        thread.settle(&mut self.totals, now_ns);
        thread.enter(&call, Arguments(arguments), now_ns);
        match ending {
            Ending::Returned(returned) => self.leave(key, call, arguments, returned, None, None),
            _ => {
                thread.suspend(call, Some(arguments), line);
                if call.is(Family::Fork) {
                    self.threads.begin_fork(key);
                }
            }
        }
        key
    }

    /// Takes the line on which an unfinished call goes on, and gives its thread's key.
    pub fn resume(
        &mut self,
        line: usize,
        leader: &Leader,
        call: CallInfo,
        text: (&str, Ending),
    ) -> u32 {
        let (now_ns, key) = (self.now_ns(leader), self.thread(line, leader, Some(call)));
        let begun = self.threads.get(key).and_then(|it| Some(it.unfinished.as_ref()?.call.id));
        if begun != Some(call.id) {
            self.drop_unfinished(key);
            let Some(thread) = self.threads.get(key) else { return key };
            thread.settle(&mut self.totals, None);
            thread.enter(&call, Arguments(""), None);
            thread.suspend(call, None, line);
        }
        self.go_on(key, text, now_ns);
        key
    }

    /// Takes more of the text of a thread's unfinished call.
    pub fn go_on(&mut self, key: u32, (rest, ending): (&str, Ending), now_ns: Option<u64>) {
        let Ending::Returned(returned) = ending else { return };
        let unfinished = self.threads.get(key).and_then(|thread| thread.unfinished.take());
        let Some(Unfinished { call, arguments, child, .. }) = unfinished else { return };
        let arguments = arguments.map(|start| start + rest).unwrap_or_default();
        self.leave(key, call, &arguments, returned, child, now_ns);
    }

    fn thread(&mut self, line: usize, leader: &Leader, resumes: Option<CallInfo>) -> u32 {
        self.line.get_or_insert(line);
        self.last_line = line;
        self.has_ids |= leader.tid.is_some();
        let key = self.threads.find_or_add(leader.tid, resumes.map(|it| it.id), &mut self.totals);
        if let Some((name, thread)) = leader.name.and_then(|it| Some((it, self.threads.get(key)?)))
        {
            thread.rename(name);
        }
        key
    }

    /// A thread makes one call at a time, so the result of its last one is missing from the text.
    fn drop_unfinished(&mut self, key: u32) {
        let Some(lost) = self.threads.get(key).and_then(|it| it.unfinished.take()) else { return };
        self.threads.end_fork(key, None, Arguments(""));
        let name = ktoll_ledger::syscall::name(lost.call.id.0, lost.call.id.1);
        self.warnings.left_out(lost.line, format!("this {name} has no result, and was left out"));
    }

    /// `spoken` is the child that was given to a fork before it returned.
    fn leave(
        &mut self,
        key: u32,
        call: CallInfo,
        arguments: &str,
        returned: Return,
        spoken: Option<u32>,
        now_ns: Option<u64>,
    ) {
        let Some(result) = returned.result else {
            // With `-qq` no other line says that the thread has ended.
            let root = self.threads.root_pid();
            let is_of_root = self.threads.get(key).is_some_and(|it| it.process.pid.get() == root);
            self.has_ending |=
                self.is_main(key) || is_of_root && call.special == Special::ExitGroup;
            if matches!(call.special, Special::Exit | Special::ExitGroup) {
                self.note_exit(key, arguments);
                self.threads.finish(key, &mut self.totals, None);
            }
            return;
        };
        let Some(thread) = self.threads.get(key) else { return };
        thread.leave(call, Arguments(arguments), (result, returned), now_ns);
        self.calls += 1;
        self.has_arch_prctl |= call.special == Special::ArchPrctl;
        self.totals.times.has_durations |= returned.took_ns.is_some();
        let task = result.ok().and_then(|id| u32::try_from(id).ok());
        match call.family {
            Some(Family::Fork) => {
                self.has_forked |= task.is_some();
                self.threads.end_fork(key, task.filter(|_| task != spoken), Arguments(arguments));
            }
            Some(Family::Reap) => task.into_iter().for_each(|child| self.threads.reap(child)),
            Some(Family::ThreadSetUp) => self.is_unfiltered = true,
            _ => {}
        }
    }

    fn is_main(&mut self, key: u32) -> bool {
        let root = self.threads.root_pid();
        self.threads.get(key).is_some_and(|thread| thread.tid == root)
    }

    fn note_exit(&mut self, key: u32, status: &str) {
        if self.is_main(key) && self.threads.is_from_the_start {
            self.target.exit_code = status.trim().parse::<i32>().ok().map(|code| code & 0xff);
        }
    }

    pub fn signal(&mut self, leader: &Leader, signal: &str) {
        let (now_ns, key) = (self.now_ns(leader), self.threads.find(leader.tid, None));
        if let Some(thread) = key.and_then(|key| self.threads.get(key)) {
            thread.settle(&mut self.totals, now_ns);
            thread.process.language.update(|it| it.or(program::language_that_gets(signal)));
        }
    }

    /// Takes the line that says how a thread ended.
    pub fn ended(&mut self, leader: &Leader, how: &str) {
        let now_ns = self.now_ns(leader);
        if let Some(by) = how.strip_prefix("superseded by execve in pid ") {
            let by = super::arguments::value(by).try_into().unwrap_or_default();
            return self.threads.supersede(leader.tid, by, &mut self.totals);
        }
        // A line with no id is of the last thread, which an exit call may have closed already.
        if let Some(key) = self.threads.find(leader.tid, None) {
            self.has_ending |= self.is_main(key);
            if let Some(status) = how.strip_prefix("exited with ") {
                self.note_exit(key, status);
            } else if self.is_main(key) && self.threads.is_from_the_start {
                self.target.signal = how.split(' ').find_map(super::signals::number);
            }
            self.threads.finish(key, &mut self.totals, now_ns);
        }
        leader.tid.into_iter().for_each(|tid| self.threads.reap(tid));
    }

    pub fn attached(&mut self, tid: u32) {
        self.is_attached |= self.line.is_none();
        self.has_ids |= self.line.is_some();
        self.threads.attach(tid, &mut self.totals);
    }

    pub fn detached(&mut self, tid: u32) {
        self.has_ending = true;
        self.threads.finish(tid, &mut self.totals, None);
    }

    pub fn finish_threads(&mut self) {
        self.threads.finish_all(&mut self.totals);
    }

    /// The record, if any call has returned. `files` is how many of `-ff` it was read from.
    pub fn finish(mut self, files: usize) -> Option<Found> {
        let line = self.line.filter(|_| self.is_of_strace())?;
        // With a filter and `-qq`, a whole log has no ending either.
        let is_unfiltered = self.is_unfiltered || self.has_arch_prctl;
        if self.threads.is_from_the_start && is_unfiltered && !self.has_ending {
            let message = "the log does not show the program's end, so later calls may be missing";
            let remedy = "give the whole log, and leave out -qq, which can hide the end";
            self.warnings.cut_short(self.last_line, message, remedy);
        }
        self.finish_threads();
        let Totals { accounts, times, .. } = self.totals;
        let (traced_ns, has_times) = (times.span(), times.are_known());
        let waits = match (times.has_durations, has_times) {
            (true, _) => TIMED_WAITS,
            (false, true) => STAMPED_WAITS,
            (false, false) => NO_WAITS,
        };
        let is_excerpt = !self.threads.is_from_the_start;
        let notes = [
            Some(NoteKind::TracerLimit.note(ONLY_CALLS)),
            Some(NoteKind::Import.note(waits)),
            is_excerpt.then(|| NoteKind::Import.note(EXCERPT)),
            (self.has_forked && !self.has_ids).then(|| NoteKind::Untraced.note(NOT_FOLLOWED)),
            (files > 1).then(|| {
                let files = count(files as u64);
                NoteKind::Import.note(format!("{files} files were read as one run of strace -ff."))
            }),
        ];
        let pid =
            self.threads.root_pid().filter(|_| self.is_attached || self.target.command.is_some());
        let mut profile = Profile {
            tracer: "strace".to_owned(),
            target: Target { pid, ..self.target },
            traced_ns,
            notes: notes.into_iter().flatten().collect(),
            ..accounts.close().profile(|_| Counters::default(), |_| false, &times.work())
        };
        if !has_times {
            all_calls(&mut profile).for_each(forget_unknown_times);
        }
        let uses = profile.calls.iter().flat_map(|call| &call.uses);
        let waited: Nanos = uses.filter_map(|usage| usage.wait_ns).sum();
        profile.split.waiting_ns = (has_times || waited.0 > 0.0).then_some(waited);
        let mut found = Found::imported(TOOL, line, Body::Profile(profile.into()), self.warnings);
        found.record.command = self.command;
        Some(found)
    }
}

fn all_calls(profile: &mut Profile) -> impl Iterator<Item = &mut Call> {
    let processes = profile.processes.iter_mut().map(|process| &mut process.calls);
    let threads = profile.threads.iter_mut().map(|thread| &mut thread.calls);
    let files = profile.files.iter_mut().map(|file| &mut file.calls);
    processes.chain(threads).chain(files).chain([&mut profile.calls]).flatten()
}

/// In a log without times, a call that shows no wait may still have had one.
fn forget_unknown_times(call: &mut Call) {
    for usage in call.uses.iter_mut().filter(|usage| usage.wait_ns == Some(Nanos(0.0))) {
        (usage.wait_ns, usage.max_ns, usage.latencies) = (None, None, Vec::new());
    }
}
