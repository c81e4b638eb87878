//! The time from arming the tripwire to the next other system call.

use super::pages::Pages;
use super::stream::{Call, Outcome, Stream};
use super::{Solo, board, checks, note, pace, retire, sys, tripwire};
use crate::protocol::Reason;

/// With the size of a lane, this bounds the memory that the shim adds.
pub const MOST_STREAMS: usize = 8;

struct Episode {
    streams: [Option<Stream>; MOST_STREAMS],
    pages: Pages,
    /// Whether the summary already has the reason for its end.
    is_explained: bool,
}

#[cfg_attr(shim, unsafe(link_section = ".rarely_used"))]
static EPISODE: Solo<Episode> = Solo::new(Episode {
    streams: [const { None }; MOST_STREAMS],
    pages: Pages::NONE,
    is_explained: false,
});

/// Gives the call's result as the kernel would, or nothing if the caller is to make the call.
#[inline(always)]
pub fn serve(call: Call) -> Option<isize> {
    if !tripwire::is_armed() && !begin(call) {
        return None;
    }
    // SAFETY: the process has one thread while it is armed, and signals are held off.
    let outcome = tripwire::hold_signals(|| unsafe { EPISODE.get() }.serve(call))?;
    match outcome {
        Outcome::Done(result) => Some(result),
        Outcome::Last(result) => {
            end();
            Some(result)
        }
        Outcome::Refused(reason) => {
            reason.into_iter().for_each(note);
            end();
            None
        }
    }
}

#[cold]
fn begin(call: Call) -> bool {
    // Another thread's count may have undone the stop that goes with retiring.
    if board().is_none() {
        pace::stop();
        return false;
    }
    let begun = match Stream::open(call) {
        Ok(stream) if stream.is_nearly_read(call) => Err(None),
        // A handler could change what is checked here, so the episode checks the file again.
        Ok(_) => {
            let mask = sys::set_mask(sys::ALL_SIGNALS);
            // SAFETY: signals are blocked, and the check has found no other thread.
            let armed = checks::process().and_then(|caught| unsafe { tripwire::arm(caught, mask) });
            sys::set_mask(mask);
            armed.map_err(Some)
        }
        Err(reason) => Err(Some(reason)),
    };
    let Err(reason) = begun else { return true };
    pace::judge(0, 0);
    match reason {
        Some(Reason::Confined) => retire(Reason::Confined),
        Some(Reason::Threads) => {
            note(Reason::Threads);
            pace::stop();
        }
        _ => reason.into_iter().for_each(note),
    }
    false
}

/// Ends the episode, if there is one.
#[cold]
pub fn end() {
    if tripwire::is_armed() {
        tripwire::trip();
    }
}

/// # Safety
/// The tripwire must be armed, all signals blocked, and no call half served.
pub unsafe fn settle() {
    // SAFETY: the caller rules out any other use.
    let episode = unsafe { EPISODE.get() };
    let (mut lanes, mut served) = (0, 0);
    for calls in episode.streams.iter_mut().filter_map(|stream| stream.take()?.settle()) {
        (lanes, served) = (lanes + 1, served + calls);
    }
    if !pace::judge(lanes, served) && !episode.is_explained && pace::keeps_failing() {
        note(Reason::Mixed);
    }
    (episode.pages, episode.is_explained) = (Pages::NONE, false);
}

impl Episode {
    #[inline(always)]
    fn serve(&mut self, call: Call) -> Outcome {
        let mut streams = self.streams.iter_mut().map_while(Option::as_mut);
        let outcome = match streams.find(|it| it.fd == call.fd && it.direction == call.direction) {
            Some(stream) => stream.serve(call, &mut self.pages),
            None => self.join(call),
        };
        if let Outcome::Last(_) | Outcome::Refused(Some(_)) = outcome {
            self.is_explained = true;
        }
        outcome
    }

    #[cold]
    fn join(&mut self, call: Call) -> Outcome {
        let stream = match Stream::open(call) {
            Ok(stream) => stream,
            Err(reason) => return Outcome::Refused(Some(reason)),
        };
        if self.streams.iter().flatten().any(|other| other.identity == stream.identity) {
            return Outcome::Refused(Some(Reason::Aliased));
        }
        match self.streams.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => slot.insert(stream).serve(call, &mut self.pages),
            None => Outcome::Refused(None),
        }
    }
}
