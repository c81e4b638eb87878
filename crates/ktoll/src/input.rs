//! Where records come from: a file or, for `-`, standard input, in any format that ktoll reads.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ktoll_formats::read::{self, MOST_BYTES, ReadError};
use ktoll_record::{Origin, Record};

use crate::output::{Stream, complain};

/// Opens the one or more records at `path`. An error names the file.
pub fn records(path: &Path) -> Result<Vec<Record>> {
    let file = (path != "-").then(|| path.to_string_lossy());
    let opened = bytes(path).and_then(|bytes| Ok(read::records(&bytes, file.as_deref())?));
    opened.with_context(|| format!("cannot read {}", name(path)))
}

/// Opens the record at `path`, which must be the only one there.
pub fn record(path: &Path) -> Result<Record> {
    let mut records = records(path)?;
    if let [first, second, ..] = &records[..] {
        let line = |record: &Record| record.source.as_ref()?.line;
        let starts = line(first).zip(line(second));
        let starts = starts
            .map(|(first, second)| format!(", the first two from lines {first} and {second}"));
        bail!(
            "{} holds {} records{}, where one is needed; put that one in a file of its own",
            name(path),
            records.len(),
            starts.unwrap_or_default()
        );
    }
    records.pop().with_context(|| format!("{} holds no record", name(path)))
}

/// `path` as messages give it.
pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { format!("{path:?}") }
}

/// Says where the figures of `record`, which was read from `path`, are from.
pub fn origin(record: &Record, path: &Path) -> Origin {
    let file = if path == "-" { name(path) } else { path.display().to_string() };
    Origin { host: record.host.name.clone(), time: record.time.clone(), file: Some(file) }
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, _) = if path == "-" {
        if io::IsTerminal::is_terminal(&io::stdin()) && Stream::Stderr.is_terminal() {
            complain("note", "paste the text, then press Ctrl-D on an empty line");
        }
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let facts = file.metadata()?;
        ensure!(
            !facts.is_dir(),
            "it is a directory; name the files in it, as in {:?}",
            path.join("*")
        );
        (Box::new(file), facts.len())
    };
    ensure!(size <= MOST_BYTES as u64, ReadError::TooLarge);
    let mut bytes = Vec::with_capacity(size as usize + 1);
    source.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
