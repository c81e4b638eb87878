//! All that depends on the architecture. Only x86-64 has a shim.

#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(not(target_arch = "x86_64"))]
pub use self::other::*;
#[cfg(target_arch = "x86_64")]
pub use self::x86_64::*;

#[cfg(not(target_arch = "x86_64"))]
mod other {
    /// There is no shim to make any.
    pub const CALLS: &[usize] = &[];
    pub(crate) const ELF_MACHINE: u64 = 0;
    pub(crate) const LOADERS: [&[u8]; 0] = [];
}
