//! `ktoll measure --for` and `ktoll predict`, on a real profile.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use assert_cmd::prelude::*;
use ktoll_record::{Body, CaseId, Nanos, PredictedTime, Record, Status};
use support::{KTOLL, ktoll};

const PROGRAM: &str = "dd if=/dev/zero of=out bs=1 count=500 status=none; ls /usr | cat";
const STRACE: &str = "\
% time     seconds  usecs/call     calls    errors syscall
------ ----------- ----------- --------- --------- ----------------
100.00    0.100000           1    100000           getuid
------ ----------- ----------- --------- --------- ----------------
100.00    0.100000           1    100000           total
";

fn stdout(folder: &Path, line: &str) -> String {
    let args = Vec::from_iter(line.split(' '));
    let assert = ktoll(&args).current_dir(folder).assert().success();
    String::from_utf8(assert.get_output().stdout.clone()).unwrap()
}

fn record(folder: &Path, line: &str) -> Record {
    Record::from_json(&stdout(folder, &format!("{line} --format json"))).unwrap()
}

fn profiled() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut profile =
        ktoll(&["profile", "--tracer", "ptrace", "-o", "app.json", "sh", "-c", PROGRAM]);
    profile.current_dir(&folder).assert().success();
    folder
}

#[test]
fn a_list_that_was_measured_for_a_profile_lacks_nothing() {
    let folder = profiled();
    let folder = folder.path();
    let mut list = record(folder, "measure --for app.json --repetitions 3 -o same.json");
    let Body::Prices(prices) = &mut list.body else { panic!("{list:?}") };
    for case in [CaseId::StartProgram, CaseId::LookupList, CaseId::FaultFresh, CaseId::CallWrite] {
        assert!(prices.find(case, &[]).is_some_and(|it| !it.counted_by_case), "{case}");
    }
    // A millisecond more for each call dwarfs any noise.
    let calls = prices.prices.iter_mut().filter(|it| ["syscall", "call"].contains(&it.family()));
    calls.for_each(|price| price.ns = price.ns.map(|ns| ns + Nanos(1e6)));
    list.host.name = Some("dear".into());
    fs::write(folder.join("dear.json"), list.to_json()).unwrap();
    stdout(folder, "measure syscall.getuid --repetitions 3 -o thin.json");

    let predicted = record(folder, "predict app.json same.json dear.json thin.json -o p.json");
    let prediction = predicted.prediction().unwrap();
    let [same, dear, thin] = &prediction.targets[..] else { panic!("{prediction:?}") };
    assert_eq!((&prediction.time_of, same.missing_cases.len()), (&PredictedTime::Run, 0));
    assert!(dear.ns.0 - same.ns.0 > 0.4e9 && ["read", "write"].contains(&&*dear.costs[0].name));
    assert!(thin.missing_cases.contains(&"start.program".to_owned()));
    assert_eq!(stdout(folder, "report p.json").matches("What differs on").count(), 3);
    // The folder also holds the profile, the prediction and a list with no system call.
    stdout(folder, "measure control.call --repetitions 3 -o useless.json");
    assert_eq!(record(folder, "predict app.json .").prediction().unwrap().targets.len(), 3);

    for (line, words) in [
        ("predict same.json app.json", "where a profile is needed"),
        ("predict app.json same.json -o ./same.json", "which is an input"),
        ("predict app.json . -o thin.json", "which is an input"),
        ("measure --for app.json -o app.json", "which is an input"),
        ("predict app.json app.json", "where a price list is needed"),
        ("predict app.json absent.json", "absent.json"),
        ("predict - -", "only once"),
        ("predict app.json", "<PRICES>"),
        ("measure --for same.json", "where a profile is needed"),
        ("compare p.json p.json", "is a prediction"),
    ] {
        let mut command = ktoll(&Vec::from_iter(line.split(' ')));
        let refused = command.current_dir(folder).assert().code(2).stdout("");
        let message = String::from_utf8_lossy(&refused.get_output().stderr);
        assert!(message.contains(words), "{line}: {message}");
    }
}

#[test]
fn a_table_of_strace_gives_the_time_in_calls() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("strace.txt"), STRACE).unwrap();
    stdout(folder.path(), "measure --for strace.txt --repetitions 3 -o there.json");
    let predicted = record(folder.path(), "predict strace.txt there.json");
    let prediction = predicted.prediction().unwrap();
    assert_eq!(prediction.time_of, PredictedTime::Calls);
    assert_eq!(prediction.targets[0].costs[0].count, 100_000);
}

#[test]
fn the_files_of_strace_give_the_time_in_calls_and_say_whose_prices_they_have() {
    let folder = tempfile::tempdir().unwrap();
    let mut strace = Command::new("strace");
    strace.args(["-ff", "-o", "log", "sh", "-c", PROGRAM]).current_dir(&folder).assert().success();
    stdout(folder.path(), "measure --for log --repetitions 3 -o there.json");
    let predicted = record(folder.path(), "predict log there.json");
    let prediction = predicted.prediction().unwrap();
    assert_eq!((&prediction.time_of, &predicted.warnings[..]), (&PredictedTime::Calls, &[][..]));
    assert!(prediction.notes.texts().into_iter().any(|it| it.contains("itself an estimate")));
    assert!(prediction.targets[0].costs.iter().any(|it| it.name == "write" && it.count >= 500));
}

#[test]
fn gvisor_gets_labelled_prices_for_a_fault_and_a_switch() {
    let mut runsc = Command::new("runsc");
    let state = tempfile::tempdir().unwrap();
    runsc.arg("--root").arg(state.path());
    runsc.args((!rustix::process::geteuid().is_root()).then_some("--rootless"));
    runsc.args(["--network=none", "--ignore-cgroups", "do", KTOLL, "measure", "--format=json"]);
    runsc.args(["--repetitions=3", "clock.monotonic", "fault", "switch.futex:thread,same-cpu"]);
    let stdout = runsc.assert().success().get_output().stdout.clone();
    let list = Record::from_json(&String::from_utf8(stdout).unwrap()).unwrap();
    assert_eq!(list.host.emulator.as_deref(), Some("gvisor"));
    let (clock, prices) = list.prices().unwrap().prices.split_first().unwrap();
    // In its first second, a sandbox's clock enters the kernel.
    assert_eq!((clock.vdso, prices.len()), (Some(true), 3), "{clock:?}");
    for price in prices {
        assert_eq!((price.status, price.switches_per_op), (Status::Ok, None), "{price:?}");
        assert!(price.counted_by_case && !price.notes.is_empty(), "{price:?}");
    }
}
