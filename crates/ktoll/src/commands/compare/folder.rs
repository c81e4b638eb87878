//! The files that a folder stands for.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::output::complain;

/// The JSON files in order of name, or every file if there are none: pages and logs often lie
/// beside records. Hidden files and inner folders do not count.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>();
    let mut all: Vec<PathBuf> = list().with_context(|| format!("cannot read {folder:?}"))?;
    all.retain(|path| !path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b".")));
    all.sort();
    let has_json = all.iter().any(|path| is_json(path));
    // A broken link is kept, to be reported. A FIFO would never end.
    let is_file = |path: &Path| path.metadata().map_or(true, |facts| facts.is_file());
    let (files, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|path| is_file(path) && (!has_json || is_json(path)));
    if let Some(first) = others.first() {
        let more = (others.len() > 1).then(|| format!(" and {} more", others.len() - 1));
        let read = if has_json { "JSON files" } else { "files" };
        let more = more.unwrap_or_default();
        complain(
            "note",
            &format!("passed over {first:?}{more}: only the folder's {read} are read"),
        );
    }
    Ok(files)
}

fn is_json(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("json") || extension.eq_ignore_ascii_case("jsonl")
}
