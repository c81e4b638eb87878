//! The table: a record laid out for a person at a terminal.

mod bar;
mod grid;
mod host;
mod page;
mod prices;
mod remarks;
mod summary;

use ktoll_record::{Body, Record};

use self::page::Page;
use crate::style::Ink;
use crate::{Entry, Format, Style, text};

pub(crate) const FORMAT: Format =
    Format { name: "table", extension: "txt", record, listing: Some(listing) };

fn record(record: &Record, style: &Style) -> String {
    let mut page = Page::new(style);
    host::write(&mut page, &record.host);
    match &record.body {
        Body::Prices(prices) => prices::write(&mut page, prices),
        Body::Profile(_) => {}
    }
    page.finish()
}

fn listing(entries: &[Entry], style: &Style) -> String {
    let mut page = Page::new(style);
    let names: Vec<_> = entries.iter().map(|entry| text::printable(entry.name)).collect();
    let indent = names.iter().map(|name| text::width(name) + 2).max().unwrap_or(0);
    for (name, entry) in names.iter().zip(entries) {
        if indent * 2 <= style.columns() {
            page.paragraph(Ink::Plain, &text::align_left(name, indent), entry.description);
        } else {
            page.paragraph(Ink::Strong, "", name);
            page.paragraph(Ink::Plain, "  ", entry.description);
        }
    }
    page.finish()
}
