//! The kernel module, on the guest kernels. Run by `cargo xtask guest`, one test at a time.
#![allow(unsafe_code)]
// Nearly every line here is a system call on memory that the test owns.
#![allow(clippy::undocumented_unsafe_blocks)]

mod access;
mod bad_input;
mod calls;
mod lifetime;
mod raw;
mod refusals;
mod signals;
mod support;
