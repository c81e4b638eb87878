//! Lines in a pipe, and the ways that a run ends.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use assert_cmd::prelude::*;
use rustix::process::Signal;

use crate::support::{eventually, signal};
use crate::watcher::{Killed, Watcher, activity};
use crate::{printed, saved, watch};

#[test]
fn each_form_has_its_headings_once_and_a_line_an_interval() {
    let form = |args: &[&str]| printed(watch(&["--count", "3"]).args(args));
    let table = form(&[]);
    assert!(table.starts_with("utc ") && table.lines().count() == 4 && !table.contains('\x1b'));

    let lines = Vec::from_iter(form(&["--format", "jsonl", "--top", "0"]).lines().map(activity));
    assert!(lines.len() == 3 && lines.iter().all(|interval| interval.processes.is_empty()));
    assert_eq!(form(&["--per-cpu"]).lines().count(), 1 + 3 * (1 + lines[0].per_cpu.len()));

    let csv = form(&["--format", "csv"]);
    let scopes = |scope| csv.lines().filter(|row| row.split(',').nth(1) == Some(scope)).count();
    assert_eq!(
        [scopes("scope"), scopes("total"), scopes("cpu")],
        [1, 3, 3 * lines[0].per_cpu.len()]
    );
}

#[test]
fn ends_and_saves_when_the_reader_leaves() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = watch(&["--format", "json", "-o", "run.json"]);
    let mut child = Killed(command.current_dir(&folder).stdout(Stdio::piped()).spawn().unwrap());
    let first = BufReader::new(child.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(eventually("it ends", || child.0.try_wait().unwrap()).success());
    let run = saved(&folder.path().join("run.json"));
    assert_eq!(run.samples[0].figures.context_switches, activity(&first).summary.context_switches);
}

#[test]
fn a_signal_ends_it_with_the_record_saved() {
    for ending in [Signal::INT, Signal::TERM] {
        let folder = tempfile::tempdir().unwrap();
        let mut watcher =
            Watcher::start(watch(&["-o", "run.json", "-o", "run.csv"]).current_dir(&folder));
        watcher.next();
        signal(watcher.child.0.id(), ending);
        assert!(eventually("it ends", || watcher.child.0.try_wait().unwrap()).success());
        assert!(saved(&folder.path().join("run.json")).samples.len() >= 2);
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}

#[test]
fn a_stalled_reader_does_not_hold_up_ctrl_c() {
    let (reader, writer) = std::io::pipe().unwrap();
    rustix::pipe::fcntl_setpipe_size(&reader, 1).unwrap();
    let mut child = Killed(watch(&["--format", "jsonl"]).stdout(writer).spawn().unwrap());
    eventually("it prints", || (rustix::io::ioctl_fionread(&reader).unwrap() > 0).then_some(()));
    // Any further write finds the pipe's one page taken.
    std::thread::sleep(std::time::Duration::from_millis(200));
    signal(child.0.id(), Signal::INT);
    assert!(eventually("it ends", || child.0.try_wait().unwrap()).success());
}

#[test]
fn a_full_disk_is_an_error_that_loses_no_record() {
    let folder = tempfile::tempdir().unwrap();
    let full = File::options().write(true).open("/dev/full").unwrap();
    watch(&["-o", "run.json"]).current_dir(&folder).stdout(full).assert().code(2);
    assert_eq!(saved(&folder.path().join("run.json")).samples.len(), 1);
}
