//! Ranks a whole machine's programs and cgroups, and gives the costliest programs their own evidence.

use std::collections::{BTreeMap, HashMap};

use ktoll_ledger::{ClosedAccounts, syscall};
use ktoll_record::{Cgroup, Faults, Nanos, Profile, Program, Target, Toll};
use ktoll_stacks::Symbols;

use super::{counters, is_link, stacks, text, time};
use crate::ledger::{Book, Detail, Places, Task, beside_calls};
use crate::program_key::ProgramKey;
use crate::traced::Times;

/// The programs, and the cgroups, that are listed one by one.
const LISTED: usize = 100;
/// The programs that get a bill and findings of their own.
const JUDGED: usize = 10;
const DETAIL: Detail = Detail { tasks: 20, files: 200, places: 200 };
/// The probes sum faults by the name of the process. A program gets the rows of a name if it took
/// this share of their faults.
const OWN_FAULTS_SHARE: f64 = 0.9;

/// Some processes, taken as one.
#[derive(Default)]
struct Sum {
    task: Task,
    short_lived: u64,
}

impl Sum {
    fn add<'a>(&mut self, processes: impl IntoIterator<Item = &'a Task>, short_lived: u64) {
        for process in processes {
            self.task.absorb(process);
            self.task.instances += process.instances;
        }
        self.short_lived += short_lived;
    }

    fn paid_ns(&self) -> Nanos {
        time(&self.task.account, |sum| sum.cpu_ns) + beside_calls(&self.task.counters)
    }

    fn toll(&self, times: &Times) -> Toll {
        let (account, counters) = (&self.task.account, counters(&self.task, times));
        let mut by_call = BTreeMap::<_, u64>::new();
        for (key, sum) in account.entries() {
            *by_call.entry((key.abi, key.number)).or_default() += sum.cpu_ns;
        }
        let top_call = by_call.into_iter().max_by_key(|&(_, ns)| ns);
        let switches = [counters.voluntary_switches, counters.involuntary_switches];
        Toll {
            paid_ns: self.paid_ns(),
            cpu_ns: counters.outside_calls_ns.unwrap_or_default() + time(account, |it| it.cpu_ns),
            calls: account.entries().iter().map(|(_, sum)| sum.count).sum(),
            top_call: top_call.map(|((abi, number), _)| syscall::name(abi, number).into_owned()),
            page_faults: counters.page_faults(),
            switches: switches.into_iter().flatten().sum(),
            processes: self.task.instances,
            short_lived: self.short_lived,
        }
    }
}

/// The programs and the cgroups, the most paid first. Each list adds up to the whole machine.
pub fn rank(
    books: BTreeMap<ProgramKey, Book>,
    times: &Times,
    symbols: &mut Symbols,
) -> (Vec<Program>, Vec<Cgroup>) {
    let (mut cgroups, mut programs) = (BTreeMap::<_, Sum>::new(), Vec::new());
    for (key, mut book) in books {
        book.cut_to(DETAIL);
        let Book { accounts, places, short_lived, leader, .. } = book;
        let (accounts, mut sum) = (accounts.close(), Sum::default());
        sum.add(&accounts.processes, short_lived);
        // Such a book is of a process that became another program before it did anything.
        if sum.task.account.entries().is_empty() && sum.task.counters.cpu_ns.is_none() {
            continue;
        }
        cgroups.entry(key.cgroup.clone()).or_default().add([&sum.task], short_lived);
        let is_named = key.name != Program::OTHERS.as_bytes();
        let own = Own { accounts, places, pid: leader.map(|(_, pid)| pid) };
        programs.push((is_named.then_some((key, own)), sum));
    }
    let programs = listed(programs).into_iter().enumerate().map(|(rank, (named, sum))| {
        let (key, own) = named.unzip();
        let key = key.unwrap_or_else(|| ProgramKey::others(None));
        let pid = own.as_ref().and_then(|own| own.pid);
        let profile = own.filter(|_| rank < JUDGED).map(|it| it.evidence(times, symbols).into());
        let (name, toll) = (text(&key.name), sum.toll(times));
        Program { name, script: key.script, pid, cgroup: key.cgroup, toll, profile }
    });
    let cgroups = listed(Vec::from_iter(cgroups)).into_iter();
    (
        programs.collect(),
        cgroups.map(|(path, sum)| Cgroup { path, toll: sum.toll(times) }).collect(),
    )
}

/// The costliest entries that have a name, and then one without for all the rest.
fn listed<Name>(mut entries: Vec<(Option<Name>, Sum)>) -> Vec<(Option<Name>, Sum)> {
    entries.sort_by_cached_key(|(name, sum)| {
        (name.is_none(), std::cmp::Reverse(sum.paid_ns().0 as u64))
    });
    let named = entries.partition_point(|(name, _)| name.is_some());
    let rest = entries.split_off(named.min(LISTED)).into_iter().map(|(_, sum)| sum);
    let rest = rest.reduce(|mut rest, sum| {
        rest.add([&sum.task], sum.short_lived);
        rest
    });
    entries.extend(rest.map(|rest| (None, rest)));
    entries
}

/// What is kept of one program.
struct Own {
    accounts: ClosedAccounts,
    places: Places,
    pid: Option<u32>,
}

impl Own {
    fn evidence(self, times: &Times, symbols: &mut Symbols) -> Profile {
        let (stacks, other_stacks) = stacks::stacks(&self.places.user, &[], symbols);
        let lists = self.accounts.profile(|task| counters(task, times), is_link, &HashMap::new());
        // Without a target, a finding would take the length of the profile for the program's.
        let target = Target { pid: self.pid, all: self.pid.is_none(), ..Target::default() };
        Profile { target, stacks, other_stacks, ..lists }
    }
}

/// Gives each program's own evidence its part of what was collected only for the whole machine.
pub fn share_out(machine: &mut Profile) {
    for own in machine.programs.iter_mut().filter_map(|program| program.profile.as_deref_mut()) {
        (own.traced_ns, own.timed_run_ns) = (machine.traced_ns, machine.timed_run_ns);
        (own.lost, own.sampled_stacks) = (machine.lost, machine.sampled_stacks);
        own.rates.clone_from(&machine.rates);

        let has = |pid: Option<u32>| pid.is_some() && own.processes.iter().any(|it| it.pid == pid);
        own.stalls = machine.stalls.iter().filter(|stall| has(stall.pid)).cloned().collect();
        own.stall_count = (machine.stall_count == Some(machine.stalls.len() as u64))
            .then_some(own.stalls.len() as u64);

        let is_own = |row: &&Faults| {
            let namesakes = own.processes.iter().filter(|it| it.name == row.process);
            let all = machine.faults.iter().filter(|it| it.process == row.process);
            namesakes.map(|it| it.counters.page_faults()).sum::<u64>() as f64
                >= OWN_FAULTS_SHARE * all.map(|it| it.count).sum::<u64>() as f64
        };
        own.faults = machine.faults.iter().filter(is_own).cloned().collect();
    }
}
