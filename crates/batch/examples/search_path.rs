//! Finds programs along `PATH`, like `which NAME...`.
//!
//! The batch has a statx for each directory, and the first that succeeds skips the rest.

use std::env;
use std::error::Error;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

use ktoll_batch::kind::Status;
use ktoll_batch::{Batch, Builder, Call, FileType, Label, PathSlot, StatFlags, When};

struct Place {
    directory: PathBuf,
    path: PathSlot,
    stat: Call<Status>,
}

fn search(batch: &mut Batch, places: &[Place], name: &OsStr) -> Option<PathBuf> {
    for place in places {
        let fits = batch.set_joined_path(place.path, &place.directory, name).is_ok();
        batch.set_enabled(place.stat, fits);
    }
    loop {
        batch.run();
        let found = places.iter().position(|place| batch.get(place.stat).is_ok())?;
        let stat = batch.get(places[found].stat).ok()?;
        if stat.file_type() == FileType::File && stat.mode() & 0o111 != 0 {
            return Some(places[found].directory.join(name));
        }
        // It has the name, but is no program. Go on after it.
        places[..=found].iter().for_each(|place| batch.set_enabled(place.stat, false));
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut b = Builder::new();
    let place = |directory| {
        let path = b.path("");
        let stat = b.stat(path, StatFlags::NONE);
        b.skip(stat, When::Success, Label::END);
        Place { directory, path, stat }
    };
    let path = env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    let places: Vec<_> = env::split_paths(&path).map(place).collect();
    let mut batch = b.build()?;

    let mut status = ExitCode::SUCCESS;
    for name in env::args_os().skip(1) {
        match search(&mut batch, &places, &name) {
            Some(path) => io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?,
            None => {
                eprintln!("search_path: {}: not found", name.display());
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
