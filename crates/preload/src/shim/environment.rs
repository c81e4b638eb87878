//! Carries the shim from program to program, and keeps it out of their sight.
//!
//! `LD_PRELOAD` names the shim only from an `execve` until the new program has loaded it. So a
//! program that starts in a way that no hook sees runs without the shim, and without complaint.

use core::ffi::{CStr, c_char};
use core::ptr;

use super::sys::{self, Fd, Stat, call};
use super::{board, config, episode};
use crate::program::{self, Format, MOST_INTERPRETERS, until_nul};
use crate::protocol::{PRELOAD, Reason, ends_in_a_shim};

/// A list of C strings that ends in null.
pub type List = *const *const c_char;

unsafe extern "C" {
    pub static mut environ: List;
}

/// # Safety
/// `list` must be null or a list that outlives the result.
pub unsafe fn entries<'a>(list: List) -> impl Iterator<Item = &'a [u8]> {
    // SAFETY: it stops at the null that ends the list.
    (0..).map_while(move |index| unsafe {
        let entry = if list.is_null() { ptr::null() } else { *list.add(index) };
        (!entry.is_null()).then(|| CStr::from_ptr(entry).to_bytes())
    })
}

/// Gives `LD_PRELOAD` back the value that it had. Says whether it named the shim.
pub fn forget_shim() -> bool {
    let shim = until_nul(&config().shim);
    // SAFETY: the program has not started. The list and its strings are writable, and the edits
    // only shorten them.
    unsafe {
        let list = environ.cast_mut();
        let is_ours = |entry: &[u8]| entry.starts_with(PRELOAD) && entry.ends_with(shim);
        let Some((index, entry)) = entries(list).enumerate().find(|it| is_ours(it.1)) else {
            return false;
        };
        let (text, length) = ((*list.add(index)).cast_mut(), entry.len());
        let mut kept = length - shim.len() - 1;
        if kept < PRELOAD.len() {
            kept = 0;
            for index in index..entries(list).count() {
                list.add(index).write_volatile(*list.add(index + 1));
            }
        }
        text.add(kept).write_bytes(0, length - kept);
    }
    true
}

/// Room for a copy of an environment of under `N - 1` variables, with the shim in it.
pub struct Copy<const N: usize> {
    list: [*const c_char; N],
    preload: [u8; 512],
}

impl<const N: usize> Copy<N> {
    pub const EMPTY: Self = Self { list: [ptr::null(); N], preload: [0; 512] };

    pub fn is(&self, list: List) -> bool {
        list == self.list.as_ptr()
    }

    /// The environment in which `program` loads the shim, if it can. The caller must start it, or
    /// call [`cancel`]. `program` ends in NUL.
    ///
    /// # Safety
    /// `original` must be null or a list.
    pub unsafe fn prepare(&mut self, program: &[u8], original: List) -> Option<List> {
        episode::end();
        let board = board()?;
        // SAFETY: the caller vouches for the list.
        let checked = loadable(program).and_then(|()| unsafe { self.fill(original) });
        if !board.announce_start() {
            return None;
        }
        let Err(reason) = checked.and_then(|()| in_reach()) else {
            return Some(self.list.as_ptr());
        };
        reason.inspect(|&reason| board.note(reason, until_nul(program)));
        board.end_start();
        None
    }

    /// The shim goes last, so the program's own preloads see every call as before.
    unsafe fn fill(&mut self, original: List) -> Result<(), Option<Reason>> {
        const UNFIT: Option<Reason> = Some(Reason::Environment);
        let (mut count, mut theirs) = (0, None);
        // SAFETY: the caller vouches for the list.
        for entry in unsafe { entries(original) } {
            if let Some(list) = entry.strip_prefix(PRELOAD) {
                if ends_in_a_shim(list) {
                    return Err(None);
                }
                theirs.replace((count, entry)).map_or(Ok(()), |_| Err(UNFIT))?;
            } else if entry.starts_with(b"LD_TRACE_LOADED_OBJECTS=") {
                return Err(UNFIT);
            }
            *self.list.get_mut(count).ok_or(UNFIT)? = entry.as_ptr().cast();
            count += 1;
        }
        let (place, start, colon): (_, _, &[u8]) =
            theirs.map_or((count, PRELOAD, b""), |(place, entry)| (place, entry, b":"));
        join(&mut self.preload, &[start, colon, until_nul(&config().shim)]).ok_or(UNFIT)?;
        *self.list.get_mut(place).ok_or(UNFIT)? = self.preload.as_ptr().cast();
        *self.list.get_mut(count.max(place + 1)).ok_or(UNFIT)? = ptr::null();
        Ok(())
    }
}

/// The program did not start after all.
pub fn cancel() {
    board().inspect(|board| board.end_start());
}

/// Writes the parts and a NUL, if they fit.
pub fn join(buffer: &mut [u8], parts: &[&[u8]]) -> Option<()> {
    let mut slots = buffer.iter_mut();
    for &byte in parts.iter().copied().flatten().chain(&[0]) {
        *slots.next()? = byte;
    }
    Some(())
}

/// Whether the next program will be able to open the shim's path.
fn in_reach() -> Result<(), Option<Reason>> {
    let ids = |number| {
        let mut ids = [u32::MAX; 3];
        // SAFETY: each pointer is to an id.
        unsafe { call!(number, &raw mut ids[0], &raw mut ids[1], &raw mut ids[2]) };
        ids
    };
    let config = config();
    let is_same = ids(sys::GETRESUID) == [config.uid; 3]
        && ids(sys::GETRESGID) == [config.gid; 3]
        && Stat::at(&config.shim).is_some_and(|stat| stat.identity == config.identity);
    if is_same { Ok(()) } else { Err(Some(Reason::OutOfReach)) }
}

/// Gives no reason for a file that will not start anyway.
fn loadable(program: &[u8]) -> Result<(), Option<Reason>> {
    let mut format = format_of(program);
    for _ in 0..=MOST_INTERPRETERS {
        format = match &format {
            Format::Script(interpreter) => format_of(interpreter),
            Format::Loadable => return Ok(()),
            Format::Unloadable(reason) => return Err(Some(*reason)),
            Format::Unknown => break,
        };
    }
    Err(None)
}

fn format_of(path: &[u8]) -> Format {
    const SETUID_OR_SETGID: u32 = 0o6000;
    // Opening anything else could block, or have effects.
    let Some(stat) = Stat::at(path).filter(Stat::is_regular) else { return Format::Unknown };
    let Some(file) = Fd::open(path, sys::O_RDONLY) else {
        return Format::Unloadable(Reason::Foreign);
    };
    // SAFETY: the name is a C string, and with a size of 0 nothing is written.
    let capabilities = unsafe { call!(sys::FGETXATTR, file.0, c"security.capability".as_ptr()) };
    if stat.mode & SETUID_OR_SETGID != 0 || capabilities > 0 {
        return Format::Unloadable(Reason::Privileged);
    }
    program::classify(|offset, buffer| file.read_at(offset, buffer))
}
