//! Paths that were not used lately. Linux has them in its caches all the same, but a sandbox or a
//! remote filesystem must ask another process about each.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ktoll_record::CaseId;

use crate::case::{Case, Per};
use crate::experiment::{Experiment, Meter, Slice};
use crate::outcome::{OrUnavailable, Outcome, Unavailable};

/// Installed files, which are only read. A named scratch tree would outlive a killed run.
const ROOTS: [&str; 4] = ["/usr/share", "/usr/lib", "/usr/include", "/bin"];
/// gVisor remembers 1,000 paths, so it has forgotten each before its turn comes again.
const PATHS: usize = 1500;
/// The search ends here, however few paths it has found.
const MAX_FOLDERS: usize = 2 * PATHS;
/// A few from each folder make a program's mix of near and far paths.
const FILES_PER_FOLDER: usize = 32;
/// Folders differ in size, so a slice takes several.
const MIN_PATHS_PER_SLICE: u64 = 8;
const BUDGET: Duration = Duration::from_millis(200);

/// Uses a path, and gives the number of operations that this was.
type Visit = fn(&Path) -> io::Result<u64>;

pub fn cases() -> Vec<Case> {
    let stat: Visit = |path| fs::symlink_metadata(path).map(|_| 1);
    let open: Visit = |path| File::open(path).map(|_| 1);
    let read: Visit = |path| File::open(path)?.read(&mut [0; 4096]).map(|_| 1);
    // The kernel also lists `.` and `..`.
    let list: Visit = |path| fs::read_dir(path)?.try_fold(2, |count, it| it.map(|_| count + 1));
    vec![
        case(CaseId::LookupStat, "stat of a file that was not used lately", false, stat),
        case(CaseId::LookupOpen, "open and close of such a file", false, open),
        case(CaseId::LookupRead, "The same, with a read of its first 4 KiB", false, read),
        case(CaseId::LookupList, "One name in the listing of such a folder", true, list),
    ]
}

fn case(id: CaseId, about: &'static str, of_folders: bool, visit: Visit) -> Case {
    // Each has a wave of its own, or one would look up the paths for the next.
    let case = Case::new(id, Per::Operation, about, move |context| {
        let mut paths = installed(of_folders);
        // This pass also brings them in from the disk.
        paths.retain(|path| visit(path).is_ok());
        if paths.is_empty() {
            let reason = format!("nothing in {} can be read", ROOTS.join(", "));
            return Err(Unavailable::new(reason, "measure in the image that the program uses"));
        }
        Ok(Tour { meter: Meter::new(context), paths, next: 0, visit })
    });
    case.experiment(BUDGET)
}

/// Regular files or folders, those nearest the roots first. No link is followed.
fn installed(of_folders: bool) -> Vec<PathBuf> {
    let (mut queue, mut found) = (VecDeque::from(ROOTS.map(PathBuf::from)), Vec::new());
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = queue.pop_front().filter(|_| found.len() < PATHS) else { break };
        let mut files = 0;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => {
                    found.extend(of_folders.then(|| entry.path()));
                    queue.push_back(entry.path());
                }
                Ok(kind) if kind.is_file() && !of_folders && files < FILES_PER_FOLDER => {
                    found.push(entry.path());
                    files += 1;
                }
                _ => {}
            }
        }
    }
    found.truncate(PATHS);
    found
}

struct Tour {
    meter: Meter,
    paths: Vec<PathBuf>,
    next: usize,
    visit: Visit,
}

impl Experiment for Tour {
    fn slice(&mut self, size: u64) -> Outcome<Slice> {
        let mut operations = 0;
        let slice = self.meter.slice(size.max(MIN_PATHS_PER_SLICE), || {
            self.next = (self.next + 1) % self.paths.len();
            let visited = (self.visit)(&self.paths[self.next]).or_unavailable("looking up a path");
            operations += visited.map_err(|why| why.with_remedy("rerun when no files change"))?;
            Ok(())
        })?;
        Ok(Slice { operations, ..slice })
    }

    fn warms_itself(&self) -> bool {
        true
    }
}
