//! The files that `strace -ff -o PREFIX` wrote, which are read together.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ktoll_import::ThreadFile;

/// What is read in one go.
pub enum Source {
    File(PathBuf),
    /// With their prefix.
    Threads(PathBuf, Vec<ThreadFile>),
}

/// The paths in their order, with each set of threads' files in the place of its first.
pub fn grouped(paths: impl IntoIterator<Item = PathBuf>) -> Vec<Source> {
    let (mut sources, mut places) = (Vec::new(), BTreeMap::new());
    for path in paths {
        let Some(file) = ThreadFile::at(&path) else {
            sources.push(of(&path));
            continue;
        };
        let place = places.entry(file.prefix()).or_insert((sources.len(), path)).0;
        match sources.get_mut(place) {
            Some(Source::Threads(_, files)) => files.push(file),
            _ => sources.push(Source::Threads(file.prefix(), vec![file])),
        }
    }
    // One numbered file may as well be a rotated log, with other output in it.
    for (place, path) in places.into_values() {
        if matches!(&sources[place], Source::Threads(_, files) if files.len() == 1) {
            sources[place] = Source::File(path);
        }
    }
    sources
}

/// The file at `path`, or the threads' files that have it as their prefix.
pub fn of(path: &Path) -> Source {
    with_prefix(path).unwrap_or_else(|| Source::File(path.to_owned()))
}

/// The files of a prefix that is no file itself.
fn with_prefix(prefix: &Path) -> Option<Source> {
    if prefix == "-" || prefix.symlink_metadata().is_ok() {
        return None;
    }
    let folder = prefix.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let own = paths.filter(|path| path.file_stem() == prefix.file_name());
    let files = Vec::from_iter(own.filter_map(|path| ThreadFile::at(&path)));
    (!files.is_empty()).then(|| Source::Threads(prefix.to_owned(), files))
}
