//! CSV: one row a figure. An unknown value is an empty cell.

use ktoll_record::{Body, Nanos, Price, Record, Status};

use crate::text::spreadsheet_cell;
use crate::{Entry, Format, Style};

pub(crate) const FORMAT: Format =
    Format { name: "csv", extension: "csv", record, listing: Some(listing) };

/// A heading, and how to fill the cells under it.
type Column<Row> = (&'static str, fn(&Record, &Row) -> String);

const PRICE_COLUMNS: &[Column<Price>] = &[
    ("case", |_, price| spreadsheet_cell(&price.case)),
    ("params", |_, price| spreadsheet_cell(&price.params.to_string())),
    ("status", |_, price| status(price.status).to_owned()),
    ("ns", |_, price| time(price.ns)),
    ("per", |_, price| text(&price.per)),
    ("low_ns", |_, price| time(price.low_ns)),
    ("high_ns", |_, price| time(price.high_ns)),
    ("min_ns", |_, price| time(price.min_ns)),
    ("p99_ns", |_, price| time(price.p99_ns)),
    ("net_ns", |_, price| time(price.net_ns)),
    ("relative", |_, price| value(price.relative)),
    ("switches_per_op", |_, price| value(price.switches_per_op)),
    ("cross_cpu_share", |_, price| value(price.cross_cpu_share)),
    ("wakes_idle_cpu", |_, price| value(price.wakes_idle_cpu)),
    ("vdso", |_, price| value(price.vdso)),
    ("enters_kernel", |_, price| value(price.enters_kernel)),
    ("slices", |_, price| value(price.slices)),
    ("operations", |_, price| value(price.operations)),
    ("reason", |_, price| text(&price.reason)),
    ("remedy", |_, price| text(&price.remedy)),
    ("notes", |_, price| spreadsheet_cell(&price.notes.join("; "))),
    ("host", |record, _| text(&record.host.name)),
    ("time", |record, _| text(&record.time)),
];

fn record(record: &Record, _: &Style) -> String {
    match &record.body {
        Body::Prices(prices) => tabulate(record, PRICE_COLUMNS, &prices.prices),
        Body::Profile(_) => String::new(),
    }
}

fn listing(entries: &[Entry], _: &Style) -> String {
    let rows = entries.iter().map(|entry| [entry.name, entry.description].map(spreadsheet_cell));
    write(["name", "description"], rows)
}

fn tabulate<Row>(record: &Record, columns: &[Column<Row>], rows: &[Row]) -> String {
    write(
        columns.iter().map(|(heading, _)| *heading),
        rows.iter().map(|row| columns.iter().map(move |(_, cell)| cell(record, row))),
    )
}

fn write(
    headings: impl IntoIterator<Item = &'static str>,
    mut rows: impl Iterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    writer
        .write_record(headings)
        .and_then(|()| rows.try_for_each(|row| writer.write_record(row)))
        .expect("rows of one length go to memory");
    drop(writer);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Ok => "ok",
        Status::Unavailable => "unavailable",
    }
}

fn text(text: &Option<String>) -> String {
    text.as_deref().map(spreadsheet_cell).unwrap_or_default()
}

fn time(time: Option<Nanos>) -> String {
    value(time.map(|Nanos(ns)| ns))
}

fn value(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
