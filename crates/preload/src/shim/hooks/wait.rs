//! Keeps a parent from going on before the keeper has settled the files of a child that was killed
//! or stopped.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::SeqCst;

use crate::protocol::message;
use crate::shim::keeper::Keeper;
use crate::shim::next::next;
use crate::shim::{board, sys};

/// A child that exits has made a system call, and so has settled its own.
pub(super) fn after(status: Option<c_int>) {
    let may_be_killed = status.is_none_or(|status| status & 0x7f != 0);
    if may_be_killed && board().is_some_and(|board| board.lanes.load(SeqCst) > 0) {
        // A handler must not see the connection's descriptor, or jump away and leave it open.
        let mask = sys::set_mask(sys::ALL_SIGNALS);
        Keeper::connect().map(|keeper| keeper.ask(message::SWEEP));
        sys::set_mask(mask);
    }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn wait4(
    pid: c_int,
    status: *mut c_int,
    options: c_int,
    usage: *mut c_void,
) -> c_int {
    type Wait4 = unsafe extern "C" fn(c_int, *mut c_int, c_int, *mut c_void) -> c_int;
    // SAFETY: the program's own call. If it finds a child, it has written any status.
    unsafe {
        let child = next!(wait4(pid, status, options, usage) as Wait4);
        if child > 0 {
            after(status.as_ref().copied());
        }
        child
    }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn wait3(status: *mut c_int, options: c_int, usage: *mut c_void) -> c_int {
    // SAFETY: the same call by its general name.
    unsafe { wait4(-1, status, options, usage) }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int {
    type Waitpid = unsafe extern "C" fn(c_int, *mut c_int, c_int) -> c_int;
    // SAFETY: as for `wait4`, which unlike this is not always a cancellation point.
    unsafe {
        let child = next!(waitpid(pid, status, options) as Waitpid);
        if child > 0 {
            after(status.as_ref().copied());
        }
        child
    }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn wait(status: *mut c_int) -> c_int {
    // SAFETY: the same call by its general name.
    unsafe { waitpid(-1, status, 0) }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn waitid(kind: c_int, id: u32, info: *mut c_void, options: c_int) -> c_int {
    type Waitid = unsafe extern "C" fn(c_int, u32, *mut c_void, c_int) -> c_int;
    const NOTHING_OR_EXITED: [c_int; 2] = [0, 1];
    // SAFETY: the program's own call. If it works, it has written `si_code`, the third field.
    unsafe {
        let result = next!(waitid(kind, id, info, options) as Waitid);
        let code = || info.cast::<[c_int; 3]>().as_ref().map(|fields| fields[2]);
        if result == 0 && code().is_none_or(|code| !NOTHING_OR_EXITED.contains(&code)) {
            after(None);
        }
        result
    }
}

#[cfg_attr(shim, unsafe(no_mangle))]
pub unsafe extern "C" fn pclose(stream: *mut c_void) -> c_int {
    // SAFETY: the program's own call.
    let status = unsafe { next!(pclose(stream) as unsafe extern "C" fn(*mut c_void) -> c_int) };
    after(Some(status));
    status
}
