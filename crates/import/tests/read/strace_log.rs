//! The log of `strace`.

use std::io::Read;

use ktoll_record::{FileKind, Nanos, Profile, Use};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// The profile of a text that gives no warning.
fn profile(text: &str) -> Profile {
    let record = one(text);
    assert_eq!(doubts(&record), [""; 0], "{text}");
    record.profile().unwrap().clone()
}

fn uses<'a>(profile: &'a Profile, call: &str) -> &'a [Use] {
    &profile.call(call).unwrap().uses
}

/// Each file, as its name, its kind and its calls.
fn files(profile: &Profile) -> Vec<(&str, FileKind, String)> {
    let names =
        |calls: &[ktoll_record::Call]| Vec::from_iter(calls.iter().map(|it| &*it.name)).join(" ");
    profile.files.iter().map(|it| (&*it.name, it.kind, names(&it.calls))).collect()
}

#[test]
fn a_child_has_its_parents_name_and_descriptors() {
    let read = profile(&input("strace-log-terminal.txt"));
    let processes = read.processes.iter().map(|it| (it.pid, &*it.name, it.language.as_deref()));
    let python = |pid| (Some(pid), "python3", Some("python"));
    assert_eq!(Vec::from_iter(processes), [python(51), python(52)]);
    assert_eq!(read.target.command.as_deref().unwrap(), ["python3", "copy.py"]);
    assert_eq!((read.target.pid, read.target.exit_code), (Some(51), Some(3)));
    let files = files(&read);
    for file in [
        ("rows.csv", FileKind::Regular, "close read".into()),
        ("missing, \"or\" (not) = 1", FileKind::Path, "openat".into()),
        ("[descriptor 1]", FileKind::Many, "write".into()),
    ] {
        assert!(files.contains(&file), "{files:?}");
    }
    assert_eq!((uses(&read, "write")[0].bytes, uses(&read, "wait4")[0].wait_ns), (Some(3), None));
}

#[test]
fn only_times_that_stand_out_are_waits() {
    let read = profile(&input("strace-log-timed.txt"));
    let wait = |call| uses(&read, call)[0].wait_ns.unwrap().0;
    assert_eq!(["write", "recvfrom", "clock_nanosleep"].map(wait), [0.0, 2e8, 1e8]);
    assert_eq!((read.traced_ns, read.run_ns), (Some(Nanos(5e8)), None));
    assert_eq!(files(&read)[0], ("/var/log/a>b, c.log", FileKind::Regular, "write".into()));
    assert_eq!(uses(&read, "recvfrom")[0].kind, Some(FileKind::Tcp));
    assert_eq!((read.processes.len(), read.threads.len()), (1, 2));
}

#[test]
fn without_durations_a_wait_comes_from_the_next_stamp_or_the_timeout() {
    let calls = ["getpid() = 1", "read(0, \"x\", 9) = 1", "close(0) = 0", "getpid() = 1"];
    for stamps in [
        ["10:00:00.000000", "10:00:00.000020", "10:00:00.500040", "10:00:09.000000"],
        ["1709287200.000000", "1709287200.000020", "1709287200.500040", "1709287209.000000"],
        ["     0.000000", "     0.000020", "     0.500020", "     8.499960"],
    ] {
        let read = profile(&String::from_iter(
            stamps.iter().zip(calls).map(|(at, it)| format!("{at} {it}\n")),
        ));
        assert_eq!((read.split.waiting_ns, read.traced_ns), (Some(Nanos(5e8)), Some(Nanos(9e9))));
    }
    for (call, ns) in [
        ("nanosleep({tv_sec=1, tv_nsec=5}, NULL) = 0", Some(1e9 + 5.0)),
        ("select(0, NULL, NULL, NULL, {0, 7}) = 0 (Timeout)", Some(7e3)),
        ("poll([{fd=3, events=POLLIN}], 1, 20) = 0 (Timeout)", Some(2e7)),
        ("poll([{fd=3, events=POLLIN}], 1, 20) = 1 ([{fd=3, revents=POLLIN}])", None),
        ("clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, {tv_sec=9, tv_nsec=0}, NULL) = 0", None),
    ] {
        assert_eq!(profile(call).split.waiting_ns, ns.map(Nanos), "{call}");
    }
}

#[test]
fn arguments_give_the_variants_that_a_tracer_sees() {
    for (line, variant) in [
        (r#"read(3, "a\", 9, \\"..., 1023) = 1023"#, Some("small")),
        (r#"read(3</a,b>(deleted), "a", 1024) = 1"#, Some("short")),
        (r#"read(fd=3, buf="a", count=4096) = 4096"#, None),
        (r#"write(1, "7777", 47777) = 4"#, Some("small")),
        (
            "futex(0x1, FUTEX_WAIT_BITSET_PRIVATE|FUTEX_CLOCK_REALTIME, 0, NULL, 0xffffffff) = 0",
            Some("wait"),
        ),
        ("futex(0x1, FUTEX_WAIT_PRIVATE, 2, NULL) = 0", Some("lock-wait")),
        ("futex(0x1, 0x81, 9) = 3", Some("wake-many")),
        ("<... futex resumed>) = 0", None),
        ("clone( <unfinished ...>\n<... clone resumed> flags=CLONE_THREAD) = 9", Some("thread")),
        ("clock_gettime(CLOCK_TAI, {tv_sec=1, tv_nsec=2}) = 0", Some("CLOCK_TAI")),
        ("clock_gettime(0xfffcdb9e /* CLOCK_??? */, {tv_sec=1, tv_nsec=2}) = 0", Some("cpu-clock")),
        (
            "mmap(NULL, 1, PROT_READ, MAP_PRIVATE|MAP_ANONYMOUS|21<<MAP_HUGE_SHIFT, -1, 0) = 0x7f",
            Some("anonymous"),
        ),
        ("madvise(0x7f, 4096, MADV_DONTNEED) = 0", Some("release")),
        (r#"open("a", O_WRONLY|O_CREAT|O_TRUNC, 0666) = 3"#, Some("create")),
        ("epoll_wait(3<anon_inode:[eventpoll]>, [], 9, 0) = 0", Some("empty-poll")),
        (
            "pselect6(4, [3], NULL, NULL, {tv_sec=0, tv_nsec=1}, NULL) = 0 (Timeout)",
            Some("timed-out"),
        ),
        (
            "poll([{fd=3, events=POLLIN}, ...], 64, -1) = 1 ([{fd=3, revents=POLLIN}])",
            Some("wide-poll"),
        ),
        (
            "clone3({flags=CLONE_VM|CLONE_THREAD, stack=0x7f} => {parent_tid=[9]}, 88) = 9",
            Some("thread"),
        ),
        ("clone(child_stack=0x7f, flags=CLONE_VM|CLONE_VFORK|SIGCHLD) = 9", Some("spawn")),
    ] {
        assert_eq!(profile(line).calls[0].uses[0].variant.as_deref(), variant, "{line}");
    }
}

#[test]
fn a_descriptor_that_is_reused_while_its_close_is_unfinished_keeps_its_new_name() {
    let text = "1 open(\"a\", O_RDONLY) = 3\n1 close(3 <unfinished ...>\n2 open(\"b\", O_RDONLY) = 3\n\
                1 <... close resumed>) = 0\n2 dup2(3, 9) = 9\n2 fsync(9) = 0";
    let regular = |name, calls: &str| (name, FileKind::Regular, calls.to_owned());
    assert_eq!(files(&profile(text))[..2], [regular("a", "close"), regular("b", "fsync")]);
}

#[test]
fn what_the_program_prints_is_no_call() {
    let text = "write(1, \"...\"..., 90\tread(fd, buffer, n);\nfib(10) = 55\n```\nafter:\n) = 90\n\
                Calling close(3) = 0\nfread(5) = 5\ngetpid() = 7\n";
    let read = calls(&one(text.replace("fib(10) = 55", "fib(10) is 55")));
    assert_eq!(read, json!({"write": [1, 0], "getpid": [1, 0]}));
    assert_eq!(calls(&one(text)), read);
}

#[test]
fn output_in_the_middle_of_a_call_is_no_record_of_its_own() {
    let table = input("vmstat.txt");
    for text in [
        format!("wait4(7, version 1 (x86)\n{table}NULL, 0, NULL) = 7"),
        format!(
            "[pid 7] write(1, \"\"..., 99 <unfinished ...>\n{table}[pid 7] <... write resumed>) = 99"
        ),
    ] {
        assert_eq!(profile(&text).calls[0].count, 1);
    }
    assert_eq!(all(format!("getpid() = 7\n{table}getpid() = 7")).len(), 2);
}

#[test]
fn a_call_that_a_mail_has_wrapped_is_joined() {
    let line = r#"> read(3, "a b", 4096) = 3 <0.000010>"#;
    for (at, _) in line.match_indices(' ').skip(1).filter(|it| it.0 < line.find('<').unwrap() - 1) {
        let read = profile(&format!("{line}\n{}\n>{}", &line[..at], &line[at..]));
        assert_eq!(uses(&read, "read").iter().flat_map(|it| it.bytes).sum::<u64>(), 6, "at {at}");
    }
}

#[test]
fn a_line_that_is_cut_off_is_named() {
    let record = one("getpid() = 7\nopenat(AT_FDCWD, \"/very/lo\ngetpid() = 7\nread(0, ");
    assert_eq!(doubts(&record), ["damaged-row line 2"]);
    assert_eq!(calls(&record), json!({"getpid": [2, 0]}));
}

#[test]
fn a_log_that_stops_before_its_program_is_cut_off() {
    let start = "1 execve(\"/bin/a\", [\"a\"], 0x1) = 0\n1 set_tid_address(0x1) = 1\n1 fork() = 2\n\
                 2 exit_group(0) = ?\n2 +++ exited with 0 +++\n";
    assert_eq!(doubts(&one(start)), ["cut-off line 4"]);
    for ending in
        ["1 exit_group(0) = ?", "1 +++ killed by SIGKILL +++", "strace: Process 1 detached"]
    {
        profile(&format!("{start}{ending}"));
    }
    profile(&start.replace("set_tid_address", "close"));
    assert_eq!(doubts(&one(start.replace("set_tid_address", "arch_prctl"))), ["cut-off line 4"]);
    profile(&format!("{start}1 clone(flags=CLONE_VM|CLONE_THREAD) = 3\n3 exit_group(0) = ?"));
    let killed = |by| profile(&format!("{start}1 +++ killed by {by} +++")).target.signal;
    assert_eq!(["SIGSEGV (core dumped)", "SIGSYS", "SIGRT_2"].map(killed), [11, 31, 34].map(Some));
}

#[test]
fn two_logs_stay_two_and_a_table_of_the_same_run_is_not_a_second_record() {
    let (whole, part) = (input("strace-log-terminal.txt"), input("strace-log-timed.txt"));
    for text in [
        whole.repeat(2),
        format!("```\n{part}```\nNow with the patch\n```\n{part}```"),
        format!("Before:\n{part}After:\n{part}"),
        format!("$ strace -fp 1\n{part}$ strace -fp 2\n{part}"),
    ] {
        let records = all(&text);
        assert_eq!((records.len(), &records[0].body), (2, &records[1].body), "{text}");
    }
    let table = |calls| format!("calls syscall\n----- -------\n{calls} getpid\n{calls} total\n");
    let tools = |calls: usize, counted| {
        let records = all("getpid() = 7\n".repeat(calls) + &table(counted));
        Vec::from_iter(records.into_iter().map(|it| it.source.unwrap().tool)).join(" ")
    };
    assert_eq!(
        [tools(2, 2), tools(2, 500), tools(100, 500)],
        ["strace-log", "strace", "strace-log strace"]
    );
}

#[test]
fn more_threads_than_are_remembered_lose_no_call() {
    let text = String::from_iter((1..10_000).map(|tid| format!("{tid} getpid() = 1\n")));
    let read = profile(&text);
    assert_eq!(read.call("getpid").unwrap().count, 9999);
    assert!(read.threads.len() <= 201);
}

#[test]
fn a_log_is_streamed_past_the_limit_of_other_inputs() {
    // Long lines keep this quick. The first is cut by the end of what is read at once.
    let line = format!("write(3, \"{}\", 35000000) = 35000000\n", "x".repeat(35_000_000));
    let source = line.as_bytes().chain(line.as_bytes()).chain(&b"close(3) = 0"[..]);
    let record = ktoll_import::read(source, None).unwrap().remove(0);
    assert_eq!(calls(&record), json!({"write": [2, 0], "close": [1, 0]}));
    assert_eq!(uses(record.profile().unwrap(), "write")[0].bytes, Some(70_000_000));
    let endless = ktoll_import::read(std::io::repeat(b'x'), None).unwrap_err();
    assert!(endless.to_string().contains("limit of 64 MiB"), "{endless}");
}

/// A call's name, what is printed as it starts and as it ends, and whether it failed.
const CALLS: &[(&str, &str, &str, bool)] = &[
    ("read", "3</a\\76 b>, ", "\"x) = 1 <unfinished ...>\\n\", 64) = 24", false),
    ("read", "4, ", "0x7f, 64) = -1 EAGAIN (Resource temporarily unavailable)", true),
    ("write", "1, \"[pid 9] close(3) = 0\"..., 99", ") = 99", false),
    ("openat", "AT_FDCWD</>, \"+++ a, (b\", O_RDONLY", ") = 3</+++ a, (b>", false),
    ("close", "3<UNIX-STREAM:[1->2,\"/a\"]>", ")     = 0", false),
    ("pause", "", ") = ? ERESTARTNOHAND (To be restarted if no handler)", true),
    ("fcntl", "3, F_GETFL", ") = 0x8002 (flags O_RDWR|O_LARGEFILE)", false),
    ("clone", "child_stack=NULL, flags=SIGCHLD", ", child_tidptr=0x7f) = 3", false),
    ("mmap2", "NULL, 1, PROT_NONE, MAP_PRIVATE, 3, 0", ") = 0xf7f00000", false),
];
const LEADERS: &[&str] = &[
    "[pid     #] ",
    "#     ",
    "[pid #<a b>] 10:00:00 ",
    "#  1709287200.123456 [ 257] [00007f53ba854b4d] ",
    "[pid #]      0.000031 ",
    "# 10:00:00.000001 (+     0.000012) ",
];
const OUTPUT: &[&str] = &["", "", "", "42", "done", "a line\n", "\"(\n\n", "close(fd);\n"];

proptest! {
    #![proptest_config(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(19),
        failure_persistence: None,
        ..Config::default()
    })]

    /// Plays strace, with threads that take turns and a program that prints in between.
    #[test]
    fn any_interleaving_from_any_line_on_has_the_counts_of_the_calls_that_returned(
        leader in prop::sample::select(LEADERS),
        took in prop::sample::select(&["", " <0.000012>"][..]),
        steps in prop::collection::vec(
            (1..4usize, prop::sample::select(CALLS), any::<bool>(), prop::sample::select(OUTPUT)),
            1..40,
        ),
        skipped in 0..10usize,
    ) {
        let (mut text, mut counts, mut unfinished) = (String::new(), BTreeMap::new(), [None; 4]);
        for (nth, (tid, next, is_interrupted, output)) in steps.into_iter().enumerate() {
            let mut line = leader.replace('#', &tid.to_string());
            let (name, start, end, fails) = unfinished[tid].unwrap_or(next);
            // With `-o`, which gives bare ids, the program's output goes elsewhere.
            let output = if leader.starts_with('#') { "" } else { output };
            if unfinished[tid].take().is_some() {
                line = format!("{output}{line}<... {name} resumed>{end}{took}\n");
            } else if is_interrupted {
                line += &format!("{name}({start}{output} <unfinished ...>\n");
                unfinished[tid] = Some(next);
            } else {
                line += &format!("{name}({start}{output}{end}{took}\n");
            }
            if nth >= skipped {
                text += &line;
                if unfinished[tid].is_none() {
                    let [all, failed] = counts.entry(name).or_insert([0, 0]);
                    (*all, *failed) = (*all + 1, *failed + u64::from(fails));
                }
            }
        }
        match ktoll_import::records(text.as_bytes(), None) {
            Ok(records) => {
                prop_assert_eq!((records.len(), calls(&records[0])), (1, json!(counts)), "{}", text);
                prop_assert_eq!(doubts(&records[0]), [""; 0], "{}", text);
            }
            Err(error) => prop_assert!(counts.is_empty(), "{}\n{}", error, text),
        }
    }

    #[test]
    fn any_mix_of_a_logs_pieces_gives_an_error_or_scopes_that_add_up(
        pieces in prop::collection::vec((any::<prop::sample::Index>(), 0..150usize, 0..8usize), 1..40),
    ) {
        let logs = input("strace-log-terminal.txt") + &input("strace-log-timed.txt");
        let glue = ["", "\n", "\n", "é", "18446744073709551615", "\\", "<", "\n+++ superseded by execve in pid 52 +++\n"];
        let mut bytes = Vec::new();
        for (at, length, nth) in pieces {
            bytes.extend(logs.bytes().skip(at.index(logs.len())).take(length).chain(glue[nth].bytes()));
        }
        for record in ktoll_import::records(&bytes, None).unwrap_or_default() {
            let read = record.profile().unwrap();
            let sum = |calls: &[ktoll_record::Call]| calls.iter().map(|it| it.count).sum::<u64>();
            prop_assert_eq!(read.threads.iter().map(|it| sum(&it.calls)).sum::<u64>(), sum(&read.calls));
            prop_assert_eq!(&Record::from_json(&record.to_json()).unwrap(), &record);
        }
    }
}
