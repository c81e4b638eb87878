//! Context switches, by the kernel and in user space.

mod baton;
mod hand_off;
mod ucontext;
mod user;

use self::baton::{Baton, Futex, Pipes, Yield};
use self::hand_off::{HandOff, Placement, Tasks};
use crate::case::{Case, Per};

pub fn cases() -> Vec<Case> {
    let futex = "Two tasks wake each other through a futex";
    let pipe = "Two tasks pass a byte back and forth through pipes";
    let yielding = "Two threads on one CPU take turns with sched_yield";
    let variants = || {
        Placement::ALL.into_iter().flat_map(|placement| Tasks::ALL.map(|tasks| (tasks, placement)))
    };
    let mut cases = Vec::new();
    cases.extend(variants().map(|variant| hand_off::<Futex>("switch.futex", futex, variant)));
    cases.extend(variants().map(|variant| hand_off::<Pipes>("switch.pipe", pipe, variant)));
    cases.push(hand_off::<Yield>("switch.yield", yielding, (Tasks::Thread, Placement::SameCpu)));
    cases.extend(user::cases());
    cases
}

fn hand_off<B: Baton>(
    name: &'static str,
    about: &'static str,
    (tasks, placement): (Tasks, Placement),
) -> Case {
    Case::new(name, Per::Switch, about, move |site| HandOff::<B>::start(site, tasks, placement))
        .with("tasks", tasks.label())
        .with("placement", placement.label())
}
