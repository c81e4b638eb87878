//! The table of targets and figures.

use anyhow::{Error, Result, ensure};

#[derive(Default)]
pub struct Scores {
    rows: usize,
    missed: usize,
    failed: Vec<&'static str>,
}

impl Scores {
    /// Starts the table of a part.
    pub fn begin(&mut self, part: &str) {
        println!("\n## {part}\n");
        self.rows = 0;
    }

    /// Notes a part that could not be measured.
    pub fn fail(&mut self, part: &'static str, error: &Error) {
        eprintln!("{part} failed: {error:#}");
        self.failed.push(part);
    }

    /// Prints a figure beside its target, as a Markdown row.
    pub fn target(&mut self, what: &str, target: &str, figure: String, met: bool) {
        self.missed += usize::from(!met);
        self.row([what, target, &figure, if met { "yes" } else { "**no**" }]);
    }

    /// Prints a figure that has no target.
    pub fn context(&mut self, what: &str, figure: String) {
        self.row([what, "", &figure, ""]);
    }

    fn row(&mut self, cells: [&str; 4]) {
        if self.rows == 0 {
            println!("| What | Target | Measured | Met |\n|---|---|---|---|");
        }
        self.rows += 1;
        println!("| {} |", cells.map(|cell| cell.replace('\n', " ")).join(" | "));
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.failed.is_empty(), "these parts failed: {}", self.failed.join(", "));
        ensure!(self.missed == 0, "{} targets were missed", self.missed);
        Ok(())
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
