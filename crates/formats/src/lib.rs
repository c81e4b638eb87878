//! Reads and renders records: one file a format. Nothing here touches the kernel or prints.

mod csv;
mod flame;
mod folded;
mod format;
mod json;
mod json_lines;
mod kind;
mod listing;
mod number;
pub mod read;
mod stacks;
mod style;
mod svg;
mod table;
mod target;
pub mod text;

/// Activity for a person, one interval at a time.
pub mod live {
    pub use crate::table::activity::lines::lines;
    pub use crate::table::activity::screen::screen;
}

pub use format::{Format, FormatError, render, render_listing};
pub use kind::Kind;
pub use listing::Entry;
pub use style::Style;
