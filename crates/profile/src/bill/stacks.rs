//! Shares each call's time out among the stacks that were sampled for it.

use std::collections::BTreeMap;

use ktoll_record::{Nanos, Process, Stack};
use ktoll_stacks::Symbols;

use super::text;
use crate::ledger::{Place, Weights};
use crate::syscall;

/// Stacks that a bill lists with their frames.
const LISTED: usize = 1000;

/// The stacks add up to the bill: time that no listed sample stands for has a stack without frames.
pub fn stacks(
    processes: &[Process],
    places: BTreeMap<Place, Weights>,
    mut symbols: Symbols,
) -> Vec<Stack> {
    let mut unexplained = BTreeMap::<_, (Nanos, Nanos)>::new();
    for process in processes {
        for call in &process.calls {
            let time = unexplained.entry((process.name.clone(), call.name.clone())).or_default();
            time.0 += call.cpu_ns.unwrap_or_default();
            time.1 += call.wait_ns.unwrap_or_default();
        }
    }
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (Place { process, call: (abi, number), stack }, weights) in places {
        let group = (text(&process), syscall::name(abi, number).into_owned());
        groups.entry(group).or_default().push((stack, weights));
    }

    let mut sampled = Vec::new();
    for (group, members) in groups {
        let Some(&(cpu, wait)) = unexplained.get(&group) else { continue };
        let total = |of: fn(&Weights) -> u64| members.iter().map(|(_, w)| of(w)).sum::<u64>();
        let share = |weights: &Weights, of: fn(&Weights) -> u64, total_of| match total_of {
            0 => weights.samples as f64 / total(|w| w.samples) as f64,
            _ => of(weights) as f64 / total_of as f64,
        };
        let (all_cpu, all_wait) = (total(|w| w.cpu), total(|w| w.wait));
        for (id, weights) in &members {
            let cpu_ns = cpu * share(weights, |w| w.cpu, all_cpu);
            let wait_ns = wait * share(weights, |w| w.wait, all_wait);
            sampled
                .push((*id, Stack { samples: weights.samples, ..stack(&group, cpu_ns, wait_ns) }));
        }
    }
    sampled.sort_by_key(|(_, stack)| std::cmp::Reverse(stack.samples));
    sampled.truncate(LISTED);

    let mut stacks = Vec::new();
    for (id, stack) in sampled {
        if let Some(time) = unexplained.get_mut(&(stack.process.clone(), stack.call.clone())) {
            *time = (time.0 - stack.cpu_ns, time.1 - stack.wait_ns);
        }
        stacks.push(Stack { frames: symbols.frames(id), ..stack });
    }
    let rest = unexplained.iter().filter(|(_, (cpu, wait))| cpu.0 + wait.0 >= 1.0);
    stacks.extend(rest.map(|(group, &(cpu, wait))| stack(group, cpu, wait)));
    stacks.sort_by(|a, b| b.cpu_ns.0.total_cmp(&a.cpu_ns.0));
    stacks
}

fn stack((process, call): &(String, String), cpu: Nanos, wait: Nanos) -> Stack {
    let [cpu_ns, wait_ns] = [cpu, wait].map(|time| Nanos(time.0.round().max(0.0)));
    Stack { process: process.clone(), call: call.clone(), cpu_ns, wait_ns, ..Stack::default() }
}
