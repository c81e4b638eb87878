//! Tasks for ktoll's developers: `cargo xtask --help`.

mod bench;
mod ebpf;
mod generate;
mod guest;
mod shell;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure ktoll against its targets, beside its peers
    Bench(bench::Args),
    /// Rewrite the generated files
    Generate(generate::Args),
    /// Run a command or the test suites as root, on emulated kernels
    Guest(guest::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Generate(args) => generate::run(&args),
        Task::Guest(args) => guest::run(&args),
    }
}
