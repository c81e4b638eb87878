//! Where records come from: a file, a folder or, for `-`, standard input, in any format that ktoll
//! reads.

mod folder;
mod pricing;
mod thread_files;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ktoll_import::{MAX_LOG_BYTES, ReadError, ThreadFile};
use ktoll_record::{Origin, Record};

pub use self::pricing::PriceArgs;
use self::thread_files::Source;
use crate::output::{Stream, complain};

/// Gives `take` each record of a file or a folder, with its file, and holds only one file at a time.
pub fn each(path: &Path, mut take: impl FnMut(&Path, Record) -> Result<()>) -> Result<()> {
    let (is_folder, mut found) = (path != "-" && path.is_dir(), false);
    for source in
        thread_files::grouped(if is_folder { folder::files(path)? } else { vec![path.into()] })
    {
        let (file, records) = open(source)?;
        for record in records {
            // An earlier result may have been saved beside its inputs.
            if !is_folder || record.comparison().is_none() {
                found = true;
                take(&file, record)?;
            }
        }
    }
    ensure!(found, "{} holds no price list, profile or record of activity", name(path));
    Ok(())
}

/// The records of all these files and folders.
pub fn all(paths: &[PathBuf]) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for source in thread_files::grouped(paths.iter().cloned()) {
        match source {
            Source::File(path) => each(&path, |_, record| {
                records.push(record);
                Ok(())
            })?,
            threads => records.extend(open(threads)?.1),
        }
    }
    Ok(records)
}

/// Gives `take` each record to compare, with the number and the name of its side, and its file.
///
/// Each path is a side. But a lone paste with several outputs from one host has a side for each.
pub fn each_side(
    paths: &[&Path],
    mut take: impl FnMut(usize, String, String, Record) -> Result<()>,
) -> Result<()> {
    if let &[paste] = paths
        && !paste.is_dir()
    {
        let records = all(&[paste.to_owned()])?;
        let is_alike = |it: &Record| it.source.is_some() && it.host.name == records[0].host.name;
        let is_paste = records.iter().all(is_alike);
        return records.into_iter().enumerate().try_for_each(|(nth, record)| {
            let line = record.source.as_ref().and_then(|source| source.line).filter(|_| is_paste);
            let name = label(paste) + &line.map(|line| format!(":{line}")).unwrap_or_default();
            take(if is_paste { nth } else { 0 }, name.clone(), name, record)
        });
    }
    paths.iter().enumerate().try_for_each(|(nth, path)| {
        each(path, |file, record| take(nth, label(path), label(file), record))
    })
}

/// Refuses a command line that names standard input twice.
pub fn check_stdin<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<()> {
    ensure!(paths.filter(|path| *path == "-").count() < 2, "standard input can be read only once");
    Ok(())
}

/// The records of a source, and the name that they go by.
fn open(source: Source) -> Result<(PathBuf, Vec<Record>)> {
    match source {
        Source::File(path) => records(&path).map(|records| (path, records)),
        Source::Threads(prefix, files) => {
            let pattern = prefix.with_added_extension("*");
            let records = ThreadFile::records(files, &label(&pattern));
            let records = records.with_context(|| format!("cannot read {}", name(&pattern)))?;
            Ok((pattern, records))
        }
    }
}

/// Opens the one or more records in a file. An error names it.
fn records(path: &Path) -> Result<Vec<Record>> {
    let file = (path != "-").then(|| path.to_string_lossy());
    let opened = stream(path).and_then(|stream| Ok(ktoll_import::read(stream, file.as_deref())?));
    opened.with_context(|| format!("cannot read {}", name(path)))
}

/// Opens the record at `path`, which must be the only one there.
pub fn record(path: &Path) -> Result<Record> {
    let mut records = open(thread_files::of(path))?.1;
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

/// `path` as records give it, without quotes.
pub fn label(path: &Path) -> String {
    if path == "-" { name(path) } else { path.display().to_string() }
}

/// Says where the figures of `record`, which was read from `path`, are from.
pub fn origin(record: &Record, path: &Path) -> Origin {
    Origin::new(&record.host, record.time.clone(), Some(label(path)))
}

fn stream(path: &Path) -> Result<Box<dyn Read>> {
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
            "it is a directory, where one record is needed; name a file in it"
        );
        (Box::new(file), facts.len())
    };
    ensure!(size <= MAX_LOG_BYTES, ReadError::LogTooLarge);
    Ok(source)
}
