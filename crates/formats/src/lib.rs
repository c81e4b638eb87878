//! Renders ktoll's records as text: one file a format. Nothing here touches the kernel or prints.

mod csv;
mod format;
mod json;
mod listing;
mod number;
mod style;
mod table;
pub mod text;

pub use format::{Format, FormatError, render, render_listing};
pub use listing::Entry;
pub use style::Style;
