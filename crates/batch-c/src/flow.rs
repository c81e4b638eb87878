//! The order of calls: skips, clean-up, signals and independent groups.

use std::ffi::c_int;

use ktoll_batch::{Label, When, raw};

use crate::draft::{describe, input};
use crate::fault::Fault;
use crate::refs::{Item, typed};
use crate::{Batch, Ref};

/// Skip when the call failed, or lacked an input.
pub const KTOLL_ON_FAILURE: c_int = 1;
/// Skip when it returned zero, as a read does at the end of a file.
pub const KTOLL_ON_ZERO: c_int = 2;
/// Skip when it returned any value, zero included.
pub const KTOLL_ON_SUCCESS: c_int = 3;

/// A label to skip to. Put it somewhere later with ktoll_place.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_label(batch: Option<&mut Batch>) -> Ref {
    input(batch, "ktoll_label", |draft, _| Ok(Item::Label(draft.label())))
}

/// The label after the last call.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_end(batch: Option<&mut Batch>) -> Ref {
    input(batch, "ktoll_end", |_, _| Ok(Item::Label(Label::END)))
}

/// Puts a label before the next call to be added.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_place(batch: Option<&mut Batch>, label: Ref) {
    describe(batch, "ktoll_place", |draft, refs| refs.label(label).map(|label| draft.place(label)));
}

/// Goes on at `label` when `call` ends as a KTOLL_ON_ constant says. Of two rules that match, the
/// later wins.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_skip(batch: Option<&mut Batch>, call: Ref, when: c_int, label: Ref) {
    describe(batch, "ktoll_skip", |draft, refs| {
        let call = refs.call(call)?;
        let blame = |fault| refs.blame(call, fault);
        let when = match when {
            KTOLL_ON_FAILURE => When::Failure,
            KTOLL_ON_ZERO => When::Zero,
            KTOLL_ON_SUCCESS => When::Success,
            _ => return Err(blame(Fault::invalid(format!("{when} is no KTOLL_ON_ constant")))),
        };
        let label = refs.label(label).map_err(blame)?;
        typed!(call, |call| draft.skip(call, when, label));
        Ok(())
    });
}

/// Makes a call run even when a skip passes over it, as every close and munmap does.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_clean_up(batch: Option<&mut Batch>, call: Ref) {
    describe(batch, "ktoll_clean_up", |draft, refs| {
        refs.call(call).map(|call| typed!(call, |call| draft.clean_up(call)))
    });
}

/// Lets a signal end a call with EINTR. Other calls start again.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_interruptible(batch: Option<&mut Batch>, call: Ref) {
    describe(batch, "ktoll_interruptible", |draft, refs| {
        refs.call(call).map(|call| typed!(call, |call| draft.interruptible(call)))
    });
}

/// Promises that the calls up to ktoll_end_independent may run in any order, or at once. None of
/// them may skip, use another's result, or touch bytes that another fills. Groups do not nest.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_begin_independent(batch: Option<&mut Batch>) {
    set_independent(batch, "ktoll_begin_independent", true);
}

/// Ends the open group, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn ktoll_end_independent(batch: Option<&mut Batch>) {
    set_independent(batch, "ktoll_end_independent", false);
}

fn set_independent(batch: Option<&mut Batch>, function: &str, independent: bool) {
    describe(batch, function, |draft, _| {
        raw::set_independent(draft, independent);
        Ok(())
    });
}
