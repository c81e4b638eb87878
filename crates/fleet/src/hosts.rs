//! The hosts file: one host a line, or a table with a column of hosts.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use ktoll_record::text::count;

use crate::Target;

const MOST_HOSTS: usize = 100_000;
const EXCERPT_CHARACTERS: usize = 60;

/// What the column of hosts is called, in lower case and without separators. The best comes first.
const HEADINGS: &[&str] = &["host", "hosts", "hostname", "hostnames", "fqdn"];
/// These are also the names of real hosts, so they count only beside other headings.
const WEAK_HEADINGS: &[&str] = &["server", "node", "name", "address", "ipaddress", "ip"];
const DELIMITERS: [char; 4] = ['\t', ',', ';', '|'];
const INVISIBLE: [char; 8] =
    ['\u{feff}', '\u{200b}', '\u{200c}', '\u{200d}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{1a}'];

/// What a hosts file names.
#[derive(Debug, Default)]
pub struct Hosts {
    /// Each host once, in the file's order.
    pub targets: Vec<Target>,
    /// What was passed over that might have been meant as a host.
    pub notes: Vec<String>,
}

/// Why a hosts file is refused. The message reads on from "cannot read FILE: ".
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostsError {
    /// There are only comments and blank lines.
    #[error("it names no host; put one [user@]host[:port] on each line")]
    Empty,
    /// There are too many hosts.
    #[error("it has more than the limit of {} hosts", count(MOST_HOSTS as u64))]
    TooMany,
    /// A line is no host.
    #[error("line {line} is {text:?}: {reason}")]
    Line {
        /// The line's number.
        line: usize,
        /// How it starts.
        text: String,
        /// What is wrong with it.
        reason: String,
    },
}

/// Where the hosts are in a table.
struct Column {
    delimiter: char,
    index: usize,
}

impl Hosts {
    /// Reads a whole file. One bad line refuses all of it, so that no wrong host is contacted.
    pub fn parse(text: &str) -> Result<Self, HostsError> {
        let text = text.replace("\r\n", "\n").replace(INVISIBLE, "");
        let mut hosts = Self::default();
        let mut first_lines = HashMap::new();
        let mut repeats = Vec::new();
        let mut column = None;
        for (line, whole) in (1..).zip(text.split(['\n', '\r', '\u{85}', '\u{2028}'])) {
            if is_filler(whole) {
                continue;
            }
            if hosts.targets.is_empty() && column.is_none() {
                column = Column::under(whole);
                if column.is_some() {
                    hosts.notes.push(format!("line {line} was taken for a heading"));
                    continue;
                }
            }
            let target = match &column {
                Some(column) => column.cell(whole).and_then(|cell| target(&cell)),
                None => target(whole),
            };
            let target = target.map_err(|reason| {
                let text = whole.trim().chars().take(EXCERPT_CHARACTERS).collect();
                HostsError::Line { line, text, reason }
            })?;
            match first_lines.entry(target.clone()) {
                Entry::Occupied(first) => repeats.push((line, *first.get())),
                Entry::Vacant(place) => {
                    place.insert(line);
                    hosts.targets.push(target);
                }
            }
            if hosts.targets.len() + repeats.len() > MOST_HOSTS {
                return Err(HostsError::TooMany);
            }
        }
        if let Some((line, first)) = repeats.first() {
            hosts
                .notes
                .push(format!("line {line} repeats line {first}; each host is measured once"));
        }
        if hosts.targets.is_empty() { Err(HostsError::Empty) } else { Ok(hosts) }
    }
}

impl Column {
    /// The column of hosts, if `line` is a row of headings.
    fn under(line: &str) -> Option<Self> {
        let delimiter = DELIMITERS.into_iter().find(|&it| line.contains(it)).unwrap_or(',');
        let plain = |cell: &String| cell.to_lowercase().replace([' ', '_', '-', ':'], "");
        let headings: Vec<_> = cells(line, delimiter).iter().map(plain).collect();
        let is_table = headings.iter().filter(|heading| !heading.is_empty()).count() > 1;
        let mut known = HEADINGS.iter().chain(if is_table { WEAK_HEADINGS } else { &[] });
        let index = known.find_map(|name| headings.iter().position(|heading| heading == name))?;
        // Under a lone heading, a second field is an error as it is without one.
        let delimiter = if headings.len() > 1 { delimiter } else { '\0' };
        Some(Self { delimiter, index })
    }

    fn cell(&self, line: &str) -> Result<String, String> {
        let cell = cells(line, self.delimiter).into_iter().nth(self.index);
        cell.filter(|cell| !cell.is_empty())
            .ok_or_else(|| "its column of hosts is empty".to_owned())
    }
}

fn cells(line: &str, delimiter: char) -> Vec<String> {
    // Building a reader costs far more than splitting, and only quotes need one.
    if !line.contains('"') {
        return line.split(delimiter).map(|cell| cell.trim().to_owned()).collect();
    }
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).delimiter(delimiter as u8).trim(csv::Trim::All);
    let row = builder.from_reader(line.as_bytes()).into_records().next().and_then(Result::ok);
    row.iter().flatten().map(str::to_owned).collect()
}

/// Blank lines, comments, rules, and what lists of hosts are wrapped in.
fn is_filler(line: &str) -> bool {
    let line = line.trim();
    let group = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    line.starts_with('#')
        || line.starts_with("```")
        || line.starts_with("sep=")
        || line.chars().all(|c| c.is_whitespace() || ",;|-=\"".contains(c))
        // An inventory's `[web]`. With a colon it is an IPv6 address, or a section of variables.
        || group.is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
        // The first line of `ansible --list-hosts`.
        || line.starts_with("hosts (") && line.ends_with("):")
}

fn target(line: &str) -> Result<Target, String> {
    let is_separator = |c: char| c.is_whitespace() || DELIMITERS.contains(&c);
    let mut words = line.split(is_separator).filter(|word| !word.is_empty()).peekable();
    words.next_if(|word| ["-", "*", "•"].contains(word));
    let mut words = words.take_while(|word| !word.starts_with('#'));
    let name = words.next().unwrap_or_default();
    if line.contains("ansible_") || name.ends_with(":vars]") || name.ends_with(":children]") {
        return Err("this is an Ansible inventory; use the playbook in deploy/ansible, or \
                    `ansible all --list-hosts` for its names"
            .into());
    }
    if words.next().is_some() {
        return Err("expected one host a line; start a comment with #, and give a table a row of \
                    headings with `host` among them"
            .into());
    }
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let unquoted =
        quotes.iter().find_map(|&(open, end)| name.strip_prefix(open)?.strip_suffix(end));
    unquoted.unwrap_or(name).parse()
}
