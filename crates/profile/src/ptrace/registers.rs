//! What the tracer reads and changes in a stopped thread's registers.

use ktoll_probe::Abi;
use ktoll_stacks::Registers;

use super::{Tid, sys};
use crate::arch::{REGISTER_PLACES, RESTART};

pub fn stack_registers(tid: Tid) -> Option<Registers> {
    let (abi, words) = sys::registers(tid)?;
    let places = REGISTER_PLACES[usize::from(abi == Abi::Compat)];
    let [ip, sp, fp, lr] = places.map(|place| words[place]);
    Some(Registers { ip, sp, fp, lr })
}

/// Most calls restart by themselves after attaching has interrupted them. This restarts the waits
/// that would fail with `EINTR` instead, unless a signal's handler runs first.
pub fn restart_interrupted_wait(tid: Tid) {
    const ERESTARTNOHAND: i64 = 514;
    if let Some(restart) = RESTART
        && let Some((Abi::Native, words)) = sys::registers(tid)
        && words[restart.result].cast_signed() == -i64::from(libc::EINTR)
        && restart.waits.contains(&words[restart.number].cast_signed())
    {
        sys::set_register(tid, restart.result, -ERESTARTNOHAND);
    }
}
