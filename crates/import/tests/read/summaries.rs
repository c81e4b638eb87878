//! `perf trace -s`, `syscount`, `time -v`, `pidstat -w` and `sar -w`.

use ktoll_record::Nanos;

use crate::*;

#[test]
fn perf_trace_keeps_its_threads_and_reads_in_every_age() {
    let text = input("perf-trace.txt");
    let record = one(format!("LOST 7 events!\n{text}"));
    let threads = record.profile().unwrap().threads.iter().map(|it| (it.tid, &*it.name));
    assert_eq!(Vec::from_iter(threads), [(Some(41), "web worker"), (Some(40), "web")]);
    assert_eq!(record.profile().unwrap().lost, Some(7));
    let old = "syscall calls total min avg max stddev\npoll 5 1,000 0,001 0,200 0,900 3,50%";
    assert_eq!(calls(&one(old)), json!({"poll": [5, null]}));
    assert_eq!(doubts(&one(&text[..text.len() - 20])), ["damaged-row line 17"]);
    assert_eq!(all(text.repeat(2)).len(), 2);
}

#[test]
fn syscount_says_when_its_list_is_full_or_only_of_failures() {
    let text = input("syscount.txt");
    assert_eq!(doubts(&one(text.replace("top 10", "top 2"))), ["cut-off line 5"]);
    assert_eq!(doubts(&one(text.replace(" 300", " 3OO"))), ["damaged-row line 10"]);
    assert_eq!(calls(&one(text.replace("Tracing", "Tracing failed")))["read"], json!([300, 300]));
    assert_eq!(calls(&one("SYSCALL COUNT TIME (ms)\npoll 4 0.5")), json!({"poll": [4, null]}));
    assert_eq!(all(text.repeat(2)).len(), 2);
}

#[test]
fn time_reads_every_form_of_the_elapsed_time() {
    let text = input("time-v.txt");
    for (elapsed, rate) in [("1:06:40", Some(20.0)), ("1m 40.00s", Some(800.0)), ("0:00.00", None)]
    {
        assert_eq!(summary(&text.replace("1:40.00", elapsed)).context_switches_per_s, rate);
    }
    assert_eq!((summary(&text).cpu_ns, summary(&text).cpus), (Some(Nanos(2e11)), Some(2.0)));
    assert_eq!(doubts(&one(text.split("Involuntary").next().unwrap())), ["cut-off line 8"]);
    assert_eq!(all(text.repeat(2)).len(), 2);
}

#[test]
fn pidstat_adds_threads_to_their_process_and_counts_nothing_twice() {
    let text = input("pidstat.txt");
    let read = activity(&text);
    let processes = read.processes.iter().map(|it| (it.pid, &*it.name, it.switches_per_s()));
    assert_eq!(Vec::from_iter(processes), [(300, "db server", 1900.0), (512, "cron", 100.0)]);
    assert_eq!((read.summary.duration_ns, read.summary.cpus), (Some(Nanos(2e9)), Some(4.0)));
    assert_eq!(one(&text).host.name.as_deref(), Some("db7"));
    let averages = &text[text.find("Average").unwrap()..];
    assert_eq!(summary(averages).context_switches_per_s, Some(1900.0));
    let wide = "# Time UID PID %usr iodelay cswch/s nvcswch/s Command\n\
                1709287201 0 9 1.00 3 10.00 1.00 a\n1709287203 0 9 1.00 3 30.00 1.00 a";
    let wide = summary(wide);
    assert_eq!((wide.context_switches_per_s, wide.duration_ns), (Some(21.0), Some(Nanos(4e9))));
    assert_eq!(all(text.repeat(2)).len(), 2);
}

#[test]
fn an_interval_in_which_pidstat_lists_no_task_counts() {
    let table = |at: u32, rate: Option<u32>| {
        let row = rate.map(|rate| format!("10:00:0{} 0 9 {rate}.00 0.00 sh\n", at + 2));
        format!("10:00:0{at} UID PID cswch/s nvcswch/s Command\n{}\n", row.unwrap_or_default())
    };
    for rates in [[None, Some(12), None, Some(4)], [Some(16), None, None, None]] {
        let read =
            activity(&String::from_iter((0..).step_by(2).zip(rates).map(|it| table(it.0, it.1))));
        assert_eq!(read.summary.duration_ns, Some(Nanos(8e9)));
        assert_eq!(
            (read.summary.context_switches_per_s, read.processes[0].voluntary_per_s),
            (Some(4.0), 4.0)
        );
    }
}

#[test]
fn sar_has_its_length_and_needs_no_average() {
    let text = input("sar.txt");
    let whole = summary(&text);
    assert_eq!((whole.duration_ns, whole.forks_per_s), (Some(Nanos(1e10)), Some(3.0)));
    assert_eq!(summary(text.split("Durch").next().unwrap()), whole);
    assert_eq!(doubts(&one(text.replace("5000,00", "5OOO"))), ["damaged-row line 10"]);
}

#[test]
fn a_refusal_names_the_next_step() {
    for (text, step) in [
        ("total merged sectors ms total merged sectors ms cur sec", "run vmstat without -d"),
        ("Cache Num Total Size Pages", "run vmstat without -m"),
        ("1507955 CPU context switches", "without -s"),
        ("% time seconds usecs/call calls function\n------ -----\n", "run `strace -c -f`"),
        ("0.061 ( 0.004 ms): ls/12 brk() = 0x55d0", "run `perf trace -s`"),
        (
            "? (    ): ls/12  ... [continued]: execve()) = 0\n0.061 ( 0.004 ms): ls/12 brk() = 0x55d0",
            "run `perf trace -s`",
        ),
        ("[14:00:01]\nPID COMM COUNT\n9 sh 70", "run syscount without -P"),
        ("10:00:00 UID PID %usr %system Command", "run `pidstat -wt 1 10`"),
        (
            "10:00:00 UID PID cswch/s nvcswch/s Command\n10:00:00 0 1 0.93 0.08 init",
            "give it an interval",
        ),
        ("10:00:00 proc/s cswch/s\n10:00:00 1.00 9.00", "give it an interval"),
        ("10:00:00 CPU %user %nice %system %iowait %steal %idle", "run `sar -w 1 10`"),
        ("real\t0m1.0s\nuser\t0m0.5s\nsys\t0m0.1s", "run `/usr/bin/time -v`"),
        ("strace: Process 9 attached\nfutex(0x1, FUTEX_WAIT, 0, NULL", "with -f"),
        ("malloc(16) = 0x5a\nread(0, \"a\", 1) = 1\nfree(0x5a) = 0", "run `strace -f -T`"),
        ("hello", "run `ktoll profile -- PROGRAM`"),
    ] {
        assert!(error(text).contains(step), "{text}: {}", error(text));
    }
}
