//! `ktoll profile` with ptrace. `guest_profile.rs` runs the tests in `both` with eBPF.

mod both;
mod command_line;
mod harness;
mod reference;
#[path = "../support/mod.rs"]
mod support;
mod unprivileged;

const TRACER: &str = "ptrace";

#[test]
fn waste_sync_per_record() {
    both::waste::check("sync-per-record");
}
