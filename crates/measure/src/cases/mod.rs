//! The cases: one file a family.

mod batch;
mod call;
mod clock;
mod control;
mod fault;
mod library;
mod sleep;
mod switch;
mod syscall;

pub use batch::fits;
pub use control::function_call;

use crate::Case;

/// Every case, in the order in which they are shown.
pub fn all() -> Vec<Case> {
    let families = [
        control::cases,
        clock::cases,
        library::cases,
        syscall::cases,
        fault::cases,
        sleep::cases,
        switch::cases,
        call::cases,
        batch::cases,
    ];
    families.iter().flat_map(|cases| cases()).collect()
}
