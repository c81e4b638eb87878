//! The cost of switches and softirqs, and runs of any length.

mod ranking;

use ktoll_advice::activity::{History, baseline, price_switching, time_softirqs};
use ktoll_record::{
    Activity, ActivitySample, CpuActivity, Figures, Nanos, NoteKind, Origin, Params, Price, Prices,
    ProcessActivity,
};

fn prices(net_ns: Option<f64>) -> Prices {
    let price = Price {
        case: "switch.futex".into(),
        params: Params::default().with("tasks", "thread").with("placement", "same-cpu"),
        ns: Some(Nanos(3000.0)),
        net_ns: net_ns.map(Nanos),
        ..Price::default()
    };
    Prices { prices: vec![price], ..Prices::default() }
}

fn switching(seconds: f64, rate: Option<f64>, cpus: Option<f64>) -> Figures {
    let duration_ns = Some(Nanos(seconds * 1e9));
    let context_switches = rate.map(|rate| (rate * seconds) as u64);
    Figures {
        duration_ns,
        context_switches,
        context_switches_per_s: rate,
        cpus,
        ..Figures::default()
    }
}

fn softirqs(seconds: f64, rate: f64, ticks: u64) -> Activity {
    let figures = switching(seconds, None, Some(2.0));
    let summary = Figures { softirqs_per_s: Some(rate), softirq_ticks: Some(ticks), ..figures };
    Activity { summary, ..Activity::default() }
}

fn process(pid: u32, started: f64, voluntary_per_s: f64) -> ProcessActivity {
    ProcessActivity { pid, started_ns: Some(Nanos(started)), voluntary_per_s, ..Default::default() }
}

#[test]
fn prices_every_figure_and_gives_no_share_without_the_cpus() {
    let mut activity = Activity {
        summary: switching(1.0, Some(1e5), Some(4.0)),
        per_cpu: vec![CpuActivity { cpu: 0, figures: switching(1.0, None, Some(1.0)) }],
        samples: vec![ActivitySample { time: None, figures: switching(1.0, Some(5e4), None) }],
        ..Activity::default()
    };
    let origin = Origin { host: Some("db1".into()), ..Origin::default() };
    for missing in [None, Some(0.0)] {
        price_switching(&mut activity, &prices(missing), &origin);
        assert_eq!((activity.summary.switching_share, activity.notes.len()), (None, 1));
    }
    price_switching(&mut activity, &prices(Some(2000.0)), &origin);
    let cost = |figures: &Figures| (figures.switching_cpus, figures.switching_share);
    assert_eq!(cost(&activity.summary), (Some(0.2), Some(0.05)));
    assert_eq!(cost(&activity.per_cpu[0].figures), (None, None));
    assert_eq!(cost(&activity.samples[0].figures), (Some(0.1), None));
    assert_eq!(activity.switch_price.unwrap().origin, origin);
    assert!(activity.notes.is_empty());
}

#[test]
fn switching_takes_no_more_than_the_time_in_the_kernel() {
    for (rate, system_share, expected, is_capped) in [
        (1e6, Some(0.45), 0.45, true),
        (2e6, None, 1.0, true),
        (4e5, Some(0.45), 0.4, false),
        (1e3, Some(0.0), 0.001, false),
    ] {
        let summary = Figures { system_share, ..switching(1.0, Some(rate), Some(2.0)) };
        let mut activity = Activity { summary, ..Activity::default() };
        price_switching(&mut activity, &prices(Some(2000.0)), &Origin::default());
        let Figures { switching_share, switching_cpus, .. } = activity.summary;
        assert_eq!((switching_share, switching_cpus), (Some(expected), Some(2.0 * expected)));
        assert_eq!(activity.notes.has(NoteKind::PriceCapped), is_capped);
    }
}

#[test]
fn a_softirq_has_a_time_only_with_enough_ticks() {
    for (rate, ticks, ns) in
        [(5e4, 0, None), (5e4, 9, None), (5e4, 10, Some(1000.0)), (0.0, 10, None)]
    {
        let mut activity = softirqs(2.0, rate, ticks);
        time_softirqs(&mut activity, None);
        assert_eq!(activity.summary.softirq_ns, ns.map(Nanos));
        assert_eq!(activity.summary.softirq_share, (ticks == 10).then_some(0.025));
        assert_eq!(activity.notes.len(), usize::from(ns.is_none()));
    }
}

#[test]
fn the_baseline_comes_off_both_the_time_and_the_count() {
    let idle = baseline(&softirqs(10.0, 1000.0, 20), Origin::default()).unwrap();
    let net = |seconds, rate, ticks| {
        let mut activity = softirqs(seconds, rate, ticks);
        time_softirqs(&mut activity, Some(&idle));
        assert_eq!(activity.notes.is_empty(), activity.summary.softirq_net_ns.is_some());
        activity.summary.softirq_net_ns
    };
    assert_eq!(net(5.0, 41_000.0, 50), Some(Nanos(2000.0)));
    assert_eq!(net(5.0, 41_000.0, 15), None, "too few ticks above the baseline");
    assert_eq!(net(5.0, 900.0, 50), None, "fewer softirqs than at rest");
    assert_eq!(net(1000.0, 41_000.0, 2050), None, "within the baseline's rounding");
    assert_eq!(baseline(&Activity::default(), Origin::default()), None);
}

#[test]
fn averages_each_figure_over_the_time_that_it_was_known() {
    let mut history = History::default();
    for (seconds, rate, started) in
        [(4.0, None, 1.0), (1.0, Some(100.0), 1.0), (3.0, Some(500.0), 2.0)]
    {
        let summary = switching(seconds, rate, Some(2.0));
        let per_cpu = rate.map(|_| CpuActivity { cpu: 1, figures: summary.clone() });
        let (per_cpu, processes) = (Vec::from_iter(per_cpu), vec![process(7, started, 16.0)]);
        history.add(&Activity { summary, per_cpu, processes, ..Activity::default() }, None);
    }
    let run = history.activity();
    assert_eq!(
        run.summary,
        Figures { context_switches: None, ..switching(8.0, Some(400.0), Some(2.0)) }
    );
    assert_eq!(run.per_cpu[0].figures, switching(4.0, Some(400.0), Some(2.0)));
    assert_eq!(run.processes, [process(7, 1.0, 10.0), process(7, 2.0, 6.0)]);
    assert_eq!(run.samples.len(), 3);
}

#[test]
fn a_cpu_has_no_switches_for_a_run_in_which_most_could_not_be_placed() {
    let mut history = History::default();
    for (all, placed) in [(100.0, Some(100.0)), (9000.0, None)] {
        let per_cpu = vec![CpuActivity { cpu: 0, figures: switching(1.0, placed, Some(1.0)) }];
        let summary = switching(1.0, Some(all), Some(1.0));
        history.add(&Activity { summary, per_cpu, ..Activity::default() }, None);
    }
    assert_eq!(history.activity().per_cpu[0].figures.context_switches_per_s, None);
}

#[test]
fn a_long_run_stays_small_and_keeps_its_totals() {
    let mut history = History::default();
    for second in 1..=30_001 {
        let processes = vec![process(1, 0.0, 50.0), process(1 + second, 0.0, 1.0)];
        let summary = switching(1.0, Some(second.into()), None);
        let interval = Activity { summary, processes, ..Activity::default() };
        history.add(&interval, Some(second.to_string()));
    }
    let run = history.activity();
    assert_eq!(run.summary.context_switches, Some(30_001 * 15_001));
    assert_eq!(run.summary.context_switches_per_s, Some(15_001.0));
    let (last, full) = run.samples.split_last().unwrap();
    assert_eq!((full.len(), last.time.as_deref()), (937, Some("30001")));
    assert!(full.iter().all(|sample| sample.figures.duration_ns == Some(Nanos(32e9))));
    assert!(run.processes.len() <= 10_000 && run.notes.len() == 1);
    assert_eq!(run.processes[0], process(1, 0.0, 50.0));
}
