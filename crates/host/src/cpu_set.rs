//! Sets of logical CPUs, in the kernel's list syntax.

use std::fmt;
use std::str::FromStr;

/// A sorted set of logical CPU numbers, written like `0,2-5`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CpuSet(Vec<usize>);

/// Why a text is not a list of CPUs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseCpuSetError {
    /// The list names no CPU.
    #[error("the CPU list is empty; write it like 0,2-5")]
    Empty,
    /// An item is neither a number nor a range.
    #[error("{0:?} is not a CPU number or range; write the list like 0,2-5")]
    Malformed(String),
    /// A range ends before it starts.
    #[error("the CPU range {0}-{1} runs backwards")]
    Backwards(usize, usize),
    /// A number is above [`CpuSet::MAX_CPU`].
    #[error("CPU {0} is above the highest supported number, {max}", max = CpuSet::MAX_CPU)]
    TooHigh(String),
}

impl CpuSet {
    /// The highest CPU number that can be parsed or pinned to.
    pub const MAX_CPU: usize = 65_535;

    /// The CPUs in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().copied()
    }

    /// Whether `cpu` is in the set.
    pub fn contains(&self, cpu: usize) -> bool {
        self.0.binary_search(&cpu).is_ok()
    }

    /// How many CPUs there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there is no CPU.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<usize> for CpuSet {
    fn from_iter<I: IntoIterator<Item = usize>>(cpus: I) -> Self {
        let mut cpus = Vec::from_iter(cpus);
        cpus.sort_unstable();
        cpus.dedup();
        Self(cpus)
    }
}

impl FromStr for CpuSet {
    type Err = ParseCpuSetError;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        if list.trim().is_empty() {
            return Err(ParseCpuSetError::Empty);
        }
        let mut ranges = list.split(',').map(parse_range).collect::<Result<Vec<_>, _>>()?;
        ranges.sort_unstable();
        // Each CPU is added once, so repeating a wide range costs nothing.
        let mut cpus: Vec<usize> = Vec::new();
        for (first, last) in ranges {
            let next = cpus.last().map_or(0, |cpu| cpu + 1);
            cpus.extend(first.max(next)..=last);
        }
        Ok(Self(cpus))
    }
}

fn parse_range(item: &str) -> Result<(usize, usize), ParseCpuSetError> {
    let number = |digits: &str| {
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(ParseCpuSetError::Malformed(item.to_owned()));
        }
        let cpu = digits.parse().ok().filter(|&cpu| cpu <= CpuSet::MAX_CPU);
        cpu.ok_or_else(|| ParseCpuSetError::TooHigh(digits.to_owned()))
    };
    let (first, last) = item.split_once('-').unwrap_or((item, item));
    let (first, last) = (number(first.trim())?, number(last.trim())?);
    if first > last { Err(ParseCpuSetError::Backwards(first, last)) } else { Ok((first, last)) }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let runs = self.0.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&runs.collect::<Vec<_>>().join(","))
    }
}
