//! The parts of the benchmark, and the programs that each needs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};

use super::scores::Scores;
use super::{Bench, batch, explain, measure, measure_all, module, polled, profile};
use crate::guest::find_program;

pub struct Part {
    /// `group` or `group.part`.
    pub name: &'static str,
    pub about: &'static str,
    pub runs: u32,
    /// Programs, each as `program` or as `program:its Debian package`.
    needs: &'static str,
    pub run: fn(&Bench, &mut Scores) -> Result<()>,
}

const PARTS: &[Part] = &[
    Part {
        name: "measure",
        about: "The price list: time, memory, agreement with peers and repeatability",
        runs: 20,
        needs: "cc:gcc perf:linux-perf stress-ng taskset:util-linux",
        run: measure::run,
    },
    Part {
        name: "measure.all",
        about: "Every experiment: time, memory, progress, and what a kill leaves behind",
        runs: 1,
        needs: "script:bsdutils",
        run: measure_all::run,
    },
    Part {
        name: "explain",
        about: "The time that explain takes, and whether its causes repeat",
        runs: 10,
        needs: "",
        run: explain::run,
    },
    Part {
        name: "report.log",
        about: "Time and memory for strace logs of 1 GB and 10 GB, and their counts",
        runs: 2,
        needs: "strace find:findutils",
        run: super::strace_log::run,
    },
    Part {
        name: "batch.auto",
        about: "The auto executor against plain calls, for every case and size",
        runs: 5,
        needs: "",
        run: batch::run,
    },
    Part {
        name: "batch.module",
        about: "The kernel module against plain calls, in emulated guests",
        runs: 5,
        needs: "busybox:busybox-static make qemu-system-x86_64:qemu-system-x86 sparse",
        run: module::run,
    },
    Part {
        name: "batch.polled",
        about: "The polled executor: its caller's system calls, and its time against plain calls",
        runs: 5,
        needs: "cc:gcc strace",
        run: polled::on_this_host,
    },
    Part {
        name: "batch.polled-guest",
        about: "The polled executor against the kernel module, in an emulated guest",
        runs: 5,
        needs: "busybox:busybox-static make qemu-system-x86_64:qemu-system-x86 sparse",
        run: polled::against_the_module,
    },
    Part {
        name: "profile.counts",
        about: "Counts and errors against strace's",
        runs: 1,
        needs: "cc:gcc make strace",
        run: profile::exactness::counts,
    },
    Part {
        name: "profile.scripts",
        about: "The site of a function that takes a tenth of its loop, in Python, Node.js and Java",
        runs: 3,
        needs: "/usr/bin/python3:python3 node:nodejs javac:default-jdk-headless",
        run: profile::scripts::sites,
    },
    Part {
        name: "profile.python",
        about: "The cost of Python's frames, against the same profile without them",
        runs: 9,
        needs: "/usr/bin/python3:python3",
        run: profile::scripts::cost,
    },
    Part {
        name: "profile.pythons",
        about: "Each --python's frames against its own view of its stack; see scripts/test-pythons",
        runs: 1,
        needs: "/usr/bin/python3:python3",
        run: profile::scripts::pythons,
    },
    Part {
        name: "profile.added",
        about: "The time added to a call, against strace, bpftrace and syscount",
        runs: 15,
        needs: "cc:gcc strace bpftrace syscount:libbpf-tools taskset:util-linux",
        run: profile::added::run,
    },
    Part {
        name: "profile.start",
        about: "Start-up and report, on `true`",
        runs: 10,
        needs: "strace",
        run: profile::footprint::start,
    },
    Part {
        name: "profile.memory",
        about: "Memory at 1 and at 100 million calls, or a hundredth of those with ptrace",
        runs: 1,
        needs: "cc:gcc taskset:util-linux",
        run: profile::footprint::memory,
    },
    Part {
        name: "profile.wasters",
        about: "--all on three wasters among 200 quiet processes, in a PID namespace",
        runs: 5,
        needs: "cc:gcc make chrt:util-linux unshare:util-linux",
        run: profile::machine::wasters,
    },
    Part {
        name: "profile.crowd",
        about: "--all on 1,000 busy processes: losses, memory and the time to report",
        runs: 3,
        needs: "cc:gcc make chrt:util-linux unshare:util-linux",
        run: profile::machine::crowd,
    },
    Part {
        name: "profile.processes",
        about: "10,000 and 40,000 short-lived processes",
        runs: 1,
        needs: "cc:gcc make",
        run: profile::exactness::processes,
    },
    Part {
        name: "profile.real",
        about: "User share, estimated run time and slowdown, for seven commands and three servers",
        runs: 5,
        needs: "cc:gcc git make nginx perf:linux-perf pgbench:postgresql /usr/bin/python3:python3 \
            redis-server setpriv:util-linux taskset:util-linux wrk",
        run: profile::real::run,
    },
    Part {
        name: "profile.waste",
        about: "Top findings and predicted savings for waste.toml",
        runs: 7,
        needs: "dash perl /usr/bin/python3:python3 sqlite3",
        run: profile::waste::run,
    },
    Part {
        name: "profile.findings",
        about: "Top findings and predicted savings for programs from public bug reports",
        runs: 3,
        needs: "cc:gcc dash perl /usr/bin/python3:python3",
        run: profile::findings::run,
    },
    Part {
        name: "stalls.planted",
        about: "Planted stalls, and run-queue delay and throttling against the kernel's figures",
        runs: 3,
        needs: "cc:gcc javac:default-jdk-headless make /usr/bin/python3:python3",
        run: profile::stalls::planted::run,
    },
    Part {
        name: "stalls.idle",
        about: "Stalls and findings for five idle servers",
        runs: 1,
        needs: "go:golang-go javac:default-jdk-headless nginx pgbench:postgresql redis-server \
            setpriv:util-linux taskset:util-linux",
        run: profile::stalls::idle::run,
    },
    Part {
        name: "stalls.switch",
        about: "The time added to a switch, against offcputime",
        runs: 7,
        needs: "cc:gcc offcputime:libbpf-tools taskset:util-linux",
        run: profile::stalls::cost::switch,
    },
    Part {
        name: "stalls.growth",
        about: "Memory, and the size of the record and the page, at ten times the duration",
        runs: 1,
        needs: "cc:gcc make",
        run: profile::stalls::cost::growth,
    },
    Part {
        name: "run.gains",
        about: "dash, Perl and dd, with and without ktoll run",
        runs: 7,
        needs: "dash perl",
        run: super::run::gains,
    },
    Part {
        name: "run.costs",
        about: "The start-up time of ktoll run, and its cost to programs that it cannot help",
        runs: 31,
        needs: "cc:gcc dash",
        run: super::run::costs,
    },
    Part {
        name: "run.memory",
        about: "The memory that ktoll run adds to a process with many files",
        runs: 1,
        needs: "cc:gcc",
        run: super::run::memory,
    },
    Part {
        name: "tune.gains",
        about: "Winners against trying every setting, and reported gains against hyperfine",
        runs: 8,
        needs: "cc:gcc hyperfine /usr/bin/python3:python3 taskset:util-linux",
        run: super::tune::commands::gains,
    },
    Part {
        name: "tune.none",
        about: "How often four programs that no setting helps are told so",
        runs: 5,
        needs: "cc:gcc hyperfine perl taskset:util-linux",
        run: super::tune::commands::no_gains,
    },
    Part {
        name: "tune.time",
        about: "The time to tune a command of half a second",
        runs: 1,
        needs: "cc:gcc /usr/bin/python3:python3 taskset:util-linux",
        run: super::tune::commands::time,
    },
    Part {
        name: "tune.servers",
        about: "The gain, if any, for memcached, Redis, PostgreSQL, a Python server and a Java one",
        runs: 1,
        needs: "ab:apache2-utils javac:default-jdk-headless memcached memcslap:libmemcached-tools \
            pgbench:postgresql /usr/bin/python3:python3 redis-server setpriv:util-linux",
        run: super::tune::servers::run,
    },
    Part {
        name: "predict.filter",
        about: "Predictions for ten programs under a costly seccomp filter, against real runs",
        runs: 11,
        needs: "as:binutils bc cc:gcc cpio lz4 m4 zsh zstd taskset:util-linux",
        run: super::predict::filter,
    },
    Part {
        name: "predict.gvisor",
        about: "The same under gVisor",
        runs: 3,
        needs: "as:binutils bc cc:gcc cpio lz4 m4 zsh zstd runsc taskset:util-linux",
        run: super::predict::gvisor,
    },
    Part {
        name: "predict.guests",
        about: "The same between emulated guests with mitigations=off and pti=on",
        runs: 3,
        needs: "busybox:busybox-static as:binutils bc cc:gcc cpio lz4 m4 zsh zstd \
            qemu-system-x86_64:qemu-system-x86 taskset:util-linux",
        run: super::predict::guests,
    },
    Part {
        name: "watch",
        about: "CPU time among 1,000 processes, and rates against vmstat's; one run per second",
        runs: 20,
        needs: "cc:gcc vmstat:procps",
        run: super::watch::run,
    },
    Part {
        name: "compare.gate",
        about: "How often the gate fails, on reruns and under a costly seccomp filter",
        runs: 15,
        needs: "cc:gcc",
        run: super::compare::gate::run,
    },
    Part {
        name: "compare.counts",
        about: "The gates on reruns of unchanged programs under ptrace, and on one added call",
        runs: 100,
        needs: "cc:gcc perl:perl-base /usr/bin/python3:python3 sqlite3 xz:xz-utils",
        run: super::compare::counts::run,
    },
    Part {
        name: "compare.fleet",
        about: "Time and memory for 1,000 and 10,000 hosts, with the page",
        runs: 3,
        needs: "",
        run: super::compare::fleet::run,
    },
];

impl Part {
    pub fn group(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(group, _)| group)
    }

    fn matches(&self, name: &str) -> bool {
        name == self.name || name == self.group()
    }
}

/// Returns the named parts, or every part if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Part>> {
    for name in names {
        let known = PARTS.iter().any(|part| part.matches(name));
        ensure!(known, "no part is called {name}; --list shows them all");
    }
    let chosen = |part: &&Part| names.is_empty() || names.iter().any(|name| part.matches(name));
    Ok(PARTS.iter().filter(chosen).collect())
}

pub fn check_packages(parts: &[&Part]) -> Result<()> {
    let missing = Vec::from_iter(missing_packages(parts.iter().map(|part| part.needs)));
    ensure!(missing.is_empty(), "programs are missing: sudo apt-get install {}", missing.join(" "));
    Ok(())
}

fn missing_packages<'a>(needs: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let missing = |need: &'a str| {
        let (program, package) = need.split_once(':').unwrap_or((need, need));
        let program = Path::new(program);
        let found = program.is_absolute() && program.exists() || find_program(program).is_some();
        (!found).then_some(package)
    };
    needs.flat_map(str::split_whitespace).filter_map(missing).collect()
}

#[cfg(test)]
mod tests {
    use super::{PARTS, missing_packages, select};

    #[test]
    fn a_name_chooses_a_group_or_a_part() {
        let count = |name: &str| select(&[name.to_owned()]).map(|parts| parts.len()).ok();
        assert_eq!(select(&[]).unwrap().len(), PARTS.len());
        let in_group = PARTS.iter().filter(|part| part.name.starts_with("profile.")).count();
        assert_eq!(
            [count("profile"), count("profile.start"), count("prof")],
            [Some(in_group), Some(1), None]
        );
    }

    #[test]
    fn names_each_missing_package_once() {
        let needs = ["sh:dash no-such-tool:tools /bin/sh:dash", "/no/such:tools no-such-peer"];
        assert_eq!(Vec::from_iter(missing_packages(needs.into_iter())), ["no-such-peer", "tools"]);
    }
}
