//! The programs that predictions are scored on. They were chosen without sight of the model, and
//! none was used to fit it.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use crate::bench::Bench;

/// Each is a name, and a line of shell that leaves the folder as it found it.
pub const ALL: [(&str, &str); 10] = [
    // User code.
    ("bc", "bc -lq pi.bc </dev/null"),
    ("as", "as -o out/table.o table.s && rm out/table.o"),
    // Page faults.
    ("zstd", "zstd -q -12 --single-thread --no-asyncio -c <table.s"),
    // Small reads and writes.
    ("cpio", "cpio --quiet -o -H newc <names"),
    ("diff", "diff -r left right && diff -rb right left"),
    // Metadata.
    ("namei", "namei -m left/*/* right/*/* left/*/* right/*/*"),
    // Creating files.
    ("csplit", "csplit -s -n 3 -f out/part- table.s 50 '{998}' && rm out/part-*"),
    // Starting processes.
    ("zsh", "zsh -fc 'for f in left/[12]/*; cmp $f right/${f#*/}'"),
    // Pipes and switches: in small pieces, and in bulk.
    ("m4", "m4 -i rows.m4 | nl | wc -l"),
    (
        "lz4",
        "lz4 -q -B4 -mc table.s table.s table.s table.s \
         | lz4 -qdc | lz4 -q -B4 | lz4 -qdc | wc -c",
    ),
];

/// What those lines start, which a guest must be given.
pub const TOOLS: [&str; 16] = [
    "taskset", "dash", "bc", "as", "rm", "zstd", "cpio", "diff", "namei", "csplit", "zsh", "cmp",
    "m4", "nl", "wc", "lz4",
];

/// Makes their input in the scratch folder.
pub fn set_up(bench: &Bench) -> Result<()> {
    let folder = bench.scratch.path();
    let lines = |count: u64, line: fn(u64) -> String| String::from_iter((0..count).map(line));
    let text = lines(150, |at| format!("line {at} of a small file\n"));
    let mut names = String::new();
    for side in ["left", "right"] {
        for file in 0..1200 {
            let inner = format!("{side}/{}", file / 30);
            fs::create_dir_all(folder.join(&inner))?;
            fs::write(folder.join(format!("{inner}/file-{file}.txt")), &text)?;
            writeln!(names, "{inner}/file-{file}.txt")?;
        }
    }
    let entry = |at: u64| format!("entry_{at}: .long {}\n", at * 2_654_435_761 % 1_000_003);
    let rows = lines(2500, |at| format!("row({at})\n"));
    let files = [
        ("names", names),
        ("table.s", lines(50_000, entry)),
        ("pi.bc", "scale = 500; 4 * a(1)\n".to_owned()),
        ("rows.m4", format!("define(`row', `$1 squared is eval($1 * $1)')dnl\n{rows}")),
    ];
    files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    Ok(fs::create_dir(folder.join("out"))?)
}
