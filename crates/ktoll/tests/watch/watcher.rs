//! A running `ktoll watch` whose intervals a test reads one by one.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use ktoll_record::{Activity, Record};

pub fn activity(json: &str) -> Activity {
    Record::from_json(json).unwrap().activity().unwrap().clone()
}

/// A child that does not outlive its test.
pub struct Killed(pub Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Watcher {
    pub child: Killed,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Watcher {
    /// Returns after the first interval.
    pub fn start(command: &mut Command) -> Self {
        command.args(["--format", "jsonl", "--top", "all"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut watcher = Self { child: Killed(child), lines };
        watcher.next();
        watcher
    }

    pub fn next(&mut self) -> Activity {
        activity(&self.lines.next().expect("ktoll watch ended").unwrap())
    }

    /// The first interval that `wanted` accepts. The limit only turns a hang into a failure.
    pub fn until(&mut self, what: &str, mut wanted: impl FnMut(&Activity) -> bool) -> Activity {
        let found = (0..1200).map(|_| self.next()).find(|activity| wanted(activity));
        found.unwrap_or_else(|| panic!("never happened: {what}"))
    }
}
