//! Tasks for ktoll's developers: `cargo xtask --help`.

mod bench;
mod c_library;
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
    /// Build the C library, and lay out its header, libraries and pkg-config file
    CLibrary(c_library::Args),
    /// Rewrite the generated files
    Generate(generate::Args),
    /// Run a command or the test suites as root, on emulated kernels
    Guest(guest::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::CLibrary(args) => c_library::run(&args),
        Task::Generate(args) => generate::run(&args),
        Task::Guest(args) => guest::run(&args),
    }
}
