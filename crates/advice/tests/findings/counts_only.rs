//! Profiles with no more than a table from `strace -c` has.

use ktoll_record::{Call, Nanos, Profile};

use crate::build::*;

fn table(calls: Vec<Call>) -> Profile {
    Profile { estimated: true, calls, ..Profile::default() }
}

#[test]
fn guesses_admit_it_and_promise_nothing() {
    for (rule, names) in [
        ("tiny-reads", &["read"][..]),
        ("byte-copy", &["read", "write"]),
        ("poll-spin", &["epoll_wait"]),
        ("thread-hand-off", &["futex"]),
        ("mapping-churn", &["mmap", "munmap"]),
        ("sync-per-record", &["fsync"]),
    ] {
        let calls = names.iter().map(|name| call(name, 200_000, 450.0)).collect();
        let finding = only(&table(calls), rule, names);
        assert!(finding.evidence.contains("may be"), "{}", finding.evidence);
        assert_eq!(finding.saving_low_ns, Nanos(0.0));
        let billed = Nanos(200_000.0 * 450.0) * names.len() as f64;
        assert!(finding.saving_ns <= billed, "{finding:?}");
    }
}

#[test]
fn errors_stand_in_for_their_names() {
    for (rule, name) in [("closing-every-descriptor", "close"), ("searching-missing-paths", "stat")]
    {
        let failed = Call { errors: Some(49_000), ..call(name, 50_000, 450.0) };
        assert!(only(&table(vec![failed]), rule, &[name]).evidence.contains("probably"));
    }
}

#[test]
fn few_calls_or_no_times_give_nothing() {
    quiet(&table(vec![call("read", 3053, 9000.0)]));
    quiet(&table(vec![Call { cpu_ns: None, ..call("read", 900_000, 0.0) }]));
    quiet(&Profile::default());
}
