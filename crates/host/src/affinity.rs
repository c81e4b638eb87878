//! Reads and sets CPU affinity, with masks that are not bound to `cpu_set_t`'s 1024 CPUs.
#![allow(unsafe_code)]

use std::io;

use crate::root::{Root, field};
use crate::{CpuSet, topology};

const WORD_BITS: usize = libc::c_ulong::BITS as usize;
type Mask = [libc::c_ulong; (CpuSet::MAX_CPU + 1) / WORD_BITS];
const EMPTY: Mask = [0; _];

/// Confines the calling thread to `cpus`. It allocates only to report a CPU number that is too high.
///
/// # Errors
/// If none of the CPUs is online and in this process's cpuset, or the kernel refuses the call.
pub fn pin_to(cpus: &CpuSet) -> io::Result<()> {
    let mut mask = EMPTY;
    for cpu in cpus.iter() {
        let word = mask.get_mut(cpu / WORD_BITS).ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidInput, format!("there is no CPU {cpu}"))
        })?;
        *word |= 1 << (cpu % WORD_BITS);
    }
    // SAFETY: the kernel reads at most the given size, which is that of `mask`.
    let result = unsafe { libc::sched_setaffinity(0, size_of::<Mask>(), mask.as_ptr().cast()) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub(crate) fn allowed(root: &Root) -> Option<CpuSet> {
    from_files(root).or_else(|| root.ask(from_kernel))
}

fn from_files(root: &Root) -> Option<CpuSet> {
    let status = root.text("proc/self/status")?;
    let listed: CpuSet = field(&status, "Cpus_allowed_list", ':')?.parse().ok()?;
    // The list includes CPUs that could be plugged in but are not.
    let online = topology::online(root)?;
    Some(listed.iter().filter(|&cpu| online.contains(cpu)).collect::<CpuSet>())
        .filter(|cpus| !cpus.is_empty())
}

fn from_kernel() -> Option<CpuSet> {
    let mut mask = EMPTY;
    // SAFETY: at most the given size, which is that of `mask`, is written.
    let result = unsafe { libc::sched_getaffinity(0, size_of::<Mask>(), mask.as_mut_ptr().cast()) };
    let is_set = |cpu: &usize| mask[cpu / WORD_BITS] >> (cpu % WORD_BITS) & 1 == 1;
    let cpus: CpuSet = (0..=CpuSet::MAX_CPU).filter(is_set).collect();
    (result == 0 && !cpus.is_empty()).then_some(cpus)
}
