//! Where results go: a standard stream and, with `-o`, a file as well.

mod file;
mod stream;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use ktoll_formats::{Entry, Format, Style, render, render_listing, text};
use ktoll_record::Record;

use self::file::Destination;
pub use self::stream::Stream;

/// The flags of every command that has results.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// The form to print
    #[arg(long, default_value = "table", value_parser = format_parser())]
    format: Format,

    /// Save to FILE too, in the form that its extension names, such as .json or .csv
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(Format::name))
        .try_map(|name| name.parse::<Format>())
}

/// Places for a result, checked before the work that makes it.
pub struct Output {
    stream: Stream,
    format: Format,
    file: Option<Destination>,
}

impl Output {
    pub fn prepare(args: OutputArgs, stream: Stream) -> Result<Self> {
        let file = args.output.map(|path| Destination::check(path, args.format)).transpose()?;
        Ok(Self { stream, format: args.format, file })
    }

    /// Prints and saves a record. Its warnings come last, where they will be seen.
    pub fn record(&self, record: &Record) -> Result<()> {
        let delivered = self.deliver(|format, style| Ok(render(record, format, style)));
        for warning in &record.warnings {
            complain("warning", &warning.to_string());
        }
        delivered
    }

    pub fn listing(&self, entries: &[Entry]) -> Result<()> {
        self.deliver(|format, style| Ok(render_listing(entries, format, style)?))
    }

    /// Tries both places, so that a failure in one does not lose the result.
    fn deliver(&self, render: impl Fn(Format, &Style) -> Result<String>) -> Result<()> {
        let saved = self.file.as_ref().map_or(Ok(()), |file| {
            render(file.format, &Style::default()).and_then(|text| file.save(&text))
        });
        let printed = self.stream.write(&render(self.format, &self.stream.style())?);
        saved.and(printed.context("cannot print the results"))
    }
}

/// Writes a warning or an error to stderr.
pub fn complain(label: &str, message: &str) {
    // If stderr fails there is nowhere left to say so.
    let _ = Stream::Stderr.write(&format!("{label}: {}\n", text::printable(message)));
}
