//! The kernel module, on the guest kernels. Run by `cargo xtask guest`, one test at a time.
#![allow(unsafe_code)]
// Nearly every line here is a system call on memory that the test owns.
#![allow(clippy::undocumented_unsafe_blocks)]

#[path = "../common/mod.rs"]
mod common;
#[path = "../common/counting.rs"]
mod counting;
#[path = "../random/mod.rs"]
mod random;

mod access;
mod agreement;
mod auto;
mod bad_input;
mod calls;
mod lifetime;
mod raw;
mod refusals;
mod signals;
mod support;
