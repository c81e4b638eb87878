//! Predictions, from records alone.

use std::time::UNIX_EPOCH;

use ktoll_advice::bill;
use ktoll_advice::predict::{self, PredictError, Predictor};
use ktoll_record::{
    Body, Breakdown, Call, CaseId, Cost, CostKind, Counters, File, FileKind, Forecast, Host, Nanos,
    NoteKind, Occupant, Origin, Params, Party, PredictedTime, Price, PricedBy, Prices, Process,
    Profile, Record, RunQueue, Target, Use,
};

const MS: f64 = 1e6;

fn price(case: CaseId, ns: f64) -> Price {
    Price { case: case.into(), ns: Some(Nanos(ns)), ..Price::default() }
}

/// A host whose calls cost `null_ns` and a little work, with faults of 1 µs and switches of 2 µs.
fn list(null_ns: f64) -> Prices {
    let placed = Params::default().with("tasks", "thread").with("placement", "same-cpu");
    let one_byte = Params::default().with("on", "file").with("bytes", 1);
    let prices = vec![
        price(CaseId::SyscallGetuid, null_ns),
        Price { params: one_byte, ..price(CaseId::CallWrite, null_ns + 200.0) },
        price(CaseId::FaultMinor, 1000.0),
        price(CaseId::FaultFresh, 1000.0),
        Price { params: placed, net_ns: Some(Nanos(2000.0)), ..price(CaseId::SwitchFutex, 3000.0) },
    ];
    Prices { prices, ..Prices::default() }
}

/// `list` with these prices in place of its own.
fn with(mut list: Prices, prices: &[(CaseId, f64)]) -> Prices {
    list.prices.retain(|old| prices.iter().all(|(case, _)| old.case != *case));
    list.prices.extend(prices.iter().map(|&(case, ns)| price(case, ns)));
    list
}

fn call(name: &str, count: u64, each_ns: f64, usage: Use) -> Call {
    let (timed_cpu_ns, wait_ns) = (Nanos(each_ns * count as f64), Some(Nanos(0.0)));
    let uses = vec![Use { count, timed_cpu_ns, wait_ns, ..usage }];
    Call { name: name.into(), count, uses, ..Call::default() }
}

fn writes(count: u64) -> Call {
    let (variant, kind) = (Some("small".into()), Some(FileKind::Regular));
    call("write", count, 500.0, Use { variant, kind, bytes: Some(count), ..Use::default() })
}

/// A command with these calls and 50 ms outside them, where a null call costs 100 ns.
fn command(calls: Vec<Call>, edit: impl FnOnce(&mut Profile)) -> Profile {
    let in_calls: f64 = calls.iter().map(|call| call.uses[0].timed_cpu_ns.0).sum();
    let counters = Counters {
        outside_calls_ns: Some(Nanos(50.0 * MS)),
        faults_ns: Some(Nanos(MS)),
        minor_faults: Some(1000),
        voluntary_switches: Some(0),
        involuntary_switches: Some(100),
        ..Counters::default()
    };
    let process = Process {
        name: "app".into(),
        instances: 1,
        threads: 1,
        counters: counters.clone(),
        calls: calls.clone(),
        ..Process::default()
    };
    let mut profile = Profile {
        target: Target { command: Some(vec!["app".into()]), cpus: Some(4.0), ..Target::default() },
        timed_run_ns: Some(Nanos(50.0 * MS + in_calls)),
        processes: vec![process],
        counters,
        calls,
        ..Profile::default()
    };
    edit(&mut profile);
    bill::price(&mut profile, &list(100.0), None);
    ktoll_advice::add_findings(&mut profile);
    profile
}

/// It runs for 100 ms, half of them in 100,000 writes.
fn logger() -> Profile {
    command(vec![writes(100_000)], |_| ())
}

fn gvisor() -> Host {
    Host { emulator: Some("gvisor".into()), ..Host::default() }
}

fn record(host: Host, prices: &Prices) -> Record {
    Record::new(host, UNIX_EPOCH, Vec::new(), Body::Prices(prices.clone()))
}

fn between(here: &Host, profile: &Profile, there: Host, prices: &Prices) -> Forecast {
    let mut predictor = Predictor::new(profile, here).unwrap();
    predictor.add(&record(there, prices), prices, "there.json").unwrap();
    predictor.finish().targets.remove(0)
}

fn on(profile: &Profile, there: Host, prices: &Prices) -> Forecast {
    between(&Host::default(), profile, there, prices)
}

fn cost<'a>(forecast: &'a Forecast, name: &str) -> &'a Cost {
    forecast.costs.iter().find(|cost| cost.name == name).unwrap()
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 1e-6, "{value} is not {expected}");
}

#[test]
fn the_same_prices_give_the_same_time() {
    let same = on(&logger(), Host::default(), &list(100.0));
    assert_near(same.ratio, 1.0);
    assert!(same.ratio_low < 1.0 && same.ratio_high > 1.0);
    assert!(same.missing_cases.is_empty() && same.notes.is_empty(), "{same:#?}");
}

#[test]
fn a_filter_adds_its_price_to_each_call_and_to_nothing_else() {
    let dear = on(&logger(), Host::default(), &list(600.0));
    assert_near(dear.ratio, 1.54);
    assert_near(dear.ns.0, 154.0 * MS);
    assert_eq!((&*dear.costs[0].name, &dear.costs[0].priced_by), ("write", &PricedBy::Case));
    assert!(dear.costs[1..].iter().all(|cost| cost.added_ns().0 == 0.0));
    assert_near(on(&logger(), Host::default(), &list(50.0)).ratio, 0.946);
}

#[test]
fn a_call_whose_own_work_is_dearer_there_is_named() {
    let mut prices = list(100.0);
    prices.prices[1].ns = Some(Nanos(4000.0));
    let dear = on(&logger(), Host::default(), &prices);
    assert!(dear.ratio > 3.0 && dear.costs[0].name == "write", "{dear:#?}");
}

#[test]
fn waiting_stays_and_a_server_gets_its_cpu_time() {
    let sleepy = |it: &mut Profile| it.timed_run_ns = Some(Nanos(1000.0 * MS));
    assert_near(
        on(&command(vec![writes(100_000)], sleepy), Host::default(), &list(600.0)).ratio,
        1.054,
    );
    let server = command(vec![writes(100_000)], |it| {
        sleepy(it);
        (it.target.command, it.target.pid) = (None, Some(7));
    });
    assert_eq!(Predictor::new(&server, &gvisor()).unwrap().finish().time_of, PredictedTime::Cpu);
    assert_near(on(&server, Host::default(), &list(600.0)).ratio, 1.54);
}

#[test]
fn time_spent_behind_the_tracer_is_no_part_of_the_run() {
    let pinned = command(vec![writes(100_000)], |it| {
        let party = Party { thread: Party::TRACER.into(), ..Party::default() };
        let occupants = vec![Occupant { party, ns: Nanos(60.0 * MS) }];
        it.run_queue = Some(RunQueue { occupants, ..RunQueue::default() });
        (it.traced_ns, it.timed_run_ns) = (Some(Nanos(160.0 * MS)), Some(Nanos(160.0 * MS)));
        it.counters.run_queue_ns = Some(Nanos(60.0 * MS));
        // Other programs ran too, but the same delay is not taken off twice.
        it.others_cpu_ns = Some(Nanos(30.0 * MS));
    });
    assert_near(pinned.run_ns.unwrap().0, 100.0 * MS);
    assert_near(on(&pinned, Host::default(), &list(600.0)).ratio, 1.54);
}

#[test]
fn page_table_isolation_slows_faults_and_the_code_after_each_entry() {
    let host = |isolates| Host { page_table_isolation: Some(isolates), ..Host::default() };
    let (indirect_ns, mut prices) = (Nanos(200.0), list(600.0));
    prices.prices.push(Price {
        params: Params::default().with("call", "getuid").with("bytes", 256 << 10),
        breakdown: Some(Breakdown {
            indirect_ns,
            indirect_low_ns: indirect_ns,
            ..Breakdown::default()
        }),
        ..price(CaseId::SyscallPollution, 5000.0)
    });
    let added = between(&host(false), &logger(), host(true), &prices);
    assert_near(cost(&added, "page faults").added_ns().0, 0.54 * MS);
    assert_near(cost(&added, "TLB refills").there_ns.0, 101_000.0 * 200.0);
    assert_near(between(&host(true), &logger(), host(true), &prices).ratio, 1.54);
}

#[test]
fn parallel_work_overlaps_within_the_cpus_that_are_there() {
    let parallel = command(vec![writes(100_000)], |it| it.timed_run_ns = Some(Nanos(25.0 * MS)));
    let with_cpus = |cpus| {
        let mut host = Host::default();
        host.topology.cpus = Some(cpus);
        on(&parallel, host, &list(600.0))
    };
    assert_near(with_cpus(8).ratio, 1.54);
    assert_near(with_cpus(2).ratio, 3.08);
    assert!(with_cpus(2).notes.has(NoteKind::CpuCount));
}

#[test]
fn faults_and_switches_count_once_they_differ_by_more_than_a_rerun() {
    let faults =
        |ns| on(&logger(), Host::default(), &with(list(100.0), &[(CaseId::FaultMinor, ns)]));
    assert_near(faults(1200.0).ratio, 1.0);
    assert_near(cost(&faults(5000.0), "page faults").there_ns.0, 5.0 * MS);
    let mut prices = list(100.0);
    prices.prices[4].net_ns = Some(Nanos(12_000.0));
    assert_near(cost(&on(&logger(), Host::default(), &prices), "switches").added_ns().0, MS);
}

#[test]
fn a_sandbox_pays_for_the_first_look_up_of_each_path() {
    let stats = |count| call("stat", count, 1000.0, Use::default());
    let prices = with(list(20e3), &[(CaseId::CallStat, 22e3), (CaseId::LookupStat, 122e3)]);
    let time = |name: &str, kind, host| {
        let file = File { name: name.into(), kind, calls: vec![stats(5000)] };
        let profile = command(vec![stats(5000)], |it| it.files = vec![file]);
        cost(&on(&profile, host, &prices), "stat").there_ns.0
    };
    assert_near(time("/etc/localtime", FileKind::Path, gvisor()), 126.6 * MS);
    assert_near(time("[other files]", FileKind::Many, gvisor()), 626.5 * MS);
    assert_near(time("[other files]", FileKind::Many, Host::default()), 112.46 * MS);
}

#[test]
fn a_sandbox_pays_for_the_first_read_of_each_file() {
    let on_files =
        |name, kind| call(name, 2000, 1000.0, Use { kind: Some(kind), ..Use::default() });
    let prices = [(CaseId::LookupOpen, 100e3), (CaseId::LookupRead, 170e3)];
    let time = |kind| {
        let calls = vec![on_files("openat", FileKind::Path), on_files("read", kind)];
        let file =
            File { name: "[other files]".into(), kind: FileKind::Many, calls: calls.clone() };
        let profile = command(calls, |it| it.files = vec![file]);
        let is_needed = predict::cases(&profile).contains(&"lookup.read".to_owned());
        (cost(&on(&profile, gvisor(), &with(list(20e3), &prices)), "read").there_ns.0, is_needed)
    };
    let [(files, for_files), (pipes, for_pipes)] = [FileKind::Regular, FileKind::Pipe].map(time);
    assert_near(files - pipes, 2000.0 * 50e3);
    assert!(for_files && !for_pipes);
}

#[test]
fn a_sandbox_pays_for_each_page_that_a_forked_child_touches() {
    let prices = with(list(20e3), &[(CaseId::FaultFresh, 51e3)]);
    let time = |forks, faults_each: u64| {
        let profile = command(vec![call("clone", forks, 50e3, Use::default())], |it| {
            let counters = Counters { minor_faults: Some(10 * faults_each), ..Counters::default() };
            it.processes = vec![Process { instances: 10, counters, ..Process::default() }];
            it.counters.minor_faults = Some(100_000);
        });
        cost(&on(&profile, gvisor(), &prices), "page faults").there_ns.0
    };
    let first_pages = |forks, faults_each| (time(forks, faults_each) - time(forks, 0)) / 50e3;
    assert_eq!([20, 65, 5000].map(|faults| first_pages(10, faults)), [0.0, 400.0, 1750.0]);
    assert_eq!(first_pages(1, 5000), 200.0);
}

#[test]
fn the_range_allows_for_a_rerun_of_the_null_call() {
    let mut prices = list(200.0);
    (prices.prices[0].low_ns, prices.prices[0].high_ns) = (Some(Nanos(90.0)), Some(Nanos(400.0)));
    let write = cost(&on(&logger(), Host::default(), &prices), "write").clone();
    assert_near((write.there_ns - write.low_ns).0, 11.0 * MS);
    assert_near((write.high_ns - write.there_ns).0, 20.0 * MS);
}

#[test]
fn a_switch_that_is_lost_beside_its_calls_is_not_free() {
    let mut prices = list(20e3);
    prices.prices[4].net_ns = None;
    let switches = cost(&on(&logger(), gvisor(), &prices), "switches").clone();
    assert_eq!((switches.there_ns, switches.priced_by), (switches.here_ns, PricedBy::StandIn));
}

#[test]
fn counts_at_a_sandboxs_prices_are_in_that_sandbox_already() {
    let mut counts = Profile {
        calls: vec![Call { name: "getuid".into(), count: 1000, ..Call::default() }],
        ..Profile::default()
    };
    bill::price(&mut counts, &list(20e3), Some(&Origin::new(&gvisor(), None, None)));
    assert_near(on(&counts, gvisor(), &list(20e3)).ratio, 1.0);
}

#[test]
fn a_program_that_lives_on_hand_offs_is_told_that_their_number_may_change() {
    let is_told = |switches| {
        let profile =
            command(vec![writes(100_000)], |it| it.counters.involuntary_switches = Some(switches));
        let notes = Predictor::new(&profile, &Host::default()).unwrap().finish().notes;
        notes.texts().into_iter().any(|it| it.contains("depends on timing"))
    };
    assert!(is_told(10_000) && !is_told(100));
}

#[test]
fn a_server_that_would_not_keep_up_is_named() {
    let server = command(vec![writes(100_000)], |it| {
        (it.target.command, it.target.pid, it.traced_ns) = (None, Some(7), Some(Nanos(200.0 * MS)));
    });
    let mut host = Host::default();
    host.topology.cpus = Some(1);
    let is_named =
        |null_ns| on(&server, host.clone(), &list(null_ns)).notes.has(NoteKind::CpuCount);
    assert!(!is_named(600.0) && is_named(6000.0));
}

#[test]
fn a_start_has_its_own_price() {
    let profile = command(vec![call("clone", 100, 50e3, Use::default())], |_| ());
    assert!(predict::cases(&profile).contains(&"start.fork".to_owned()));
    let priced = on(&profile, gvisor(), &with(list(20e3), &[(CaseId::StartFork, 3.0 * MS)]));
    let starts = &priced.costs[0];
    assert_eq!(starts.kind, CostKind::Start);
    assert!((250.0 * MS..=300.0 * MS).contains(&starts.there_ns.0), "{starts:?}");
    assert_eq!(on(&profile, gvisor(), &list(20e3)).missing_cases, ["start.fork"]);
}

#[test]
fn a_list_that_lacks_cases_gives_a_wider_range_and_names_them() {
    let (full, mut bare) = (list(600.0), list(600.0));
    bare.prices.truncate(1);
    let [full, bare] = [full, bare].map(|prices| on(&logger(), Host::default(), &prices));
    assert!(bare.ratio_low < full.ratio_low && bare.ratio_high > full.ratio_high);
    assert_eq!(bare.missing_cases, ["call.write", "fault.fresh", "fault.minor", "switch.futex"]);
    assert!(bare.notes.has(NoteKind::NoPrice) && !full.notes.has(NoteKind::NoPrice));
}

#[test]
fn a_fix_that_is_negligible_here_is_worth_making_there() {
    let profile = command(vec![writes(1500)], |_| ());
    assert_eq!(profile.findings, []);
    let there = on(&profile, gvisor(), &list(40e3));
    assert_eq!(there.findings[0].rule, "tiny-writes");
    assert!(there.findings[0].saving_ns.0 > 40.0 * MS && there.findings[0].saving_ns < there.ns);
}

#[test]
fn the_range_holds_the_estimate_which_rises_with_the_price() {
    let hosts = || [Host::default(), gvisor()];
    for (here, there) in hosts().into_iter().flat_map(|here| hosts().map(|it| (here.clone(), it))) {
        let mut last = 0.0;
        for null_ns in [1e-3, 10.0, 100.0, 101.0, 1e3, 1e5, 1e9] {
            let it = between(&here, &logger(), there.clone(), &list(null_ns));
            assert!(0.0 < it.ratio_low && it.ratio_low < it.ratio && it.ratio < it.ratio_high);
            assert!(it.ratio_high.is_finite() && it.ratio >= last, "{it:#?}");
            last = it.ratio;
        }
    }
}

#[test]
fn targets_get_distinct_names_and_unusable_records_an_error() {
    let named = |name: &str| Host { name: Some(name.into()), ..Host::default() };
    let (profile, here, prices) = (logger(), named("vm"), list(100.0));
    let mut predictor = Predictor::new(&profile, &here).unwrap();
    for name in ["vm", "db", "web", "web"] {
        predictor.add(&record(named(name), &prices), &prices, "f").unwrap();
    }
    let empty = Prices::default();
    assert_eq!(
        predictor.add(&record(gvisor(), &empty), &empty, "f"),
        Err(PredictError::NoCallPrice)
    );
    let names = Vec::from_iter(predictor.finish().targets.into_iter().map(|it| it.name));
    assert_eq!(names, ["vm (f)", "db", "web (f)", "web (f) #2"]);
    let idle = Profile { rates: profile.rates.clone(), ..Profile::default() };
    assert_eq!(Predictor::new(&idle, &here).err(), Some(PredictError::NoTime));
}
