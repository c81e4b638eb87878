//! A lock that one thread holds across I/O, a sleep or long work, while others wait for it.

use ktoll_record::syscall::{self, Family};
use ktoll_record::{Episode, Meanwhile, SavingOf, episodes};

use super::bill::Bill;
use super::selection::{Selection, heaviest, number};
use super::waste::Waste;

/// One such stall can be a program's start. It matters alone only if it is this long.
const LONG_NS: f64 = 100e6;

const ACROSS_IO: &str = "Copy what the I/O needs while the lock is held, and do the I/O after \
    releasing it. If writes must stay in order, take a second lock, which only writers use, \
    before the first, and hold it until the write ends. Other threads may then see a change before \
    it is on disk.";
const ACROSS_WAIT: &str = "Release the lock before waiting, and check the shared state again after \
    taking it back. A condition variable does both.";
const FILE_LOCK: &str = "Hold the file lock only for the steps that use what it protects, and give \
    unrelated work a lock file of its own. Keep it for the whole of an update that others must \
    not see half done.";
const ACROSS_WORK: &str = "Do the long work on a private copy, and take the lock only to read its \
    input and to publish its result. Check then that the input has not changed.";

pub fn find<'a>(bill: &Bill<'a>) -> Option<Waste<'a>> {
    let profile = bill.profile;
    let all = episodes(profile.stalls.iter().filter(|stall| stall.is_on_lock()));
    let held = Vec::from_iter(all.iter().filter_map(|episode| Some((episode, holding(episode)?))));
    let &(longest, meanwhile) = heaviest(&held, |(episode, _)| episode.first().ns.0)?;
    let stall = longest.first();
    let holder = stall.waker.as_ref()?;
    let same = held.iter().map(|(episode, _)| episode.first()).filter(|other| {
        other.process == stall.process
            && other.waker.as_ref().is_some_and(|waker| waker.name() == holder.name())
    });
    let (times, total) = same.fold((0.0, 0.0), |(n, ns), stall| (n + 1.0, ns + stall.ns.0));
    if total < LONG_NS {
        return None;
    }
    let is_all_listed = profile.stall_count <= Some(profile.stalls.len() as u64);
    let how_often = match (times > 1.0, is_all_listed) {
        (false, _) => String::new(),
        (true, true) => format!(" {} times", number(times)),
        (true, false) => format!(" at least {} times", number(times)),
    };
    let evidence = format!(
        "{} held {} {}{how_often}, and {} waited {}{}",
        holder.name(),
        stall.awaited(),
        meanwhile.held(),
        match longest.threads() {
            1 => "another thread".to_owned(),
            many => format!("{} threads", number(many as f64)),
        },
        if times > 1.0 { "up to " } else { "" },
        stall.ns,
    );
    let family = meanwhile.call.as_deref().map(syscall::family);
    let process = profile.processes.iter().find(|process| process.name == stall.process);
    Some(Waste {
        evidence,
        fix: match family {
            _ if matches!(stall.call.as_deref(), Some("flock" | "fcntl" | "fcntl64")) => FILE_LOCK,
            None => ACROSS_WORK,
            Some(
                None
                | Some(Family::Sleep | Family::Reap | Family::Futex | Family::Poll | Family::Epoll),
            ) => ACROSS_WAIT,
            Some(Some(_)) => ACROSS_IO,
        },
        site: holder.site(),
        saving_of: Some(SavingOf::Latency),
        waiting_ns: total,
        harms_latency: true,
        keeps_user_code: true,
        calls: Selection { parts: Vec::new(), process },
        ..Waste::default()
    })
}

/// What the holder did, if that was its own choice and the lock is the program's own.
fn holding<'a>(episode: &Episode<'a>) -> Option<&'a Meanwhile> {
    let stall = episode.first();
    let meanwhile = stall.waker.as_ref()?.meanwhile.as_ref()?;
    let is_queued = meanwhile.call.as_deref() == Some(Meanwhile::RUN_QUEUE);
    (!is_queued && !stall.resource.as_ref()?.of_runtime).then_some(meanwhile)
}
