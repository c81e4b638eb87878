//! pprof, through `go tool pprof`.

use std::fs;
use std::process::Command;

use ktoll_record::Record;
use serde_json::json;

use crate::{HOSTILE, HOSTILE_AS_TEXT, exported, frames, profile, read_with};

/// The lines of a report, with single spaces.
fn pprof(records: &[Record], flags: &str) -> Vec<String> {
    let mut go = Command::new("go");
    go.args(["tool", "pprof", "-unit=ns", "-nodefraction=0"]).args(flags.split(' '));
    let report = read_with(go.env("TZ", "UTC"), &exported(records, "pprof").unwrap());
    report.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// Each sample that has a value: its labels, the value, and the functions from the innermost.
fn traces(records: &[Record], flags: &str) -> Vec<String> {
    let lines = pprof(records, &format!("-traces {flags}"));
    let traces = lines.split(|line| line.starts_with("-----")).skip(1);
    let has_value = |trace: &&[String]| !trace.iter().any(|line| line.starts_with("0 "));
    traces.filter(|it| !it.is_empty()).filter(has_value).map(|it| it.join(", ")).collect()
}

fn logger() -> Record {
    let in_libc = json!({"function": "write", "module": "/lib/libc.so.6", "offset": 16});
    let log_line = json!({"function": "<Log as Write>::line", "module": "/opt/app", "offset": 32,
                          "file": "/src/log.rs", "line": 41});
    let kernel = json!([
        {"functions": ["copy_page", "vfs_write"], "share": 0.5},
        {"functions": ["vfs_write"], "share": 0.25},
    ]);
    profile(json!({
        "target": {"command": ["app"]}, "run_ns": 2e9, "lost": 3, "notes": ["A note."],
        "stacks": [{"process": "app", "call": "write", "frames": [in_libc, log_line],
                    "cpu_ns": 1000, "wait_ns": 70, "kernel": kernel}],
        "other_stacks": [{"process": "app", "call": "[page fault]", "cpu_ns": 300,
                          "frames": [{"module": "/opt/app", "offset": 48}]}],
    }))
}

#[test]
fn kernel_frames_stand_under_the_programs_and_share_its_cpu_time() {
    let (labels, callers) = ("call: write, process: app", "[write], write, <Log as Write>::line");
    let on_cpu = [
        format!("{labels}, 500ns copy_page, vfs_write, {callers}"),
        format!("{labels}, 250ns vfs_write, {callers}"),
        format!("{labels}, 250ns {callers}"),
        "call: [page fault], process: app, 300ns [page fault], app+0x30".to_owned(),
    ];
    assert_eq!(traces(&[logger()], "-functions"), on_cpu);
    assert_eq!(traces(&[logger()], "-sample_index=wait"), [format!("{labels}, 70ns {callers}")]);
}

#[test]
fn a_report_names_the_program_the_source_line_and_the_caveats() {
    let report = pprof(&[logger()], "-top -lines").join("\n");
    for expected in [
        "File: app\n",
        "Profile of app: time in the kernel, by stack\n",
        "The tracer missed 3 events",
        "Type: cpu\n",
        "2026",
        "Duration: 2s",
        "<Log as Write>::line /src/log.rs:41",
    ] {
        assert!(report.contains(expected), "no {expected:?} in {report}");
    }
    assert!(!report.contains("A note."));
    assert!(pprof(&[logger()], "-comments").contains(&"# A note.".to_owned()));
}

#[test]
fn a_saved_profile_keeps_its_total() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../compat/0.1.0/records/profile.json");
    let record = Record::from_json(&fs::read_to_string(path).unwrap()).unwrap();
    let total: f64 = record.profile().unwrap().stacks.iter().map(|it| it.cpu_ns.0.round()).sum();
    let report = pprof(&[record], "-top").join("\n");
    assert!(total > 0.0 && report.contains(&format!(" of {total}ns total")), "{total}: {report}");
}

#[test]
fn records_are_labelled_names_stay_text_and_bad_shares_add_no_time() {
    let kernel = [0.75, 0.75, -1.0].map(|share| json!({"functions": [HOSTILE], "share": share}));
    let odd = profile(json!({"stacks": [{
        "process": HOSTILE, "call": "read", "frames": frames(&[HOSTILE]),
        "cpu_ns": 100, "wait_ns": -5, "kernel": kernel,
    }]}));
    let name = HOSTILE_AS_TEXT;
    let trace =
        |ns| format!("call: read, record: 2, process: {name}, {ns}ns {name}, [read], {name}");
    let traces = traces(&[logger(), odd], "-tagfocus=call=read");
    // Go 1.19's pprof adds up samples that have the same stack.
    assert!(traces == [trace(75), trace(25)] || traces == [trace(100)], "{traces:?}");
}

#[test]
fn a_profile_without_stacks_is_refused_with_the_remedy() {
    let error = exported(&[logger(), profile(json!({}))], "pprof").unwrap_err().to_string();
    assert!(error.starts_with("record 2 cannot be written as pprof, because it has no stacks"));
    assert!(error.ends_with("without --no-stacks"), "{error}");
}
