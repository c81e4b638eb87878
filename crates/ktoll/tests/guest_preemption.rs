//! The eBPF probes on a kernel that preempts them. `cargo xtask guest` runs this.

#[allow(dead_code, reason = "the profile suites use the rest")]
#[path = "profile/harness.rs"]
mod harness;
mod support;

use std::process::Command;

use assert_cmd::prelude::*;
use harness::{Folder, Running, count, marks, program, saved};
use ktoll_record::{NoteKind, Profile};
use support::Unprivileged;

const TRACER: &str = "ebpf";
/// What `programs/preempt.c` makes.
const MARKS: u64 = 20_000;

fn loss_notes(profile: &Profile) -> Vec<NoteKind> {
    let kinds = profile.notes.iter().map(|note| note.kind.clone());
    kinds.filter(|kind| kind.name().starts_with("lost")).collect()
}

#[test]
fn calls_are_counted_beside_preempted_threads() {
    for policy in ["fair", "fifo"] {
        let profile = Folder::new().profile(&[&program("preempt"), policy]);
        assert_eq!(marks(&profile.calls), MARKS, "{policy}");
    }
}

#[test]
fn children_are_followed_beside_preempted_forks_and_exits() {
    let profile = Folder::new().profile(&[&program("preempt"), "forks"]);
    assert_eq!(marks(&profile.calls), MARKS);
    assert!(!profile.notes.has(NoteKind::Untraced), "{:?}", profile.notes);
}

#[test]
fn calls_are_counted_while_ktoll_is_preempted_in_emptying_its_maps() {
    let folder = Folder::new();
    let mut pinned = folder.command("taskset");
    pinned.args(["1", support::KTOLL]).args(folder.ktoll(&["--no-stacks"]).get_args());
    pinned.args([&program("preempt"), "paths"]).assert().success();
    let profile = folder.bill();
    assert_eq!(marks(&profile.calls), MARKS);
    // The C library calls one or the other.
    assert_eq!(count(&profile.calls, "access") + count(&profile.calls, "faccessat"), 6000);
}

#[test]
fn a_full_table_is_named_and_its_calls_are_counted_as_lost() {
    let folder = Folder::new();
    folder.ktoll(&["--no-stacks", &program("preempt"), "overfill"]).assert().success();
    let record = saved(&folder.join("bill.json"));
    let profile = record.profile().unwrap();
    assert_eq!(loss_notes(profile), [NoteKind::LostToFullTable]);
    let unknown = profile.calls.iter().filter(|call| call.errnos.contains_key("ENOSYS"));
    let missing = 44 * 50 - unknown.map(|call| call.count).sum::<u64>();
    // The last threads also lose the few calls that start and end them.
    let lost = profile.lost.unwrap();
    assert!(missing > 0 && (missing..missing + 200).contains(&lost), "{missing} {lost}");
}

#[test]
fn without_tracefs_any_loss_is_put_down_to_preemption() {
    // Linux 5.10 charges maps to the limit on locked memory, which `sys_resource` lets ktoll raise.
    const CAPABILITIES: &str = "+bpf,+perfmon,+sys_nice,+sys_resource";
    let user = Unprivileged::new();
    Command::new("install").arg(program("preempt")).arg(user.path()).assert().success();
    let mut command = Command::new("setpriv");
    command.args(["--reuid=65534", "--inh-caps", CAPABILITIES, "--ambient-caps", CAPABILITIES]);
    command.args(["./ktoll", "profile", "--tracer=ebpf", "-o", "bill.json", "./preempt", "fifo"]);
    command.current_dir(user.path()).assert().success();
    let record = saved(&user.path().join("bill.json"));
    let profile = record.profile().unwrap();
    let (counted, lost) = (marks(&profile.calls), profile.lost.unwrap());
    assert!(counted + lost >= MARKS, "{counted} counted, {lost} lost");
    assert_eq!(
        loss_notes(profile),
        Vec::from_iter((lost > 0).then_some(NoteKind::LostToPreemption))
    );
}

#[test]
fn a_crossing_is_stamped_beside_preempted_threads() {
    let spin = ["1", "dd", "if=/dev/zero", "of=/dev/null", "bs=1"];
    let _rivals = [(); 2].map(|()| Running::start(Command::new("taskset").args(spin)));
    let folder = Folder::new();
    let mut pinned = folder.command("taskset");
    pinned.args(["1", support::KTOLL, "measure", "syscall.entry", "-o", "prices.json"]);
    pinned.assert().success();
    let record = saved(&folder.join("prices.json"));
    let prices = &record.prices().unwrap().prices;
    assert!(!prices.is_empty() && prices.iter().all(|price| price.reason.is_none()), "{prices:?}");
}
