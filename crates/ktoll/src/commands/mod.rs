//! The subcommands, one to a file.

mod measure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Measure what calls, clocks and context switches cost on this machine
    Measure(measure::Args),
}

impl Command {
    /// Gives the exit status. `command_line` is for the record.
    pub fn run(self, command_line: Vec<String>) -> anyhow::Result<u8> {
        match self {
            Self::Measure(args) => measure::run(args, command_line),
        }
    }
}
