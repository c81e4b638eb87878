//! The bill by process, by thread and by file.

use ktoll_record::text::count;
use ktoll_record::{Call, Part, Profile};

use super::list::{self, Field, Row};
use super::{process_count, thread_count, total};
use crate::table::page::Page;

const USUAL_ROWS: usize = 3;

struct Scope<'a> {
    label: String,
    calls: &'a [Call],
}

impl Row for Scope<'_> {
    fn label(&self) -> String {
        self.label.clone()
    }

    fn cost(&self) -> Part {
        let calls = self.calls.iter();
        Part {
            count: total(calls.clone().map(|call| call.count)),
            cpu_ns: calls.clone().map(|call| call.cpu_ns).sum(),
            wait_ns: calls.clone().map(|call| call.wait_ns).sum(),
            bytes: calls.filter_map(|call| call.bytes).reduce(u64::saturating_add),
        }
    }
}

impl<'a> Scope<'a> {
    fn task(name: &str, id: Option<u32>, instances: u64, calls: &'a [Call]) -> Self {
        let label = match (id, instances) {
            (_, 2..) => format!("{name} × {}", count(instances)),
            (Some(id), _) => format!("{name} ({id})"),
            (None, _) => name.to_owned(),
        };
        Self { label, calls }
    }

    /// The call with the most CPU time, or where that is unknown the most frequent.
    fn top_call(&self) -> Option<String> {
        let cpu = |call: &Call| call.cpu_ns.unwrap_or_default().0;
        let top =
            self.calls.iter().max_by(|a, b| cpu(a).total_cmp(&cpu(b)).then(a.count.cmp(&b.count)));
        Some(top.map(|call| call.name.clone()).unwrap_or_default())
    }
}

pub(super) fn processes(page: &mut Page, profile: &Profile) {
    if process_count(profile) > 1 {
        let processes = profile.processes.iter();
        let scopes = processes.map(|p| Scope::task(&p.name, p.pid, p.instances, &p.calls));
        write(page, profile, "By process", scopes.collect());
    }
}

/// With one thread to a process, this would only repeat the processes.
pub(super) fn threads(page: &mut Page, profile: &Profile) {
    if thread_count(profile) > process_count(profile).max(1) {
        let scopes =
            profile.threads.iter().map(|t| Scope::task(&t.name, t.tid, t.instances, &t.calls));
        write(page, profile, "By thread", scopes.collect());
    }
}

pub(super) fn files(page: &mut Page, profile: &Profile) {
    let scopes = profile.files.iter().map(|f| Scope { label: f.name.clone(), calls: &f.calls });
    write(page, profile, "By file", scopes.collect());
}

fn write(page: &mut Page, profile: &Profile, title: &str, scopes: Vec<Scope>) {
    let fields = [
        Field::count(),
        Field::cpu(profile),
        Field::wait(profile),
        Field::bytes(4),
        Field::new("top call", 3, Scope::top_call),
    ];
    let rows = list::top(page, &scopes, USUAL_ROWS);
    list::write(page, title, &fields, &rows, scopes.len());
}
