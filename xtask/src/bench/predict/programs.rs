//! The programs that predictions are scored on. They were chosen without sight of the model, and
//! none was used to fit it.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use crate::bench::Bench;

/// Each is a name, and a line of shell that leaves the folder as it found it.
pub const ALL: [(&str, &str); 10] = [
    // User code.
    ("bzip2", "bzip2 -9 <numbers"),
    ("jq", "jq -c '{id: ., odd: (. % 2 == 1), tag: tostring}' few few"),
    // Page faults.
    ("xz", "xz -9 -T1 -c few few few"),
    // Small reads and writes.
    ("git", "cat names names names | git hash-object --no-filters --stdin-paths"),
    ("sed", "sed -u 's/[0-9]$/<&>/' few"),
    // Metadata.
    ("chmod", "chmod -R u-w tree tree && chmod -R u+w tree tree"),
    // Starting processes, with and without a new program.
    ("make", "make -rs -f jobs.mk"),
    (
        "bash",
        "bash --norc -c 'for f in tree/[1-4]/*; do n=$(echo \"${f##*/}\"); echo \"$n\"; done'",
    ),
    // Pipes and switches: a line at a time to a partner and back, and in bulk.
    (
        "mawk",
        "mkfifo out/back && mawk -W interactive '{ print; getline answer <\"out/back\" }' few \
         | cat >out/back && rm out/back",
    ),
    (
        "base64",
        "cat numbers numbers numbers numbers numbers numbers numbers numbers \
         | base64 | tr -d '\\n' | base64 -d | cksum",
    ),
];

/// What those lines start, which a guest must be given.
pub const TOOLS: [&str; 19] = [
    "taskset", "dash", "bzip2", "jq", "xz", "cat", "git", "sed", "chmod", "make", "cut", "paste",
    "bash", "mkfifo", "mawk", "rm", "base64", "tr", "cksum",
];

/// Makes their input in the scratch folder.
pub fn set_up(bench: &Bench) -> Result<()> {
    let folder = bench.scratch.path();
    let lines = |count: u64, line: fn(u64) -> String| String::from_iter((0..count).map(line));
    let (text, mut names) = (lines(60, |at| format!("line {at} of a small file\n")), String::new());
    for file in 0..1500 {
        let inner = format!("tree/{}", file / 30);
        fs::create_dir_all(folder.join(&inner))?;
        fs::write(folder.join(format!("{inner}/file-{file}.txt")), &text)?;
        writeln!(names, "{inner}/file-{file}.txt")?;
    }
    let number = |at: u64| format!("{}\n", at * 2_654_435_761 % 1_000_003);
    let jobs = "SHELL = dash\n\
                all: $(addprefix out/,$(wildcard tree/7/*))\n\
                out/%: %\n\
                \t@cut -d ' ' -f 2 $< | paste -s\n";
    let files = [
        ("names", names),
        ("numbers", lines(80_000, number)),
        ("few", lines(5000, number)),
        ("jobs.mk", jobs.to_owned()),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    Ok(fs::create_dir(folder.join("out"))?)
}
