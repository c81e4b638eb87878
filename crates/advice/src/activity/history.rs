//! Any number of intervals, summed up in bounded memory.

use std::collections::BTreeMap;

use ktoll_record::{
    Activity, ActivitySample, CpuActivity, Figures, Nanos, Note, NoteKind, Notes, ProcessActivity,
};

/// At this many samples, neighbours merge. It must be even.
const MAX_SAMPLES: usize = 1000;
/// At twice this many processes, the least busy are forgotten.
const KEPT_PROCESSES: usize = 5000;
/// How far the CPUs' switches may be from adding up to the machine's.
const MAX_UNPLACED_SHARE: f64 = 0.1;

const FORGOT_PROCESSES: &str = "Over 10,000 processes ran, and the least busy were forgotten \
    along the way, so a listed process may have done more.";

/// A process's rates that may be unknown.
const USAGE: [fn(&mut ProcessActivity) -> &mut Option<f64>; 4] = [
    |p| &mut p.user_cpus,
    |p| &mut p.system_cpus,
    |p| &mut p.page_faults_per_s,
    |p| &mut p.forks_per_s,
];

/// Figures that are averaged over the time for which they are known.
const AVERAGED: [fn(&mut Figures) -> &mut Option<f64>; 15] = [
    |f| &mut f.cpus,
    |f| &mut f.context_switches_per_s,
    |f| &mut f.interrupts_per_s,
    |f| &mut f.softirqs_per_s,
    |f| &mut f.forks_per_s,
    |f| &mut f.migrations_per_s,
    |f| &mut f.page_faults_per_s,
    |f| &mut f.runnable,
    |f| &mut f.blocked,
    |f| &mut f.queued,
    |f| &mut f.user_share,
    |f| &mut f.system_share,
    |f| &mut f.idle_share,
    |f| &mut f.iowait_share,
    |f| &mut f.steal_share,
];

/// Figures that add up, and are unknown if any part is.
const SUMMED: [fn(&mut Figures) -> &mut Option<u64>; 4] = [
    |f| &mut f.context_switches,
    |f| &mut f.softirq_ticks,
    |f| &mut f.instructions,
    |f| &mut f.cycles,
];

/// The intervals of a run so far. It keeps what was counted, and no prices or softirq times.
#[derive(Default)]
pub struct History {
    source: String,
    notes: Notes,
    cpus: BTreeMap<usize, Total>,
    /// The processes by id and start time. Their rate fields hold counts until the end.
    processes: BTreeMap<(u32, Option<u64>), ProcessActivity>,
    /// The samples, each with the time at which it ended.
    samples: Vec<(Option<String>, Total)>,
    /// How often the samples have been merged, so that each takes 2 to this power of intervals.
    merges: u32,
    intervals: u64,
}

impl History {
    /// Adds the interval that ended at `time`. One of unknown length counts as a second.
    pub fn add(&mut self, interval: &Activity, time: Option<String>) {
        self.source.clone_from(&interval.source);
        interval.notes.iter().for_each(|note| self.note(note));
        for cpu in &interval.per_cpu {
            self.cpus.entry(cpu.cpu).or_default().add(&Total::of(&cpu.figures));
        }
        let total = Total::of(&interval.summary);
        self.add_processes(&interval.processes, total.seconds);
        self.add_sample(time, &total);
    }

    /// All the intervals as one, with every process that is remembered.
    pub fn activity(&self) -> Activity {
        let mut whole = Total::default();
        self.samples.iter().for_each(|(_, total)| whole.add(total));
        let processes =
            self.processes.values().map(|process| scaled(process, |n| n / whole.seconds));
        let mut processes = Vec::from_iter(processes);
        processes.sort_by(|a, b| b.switches_per_s().total_cmp(&a.switches_per_s()));
        let cpus =
            self.cpus.iter().map(|(&cpu, total)| CpuActivity { cpu, figures: total.figures() });
        let (summary, mut per_cpu) = (whole.figures(), Vec::from_iter(cpus));
        forget_unplaced_switches(&mut per_cpu, &summary);
        let sample = |(time, total): &(Option<String>, Total)| ActivitySample {
            time: time.clone(),
            figures: total.figures(),
        };
        Activity {
            source: self.source.clone(),
            summary,
            per_cpu,
            processes,
            samples: self.samples.iter().map(sample).collect(),
            notes: self.notes.clone(),
            ..Activity::default()
        }
    }

    fn note(&mut self, note: &Note) {
        if !self.notes.contains(note) {
            self.notes.push(note.clone());
        }
    }

    fn add_processes(&mut self, processes: &[ProcessActivity], seconds: f64) {
        for process in processes {
            let key = (process.pid, process.started_ns.map(|time| time.0 as u64));
            let mut sum = scaled(process, |rate| rate * seconds);
            if let Some(mut known) = self.processes.remove(&key) {
                sum.voluntary_per_s += known.voluntary_per_s;
                sum.involuntary_per_s += known.involuntary_per_s;
                for field in USAGE {
                    let parts = [*field(&mut sum), *field(&mut known)];
                    *field(&mut sum) = parts.into_iter().flatten().reduce(|a, b| a + b);
                }
                sum.parent = sum.parent.or(known.parent);
                sum.kernel_thread |= known.kernel_thread;
            }
            self.processes.insert(key, sum);
        }
        if self.processes.len() > 2 * KEPT_PROCESSES {
            let mut all = Vec::from_iter(std::mem::take(&mut self.processes));
            all.sort_by(|a, b| weight(&b.1).total_cmp(&weight(&a.1)));
            self.processes.extend(all.into_iter().take(KEPT_PROCESSES));
            self.note(&NoteKind::TracerLimit.note(FORGOT_PROCESSES));
        }
    }

    fn add_sample(&mut self, time: Option<String>, total: &Total) {
        if self.intervals.is_multiple_of(1 << self.merges) {
            if self.samples.len() == MAX_SAMPLES {
                let merged =
                    self.samples.as_chunks().0.iter().map(|[(_, first), (end, second)]| {
                        let mut both = first.clone();
                        both.add(second);
                        (end.clone(), both)
                    });
                self.samples = merged.collect();
                self.merges += 1;
            }
            self.samples.push(Default::default());
        }
        self.intervals += 1;
        if let Some((end, last)) = self.samples.last_mut() {
            *end = time;
            last.add(total);
        }
    }
}

/// The CPUs' switches are known only for some intervals, which may be unlike the rest.
fn forget_unplaced_switches(cpus: &mut [CpuActivity], whole: &Figures) {
    let placed: Option<f64> = cpus.iter().map(|cpu| cpu.figures.context_switches_per_s).sum();
    let adds_up = |(placed, all): (f64, f64)| (placed - all).abs() <= MAX_UNPLACED_SHARE * all;
    if !placed.zip(whole.context_switches_per_s).is_none_or(adds_up) {
        cpus.iter_mut().for_each(|cpu| cpu.figures.context_switches_per_s = None);
    }
}

fn scaled(process: &ProcessActivity, scale: impl Fn(f64) -> f64) -> ProcessActivity {
    let mut process = process.clone();
    process.voluntary_per_s = scale(process.voluntary_per_s);
    process.involuntary_per_s = scale(process.involuntary_per_s);
    for field in USAGE {
        *field(&mut process) = field(&mut process).map(&scale);
    }
    process
}

/// A rough time in the kernel, in seconds. Ticks miss what a briefly running process pays.
fn weight(counts: &ProcessActivity) -> f64 {
    let events = counts.switches_per_s() + counts.page_faults_per_s.unwrap_or(0.0);
    counts.system_cpus.unwrap_or(0.0) + events * 2e-6
}

/// Figures in a form that adds up.
#[derive(Clone, Default)]
struct Total {
    seconds: f64,
    has_unknown_length: bool,
    /// Each value times its seconds, and those seconds.
    averaged: [(f64, f64); AVERAGED.len()],
    summed: [Option<u64>; SUMMED.len()],
    softirq_kinds: BTreeMap<String, f64>,
}

impl Total {
    fn of(figures: &Figures) -> Self {
        let length = figures.duration_ns.filter(|time| time.0 > 0.0);
        let seconds = length.map_or(1.0, |time| time.0 / 1e9);
        let mut figures = figures.clone();
        figures.softirq_kinds_per_s.values_mut().for_each(|rate| *rate *= seconds);
        let weighted = |value: f64| (value * seconds, seconds);
        Self {
            seconds,
            has_unknown_length: length.is_none(),
            averaged: AVERAGED.map(|field| field(&mut figures).map(weighted).unwrap_or_default()),
            summed: SUMMED.map(|field| *field(&mut figures)),
            softirq_kinds: figures.softirq_kinds_per_s,
        }
    }

    fn add(&mut self, other: &Self) {
        if self.seconds == 0.0 {
            return self.clone_from(other);
        }
        self.seconds += other.seconds;
        self.has_unknown_length |= other.has_unknown_length;
        for (mine, (weighted, seconds)) in self.averaged.iter_mut().zip(other.averaged) {
            *mine = (mine.0 + weighted, mine.1 + seconds);
        }
        for (mine, theirs) in self.summed.iter_mut().zip(other.summed) {
            *mine = mine.zip(theirs).and_then(|(a, b)| a.checked_add(b));
        }
        for (kind, count) in &other.softirq_kinds {
            *self.softirq_kinds.entry(kind.clone()).or_default() += count;
        }
    }

    fn figures(&self) -> Figures {
        let has_length = self.seconds > 0.0 && !self.has_unknown_length;
        let mut figures = Figures {
            duration_ns: has_length.then(|| Nanos((self.seconds * 1e9).round())),
            softirq_kinds_per_s: self.softirq_kinds.clone(),
            ..Figures::default()
        };
        figures.softirq_kinds_per_s.values_mut().for_each(|count| *count /= self.seconds);
        for (field, (weighted, seconds)) in AVERAGED.iter().zip(self.averaged) {
            *field(&mut figures) = (seconds > 0.0).then(|| weighted / seconds);
        }
        for (field, sum) in SUMMED.iter().zip(self.summed) {
            *field(&mut figures) = sum;
        }
        figures
    }
}
