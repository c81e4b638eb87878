//! The registry of formats.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use ktoll_record::Record;

use crate::{Entry, Style, csv, json, table};

/// A form that a record can be written in.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub(crate) name: &'static str,
    pub(crate) extension: &'static str,
    pub(crate) record: fn(&Record, &Style) -> String,
    pub(crate) listing: Option<fn(&[Entry], &Style) -> String>,
}

/// Why there is no format for a request.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// No format has this name.
    #[error("unknown format {0:?}; use one of {names}", names = each(|f| f.name.to_owned()))]
    UnknownName(String),
    /// No format has the file's extension.
    #[error(
        "the extension names no format; end the name with one of {extensions}",
        extensions = each(|f| format!(".{}", f.extension))
    )]
    UnknownExtension,
    /// The format holds records only.
    #[error("a list cannot be written as {0}")]
    NoListing(Format),
}

fn each(label: fn(&Format) -> String) -> String {
    Format::ALL.iter().map(label).collect::<Vec<_>>().join(", ")
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[table::FORMAT, json::FORMAT, csv::FORMAT];

    /// The name that `--format` takes.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The format that a file's extension names, in either case.
    pub fn for_path(path: &Path) -> Result<Self, FormatError> {
        let extension = path.extension().unwrap_or_default();
        let found = Self::ALL.iter().find(|f| extension.eq_ignore_ascii_case(f.extension));
        found.copied().ok_or(FormatError::UnknownExtension)
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Self, FormatError> {
        let found = Self::ALL.iter().find(|format| format.name == name);
        found.copied().ok_or_else(|| FormatError::UnknownName(name.to_owned()))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}

/// A record as text, with a final newline.
pub fn render(record: &Record, format: Format, style: &Style) -> String {
    (format.record)(record, style)
}

/// Names and their descriptions as text, with a final newline.
pub fn render_listing(
    entries: &[Entry],
    format: Format,
    style: &Style,
) -> Result<String, FormatError> {
    format.listing.map(|listing| listing(entries, style)).ok_or(FormatError::NoListing(format))
}
