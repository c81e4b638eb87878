//! The disk space under each path in bytes, like `du -sB1 PATH...`.
//!
//! One batch lists a directory, and another gets the status of 64 of its names at a time.

use std::collections::HashSet;
use std::error::Error;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ktoll_batch::kind::{Listing, Status};
use ktoll_batch::{Batch, Builder, Call, FdSlot, FileType, PathSlot, StatFlags};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const NAMES_A_RUN: usize = 64;

struct Lister {
    batch: Batch<'static>,
    directory: FdSlot,
    entries: Call<Listing>,
}

impl Lister {
    fn new() -> Result<Self> {
        let mut b = Builder::new();
        let (directory, buffer) = (b.empty_fd(), b.buffer(64 * 1024));
        let entries = b.read_dir(directory, buffer);
        Ok(Self { batch: b.build()?, directory, entries })
    }
}

struct Counter {
    batch: Batch<'static>,
    directory: FdSlot,
    stats: Vec<(PathSlot, Call<Status>)>,
    /// A file with several names counts once.
    seen: HashSet<(u64, u64)>,
    unvisited: Vec<PathBuf>,
    bytes: u64,
    failed: bool,
}

impl Counter {
    fn new() -> Result<Self> {
        let mut b = Builder::new();
        let directory = b.empty_fd();
        let stat = |b: &mut Builder| {
            let name = b.path("");
            (name, b.stat(name.at(directory), StatFlags::NO_FOLLOW | StatFlags::NO_AUTOMOUNT))
        };
        let stats = b.independent(|b| (0..NAMES_A_RUN).map(|_| stat(b)).collect());
        let (batch, seen, unvisited) = (b.build()?, HashSet::new(), Vec::new());
        Ok(Self { batch, directory, stats, seen, unvisited, bytes: 0, failed: false })
    }

    /// Counts some names in the directory that the slot holds, whose path is `parent`.
    fn count(&mut self, parent: &Path, names: &[&OsStr]) -> Result<()> {
        for (index, &(slot, stat)) in self.stats.iter().enumerate() {
            self.batch.set_enabled(stat, index < names.len());
            self.batch.set_path(slot, names.get(index).copied().unwrap_or_default())?;
        }
        self.batch.run();
        for (name, &(_, stat)) in names.iter().zip(&self.stats) {
            match self.batch.get(stat) {
                Ok(stat) if self.seen.insert((stat.device(), stat.inode())) => {
                    self.bytes += stat.blocks() * 512;
                    if stat.file_type() == FileType::Directory {
                        self.unvisited.push(parent.join(name));
                    }
                }
                Ok(_) => {}
                Err(failure) => {
                    eprintln!("du: {}: {failure}", parent.join(name).display());
                    self.failed = true;
                }
            }
        }
        Ok(())
    }

    fn visit(&mut self, path: &Path, lister: &mut Lister) -> Result<()> {
        let directory = File::open(path)?;
        self.batch.set_owned_fd(self.directory, directory.try_clone()?);
        lister.batch.set_owned_fd(lister.directory, directory);
        loop {
            lister.batch.run();
            let entries = lister.batch.get(lister.entries)?;
            if entries.at_end() {
                return Ok(());
            }
            let names: Vec<_> = entries.map(|entry| entry.name).collect();
            names.chunks(NAMES_A_RUN).try_for_each(|names| self.count(path, names))?;
        }
    }
}

fn main() -> Result<ExitCode> {
    let (mut lister, mut counter) = (Lister::new()?, Counter::new()?);
    let mut roots: Vec<_> = std::env::args_os().skip(1).collect();
    if roots.is_empty() {
        roots.push(".".into());
    }
    for root in roots {
        let known = counter.seen.len();
        counter.batch.set_owned_fd(counter.directory, File::open(".")?);
        counter.count(Path::new(""), &[&root])?;
        while let Some(path) = counter.unvisited.pop() {
            if let Err(error) = counter.visit(&path, &mut lister) {
                eprintln!("du: {}: {error}", path.display());
                counter.failed = true;
            }
        }
        if counter.seen.len() > known {
            let bytes = std::mem::take(&mut counter.bytes).to_string();
            io::stdout().write_all(&[bytes.as_bytes(), b"\t", root.as_bytes(), b"\n"].concat())?;
        }
    }
    Ok(u8::from(counter.failed).into())
}
