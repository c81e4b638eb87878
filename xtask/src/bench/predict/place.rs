//! Runs a script on this host, under a filter, in gVisor or in a guest.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Deserializer, Value};

use super::programs::TOOLS;
use crate::bench::Bench;
use crate::shell;

/// This many steps make a system call about three times as dear.
const FILTER_STEPS: &str = "1000";

#[derive(Clone, Copy)]
pub enum Place {
    Host,
    Filter,
    Gvisor,
    /// With these arguments for its kernel.
    Guest(&'static str),
}

impl Place {
    /// The JSON values that `script` prints. It runs in the scratch folder, with `$ktoll` and a `$cpu`.
    pub fn run(self, bench: &Bench, script: &str) -> Result<Vec<Value>> {
        let folder = bench.scratch.path();
        let mut cpu = last_cpu()?;
        let mut command = Command::new("env");
        match self {
            Self::Host => {}
            Self::Filter => _ = command.arg(folder.join("costly_filter")).arg(FILTER_STEPS),
            Self::Gvisor => {
                command.args(["taskset", "-c", &std::mem::take(&mut cpu).to_string()]);
                command.args(["runsc", "--network=none", "--ignore-cgroups", "do"]);
            }
            Self::Guest(append) => {
                command.arg(std::env::current_exe()?);
                command.args(["guest", "--kernel", "6.12", "--smp", "1", "--timeout", "900"]);
                command.args(TOOLS.iter().flat_map(|tool| ["--with", tool]));
                command.arg("--with").arg(folder).arg("--with").arg(&bench.ktoll);
                command.args(["--append", append, "--"]);
                cpu = 0;
            }
        }
        let script =
            format!("cd \"$1\"; ktoll=$2 cpu={cpu}; export LC_ALL=C; mkdir -p out\n{script}");
        command.args(["dash", "-ec", &script, "dash"]).arg(folder).arg(&bench.ktoll);
        let stdout = shell::capture(command.stdin(Stdio::null()))?.stdout;
        Ok(Deserializer::from_str(&stdout).into_iter().collect::<Result<_, _>>()?)
    }
}

fn last_cpu() -> Result<usize> {
    let allowed = rustix::thread::sched_getaffinity(None)?;
    let cpu = (0..rustix::thread::CpuSet::MAX_CPU).rfind(|&cpu| allowed.is_set(cpu));
    cpu.context("no CPU is allowed")
}
