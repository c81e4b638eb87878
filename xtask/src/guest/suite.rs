//! Builds the suites, and shares them out among as few boots as their settings allow.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::boot::{Boot, Job};
use super::kernel::{Kernel, SERIES};
use super::suites::SUITES;
use super::{Args, qemu};
use crate::shell;

/// Makes files for one kernel, such as a module, and returns their paths.
pub type Prepare = fn(&Kernel) -> Result<Vec<PathBuf>>;

/// An integration test that runs in a guest.
pub struct Suite {
    pub package: &'static str,
    /// The test target, which starts with `guest_`.
    pub test: &'static str,
    /// Arguments for the test binary, such as a filter.
    pub arguments: &'static [&'static str],
    pub kernels: &'static [&'static str],
    /// Arguments for the kernel.
    pub append: &'static str,
    pub smp: &'static str,
    pub cpu: &'static str,
    /// Programs on `PATH`, or paths from the top of the repository.
    pub with: &'static [&'static str],
    pub prepare: Option<Prepare>,
}

impl Suite {
    pub const fn new(package: &'static str, test: &'static str) -> Self {
        Self {
            package,
            test,
            arguments: &[],
            kernels: &SERIES,
            append: "",
            smp: qemu::DEFAULT_SMP,
            cpu: qemu::DEFAULT_CPU,
            with: &[],
            prepare: None,
        }
    }

    /// A kernel given by its path stands in for any series.
    fn kernels(&self, args: &Args) -> Vec<String> {
        let own = || self.kernels.iter().map(|&name| name.to_owned()).collect();
        let mut names = args.kernels().unwrap_or_else(own);
        names.retain(|name| self.kernels.contains(&&**name) || !SERIES.contains(&&**name));
        names
    }

    fn job(&self, built: &[Executable], kernel: &Kernel, args: &Args) -> Result<Job> {
        let own = || built.iter().filter(|executable| executable.package == self.package);
        let test = own().find(|executable| executable.test.as_deref() == Some(self.test));
        let test = test.with_context(|| format!("{} has no test {}", self.package, self.test))?;
        let mut words = vec![test.path.clone()];
        words.extend(self.arguments.iter().map(|&word| word.to_owned()));
        words.extend(args.command.iter().cloned());
        // A filter that matches nothing would pass. Listing runs no test.
        let listing = shell::capture(Command::new(&test.path).args(&words[1..]).arg("--list"))?;
        ensure!(listing.stdout.contains(": test"), "no test of {} is selected", self.test);

        let mut files = args.with.clone();
        files.extend(own().filter(|built| built.test.is_none()).map(|bin| bin.path.clone().into()));
        files.extend(self.with.iter().map(|name| {
            super::files::find_program(Path::new(name)).unwrap_or(shell::root().join(name))
        }));
        if let Some(prepare) = self.prepare {
            files.extend(prepare(kernel).with_context(|| format!("cannot prepare {}", self.test))?);
        }
        Ok(Job { name: self.test.to_owned(), words, folder: test.folder.clone(), files })
    }
}

pub fn boots(args: &Args) -> Result<Vec<Boot>> {
    let known: Vec<_> = SUITES.iter().map(|suite| suite.test).collect();
    for name in &args.suite {
        ensure!(known.contains(&&**name), "no suite is called {name}: try {}", known.join(", "));
    }
    let built = build(&args.suite)?;
    for test in built.iter().filter_map(|executable| executable.test.as_deref()) {
        ensure!(known.contains(&test), "{test} would never run: add it to guest/suites.rs");
    }
    let chosen = |suite: &&Suite| args.suite.is_empty() || args.suite.contains(&suite.test.into());
    let mut boots = Vec::<Boot>::new();
    for suite in SUITES.iter().filter(chosen) {
        let kernels = suite.kernels(args);
        if kernels.is_empty() {
            eprintln!("guest: leaving out {}, which needs {:?}", suite.test, suite.kernels);
        }
        for name in kernels {
            let kernel = Kernel::get(&name)?;
            let job = suite.job(&built, &kernel, args)?;
            let machine = args.machine(suite.append, suite.smp, suite.cpu);
            match boots.iter_mut().find(|boot| boot.kernel.name == name && boot.machine == machine)
            {
                Some(boot) => boot.jobs.push(job),
                None => boots.push(Boot { kernel, machine, jobs: vec![job] }),
            }
        }
    }
    ensure!(!boots.is_empty(), "no suite runs on the chosen kernels");
    Ok(boots)
}

/// A test or a binary that Cargo built.
struct Executable {
    package: String,
    /// The package's folder.
    folder: PathBuf,
    /// The target's name, if it is a test.
    test: Option<String>,
    path: String,
}

/// Selecting the whole workspace gives every dependency the features that it has under
/// `cargo test --workspace`, so that nothing is compiled twice.
fn build(tests: &[String]) -> Result<Vec<Executable>> {
    let mut cargo = shell::cargo();
    cargo.args(["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
    let every = ["guest_*".to_owned()];
    for test in if tests.is_empty() { &every } else { tests } {
        cargo.args(["--test", test]);
    }
    let messages = shell::capture(cargo.stderr(Stdio::inherit()))?.stdout;
    Ok(messages.lines().filter_map(executable).collect())
}

fn executable(message: &str) -> Option<Executable> {
    let message: Value = serde_json::from_str(message).ok()?;
    let target = &message["target"];
    // A package's id is `URL#name@version`, or `URL#version` if its folder has its name.
    let (url, fragment) = message["package_id"].as_str()?.rsplit_once('#')?;
    let package = fragment.split_once('@').map(|(name, _)| name).or(url.rsplit('/').next())?;
    Some(Executable {
        package: package.to_owned(),
        folder: Path::new(message["manifest_path"].as_str()?).parent()?.to_owned(),
        test: target["name"].as_str().filter(|_| target["kind"][0] == "test").map(str::to_owned),
        path: message["executable"].as_str()?.to_owned(),
    })
}
