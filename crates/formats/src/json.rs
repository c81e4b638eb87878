//! JSON: the whole record, and the only form that loses nothing.

use crate::{Entry, Format, Style};

pub(crate) const FORMAT: Format = Format {
    name: "json",
    extension: "json",
    record: |record, _| record.to_json(),
    listing: Some(listing),
};

fn listing(entries: &[Entry], _: &Style) -> String {
    serde_json::to_string_pretty(entries).expect("an entry holds only strings") + "\n"
}
