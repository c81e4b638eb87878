//! What is attached to system calls and context switches.

mod links;

use std::collections::BTreeSet;
use std::io::Read;

use ktoll_record::Tracers;

use crate::root::{Root, field};

const TRACEFS: [&str; 2] = ["sys/kernel/tracing", "sys/kernel/debug/tracing"];
/// How the names of the tracepoints on a call or a switch begin.
const ON_THE_PATH: [&str; 4] = ["sys_enter", "sys_exit", "sched_switch", "sched_wak"];

pub(crate) fn attached(root: &Root) -> Tracers {
    let tracer = |status: String| field(&status, "TracerPid", ':')?.parse::<u32>().ok();
    Tracers {
        ptrace: root.text("proc/self/status").and_then(tracer).map(|pid| pid != 0),
        ftrace: TRACEFS.iter().find_map(|folder| ftrace(root, folder)),
        ebpf: root.ask_unfiltered(links::tracepoints).map(on_the_path),
    }
}

/// Paused tracing still takes the slow path, so `tracing_on` does not matter.
fn ftrace(root: &Root, tracefs: &str) -> Option<Vec<String>> {
    let tracer = root.text(format!("{tracefs}/current_tracer"))?;
    let instances = root.names(&format!("{tracefs}/instances")).unwrap_or_default();
    let mut events = String::new();
    root.open(format!("{tracefs}/set_event"))?.read_to_string(&mut events).ok()?;
    let mut tracers = BTreeSet::from([tracer]);
    for instance in instances {
        let text = |file| root.text(format!("{tracefs}/instances/{instance}/{file}"));
        tracers.extend(text("current_tracer"));
        events.extend(text("set_event").map(|text| text + "\n"));
    }
    tracers.remove("nop");
    let names = events.lines().filter_map(|line| Some(line.split_once(':')?.1.to_owned()));
    Some(tracers.into_iter().chain(on_the_path(names)).collect())
}

fn on_the_path(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let matters = |name: &String| ON_THE_PATH.iter().any(|start| name.starts_with(start));
    names.into_iter().filter(matters).collect::<BTreeSet<_>>().into_iter().collect()
}
