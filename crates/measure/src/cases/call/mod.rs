//! The calls that real programs make most, each doing its real work. They price a profile.

mod batch;
pub(super) mod channel;
mod memory;
mod path;
pub(super) mod scratch;
mod state;
mod transfer;

use rustix::io::Errno;

use crate::Case;
use crate::experiment::{ALLOW_THE_CALL, Outcome, Unavailable};

pub fn cases() -> Vec<Case> {
    let groups = [transfer::cases, path::cases, state::cases, memory::cases];
    let cases = groups.iter().flat_map(|cases| cases());
    cases.map(|case| Case { in_default_run: false, ..case }).collect()
}

#[inline(always)]
fn succeed<T>(call: &str, result: Result<T, Errno>) -> Outcome<T> {
    result.map_err(|error| Unavailable::failed(call, error))
}

#[inline(always)]
fn fail_with<T>(call: &str, result: Result<T, Errno>, expected: Errno) -> Outcome<()> {
    match result {
        Err(error) if error == expected => Ok(()),
        Err(error) => Err(Unavailable::failed(call, error)),
        Ok(_) => Err(Unavailable::new(format!("{call} succeeded"), ALLOW_THE_CALL)),
    }
}
