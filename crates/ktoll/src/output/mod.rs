//! Where results go: a standard stream and, with `-o`, files as well.

mod file;
mod stream;

use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ktoll_advice::compare;
use ktoll_record::{Comparison, Record, Warning, WarningKind};
use ktoll_render::{Entry, Format, Kind, Style, render_bytes, render_listing, text};

pub use self::file::Destination;
pub use self::stream::Stream;

/// The flags of every command that has results.
#[derive(Clone, clap::Args)]
pub struct OutputArgs {
    /// The format to print
    #[arg(long, default_value = "table", value_parser = format_parser(Format::ALL.iter().copied()))]
    format: Format,

    /// Also save to FILE, in the format given by its extension, such as .json; may be repeated
    #[arg(short, long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
}

impl OutputArgs {
    /// Refuses to save over one of the files that the result is made from.
    pub fn spare<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
        let identity = |path: &Path| {
            path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
        };
        let saved = Vec::from_iter(self.output.iter().filter_map(|path| identity(path)));
        for input in inputs {
            let is_spared = identity(input).is_none_or(|file| !saved.contains(&file));
            ensure!(is_spared, "-o would replace {input:?}, which is an input; give another name");
        }
        Ok(())
    }
}

/// Narrows `--format` and its help, as in `#[command(mut_arg("format", formats_for(kind)))]`.
pub fn formats_for(kind: Kind) -> impl FnOnce(clap::Arg) -> clap::Arg {
    move |arg| arg.value_parser(format_parser(Format::suiting(kind)))
}

fn format_parser(formats: impl Iterator<Item = Format>) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(formats.map(|format| format.name()))
        .try_map(|name| name.parse::<Format>())
}

/// Places for a result, checked before the work that makes it.
pub struct Output {
    stream: Stream,
    format: Format,
    files: Vec<Destination>,
    rows: Option<usize>,
}

impl Output {
    /// Refuses a format or a file that cannot take a result of this kind.
    pub fn prepare(args: OutputArgs, stream: Stream, kind: Kind) -> Result<Self> {
        let format = args.format.check(kind)?;
        ensure!(!(format.is_binary() && stream.is_terminal()), not_for_terminal(format));
        let files = args.output.into_iter().map(|path| Destination::check(path, format, kind));
        Ok(Self { stream, format, files: files.collect::<Result<_>>()?, rows: None })
    }

    /// Refuses a format or a file that cannot take all of these records.
    pub fn prepare_for(args: OutputArgs, stream: Stream, records: &[Record]) -> Result<Self> {
        let mut kinds = Vec::from_iter(records.iter().map(Kind::of));
        kinds.dedup();
        let checked = kinds.into_iter().map(|kind| Self::prepare(args.clone(), stream, kind));
        checked.collect::<Result<Vec<_>>>()?.pop().context("there is no record to write")
    }

    /// Sets the most rows in each of a table's lists. `None` keeps each to a few.
    pub fn top(self, rows: Option<NonZeroUsize>) -> Self {
        Self { rows: rows.map(NonZeroUsize::get), ..self }
    }

    /// A format that was asked for and that refuses a profile without stacks, if there is one.
    pub fn needing_stacks(&self) -> Option<Format> {
        self.files.iter().map(|file| file.format).chain([self.format]).find(Format::needs_stacks)
    }

    /// Prints and saves a record. Its warnings come last, where they will be seen.
    pub fn record(&self, record: &Record) -> Result<()> {
        self.records(std::slice::from_ref(record))
    }

    /// Prints and saves records as one document.
    pub fn records(&self, records: &[Record]) -> Result<()> {
        let overview = self.overview(records, Some(self.format));
        let delivered = self
            .deliver(|format, style| Ok(render_bytes(records, overview.as_ref(), format, style)?));
        // Text after a binary document would spoil it, and the document holds the warnings itself.
        if self.format.is_binary() && self.stream == Stream::Stderr {
            return delivered;
        }
        for (number, record) in (1..).zip(records) {
            let file = record.source.as_ref().and_then(|source| source.file.as_ref());
            let whose = match file.or(record.host.name.as_ref()) {
                _ if records.len() == 1 => String::new(),
                Some(name) => format!("{name}: "),
                None => format!("record {number}: "),
            };
            // Whether a document on stderr can be parsed must not depend on the host's load.
            let would_spoil = |warning: &&Warning| {
                use WarningKind::{BusyHost, CpuThrottling, StealTime};
                self.stream == Stream::Stderr
                    && !self.format.is_report()
                    && matches!(warning.warning, BusyHost | StealTime | CpuThrottling)
            };
            for warning in record.warnings.iter().filter(|warning| !would_spoil(warning)) {
                complain("warning", &format!("{whose}{warning}"));
            }
        }
        delivered
    }

    /// The form to print, for a command that prints as it goes.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Saves a record to every file that it can, and prints nothing.
    pub fn save(&self, record: &Record) -> Result<()> {
        self.save_all(std::slice::from_ref(record))
    }

    /// Whether there is any file to save to.
    pub fn saves(&self) -> bool {
        !self.files.is_empty()
    }

    /// Saves records as one document, and prints nothing.
    pub fn save_all(&self, records: &[Record]) -> Result<()> {
        let style = Style { rows: self.rows, ..Style::default() };
        let overview = self.overview(records, None);
        let render = |format| render_bytes(records, overview.as_ref(), format, &style);
        let save = |file: &Destination| file.save(&render(file.format)?);
        Vec::from_iter(self.files.iter().map(save)).into_iter().collect()
    }

    /// Compares the price lists among `records`, if a file or the `printed` format will show that.
    fn overview(&self, records: &[Record], printed: Option<Format>) -> Option<Comparison> {
        let mut formats = self.files.iter().map(|file| file.format).chain(printed);
        formats.any(|format| format.is_report()).then(|| compare::overview(records))?
    }

    /// For a record that has been saved already.
    pub fn without_files(self) -> Self {
        Self { files: Vec::new(), ..self }
    }

    pub fn listing(&self, entries: &[Entry]) -> Result<()> {
        self.deliver(|format, style| Ok(render_listing(entries, format, style)?.into_bytes()))
    }

    /// Tries every place, so that a failure in one does not lose the result.
    fn deliver(&self, render: impl Fn(Format, &Style) -> Result<Vec<u8>>) -> Result<()> {
        let render = |format, style| render(format, &Style { rows: self.rows, ..style });
        let save = |file: &Destination| file.save(&render(file.format, Style::default())?);
        let saved: Vec<_> = self.files.iter().map(save).collect();
        let printed = self.stream.write_bytes(&render(self.format, self.stream.style())?);
        saved.into_iter().chain([printed.context("cannot print the results")]).collect()
    }
}

fn not_for_terminal(format: Format) -> String {
    let extension = format.extension();
    format!("{format} is binary and would garble a terminal; save it with -o FILE.{extension}")
}

/// Writes an error and its causes to stderr, with the limit to raise if one was hit.
pub fn print_error(error: &anyhow::Error) {
    let remedy = crate::limits::remedy(error).map(|remedy| format!("; {remedy}"));
    complain("error", &format!("{error:#}{}", remedy.unwrap_or_default()));
}

/// Writes a note, a warning or an error to stderr.
pub fn complain(label: &str, message: &str) {
    // If stderr fails there is nowhere left to say so.
    let _ = Stream::Stderr.write(&format!("{label}: {}\n", text::printable(message)));
}
