//! Where records come from: a file or, for `-`, standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use ktoll_record::Record;

const MOST_MIB: u64 = 64;

/// Opens the record at `path`. An error names the file.
pub fn record(path: &Path) -> Result<Record> {
    let opened = text(path).and_then(|text| Ok(Record::from_json(&text)?));
    opened.with_context(|| format!("cannot read {}", name(path)))
}

/// `path` as messages give it.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { format!("{path:?}") }
}

fn text(path: &Path) -> Result<String> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((MOST_MIB << 20) + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MOST_MIB << 20, "it is larger than the limit of {MOST_MIB} MiB");
    let text = decode(&bytes);
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text)
}

/// PowerShell's `>` and some editors save UTF-16, with a mark that says so.
fn decode(bytes: &[u8]) -> String {
    let wide = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&Vec::from_iter(units.as_chunks().0.iter().copied().map(unit)))
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => wide(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => wide(units, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    }
}
