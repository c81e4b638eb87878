//! The embedded shim, and the programs that can load it.
#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::{env, io, slice};

use ktoll_preload::program::{self, Format, MOST_INTERPRETERS, until_nul};
use ktoll_preload::protocol::{Config, Reason};
use memmap2::MmapOptions;
use rustix::fs::{SealFlags, fcntl_add_seals};

/// Empty where the architecture has none.
pub const SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));

/// Fills and seals `file`, and checks that it can be loaded from `path`.
pub fn write(file: OwnedFd, path: &Path, mut config: Config) -> io::Result<()> {
    let file = File::from(file);
    let identity = |metadata: std::fs::Metadata| [metadata.dev(), metadata.ino()];
    config.identity = identity(file.metadata()?);
    let place = memchr::memmem::find(SHIM, &Config::MARK).ok_or(io::ErrorKind::InvalidData)?;
    // SAFETY: the type is integers with no padding.
    let bytes = unsafe { slice::from_raw_parts((&raw const config).cast(), size_of::<Config>()) };
    file.write_all_at(SHIM, 0)?;
    file.write_all_at(bytes, place as u64)?;
    fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW)?;

    // /proc may be that of another PID namespace.
    if identity(path.metadata()?) != config.identity {
        return Err(io::Error::other("/proc shows other processes"));
    }
    // SAFETY: the file is sealed, and the mapping is never used.
    unsafe { MmapOptions::new().map_exec(&File::open(path)?) }.map(drop)
}

/// Whether the program at a path, which may be `/proc/PID/exe`, can load the shim, if that is known.
pub fn can_load_shim(program: &Path) -> Option<bool> {
    inspect(program).map_or_else(|reason| reason.map(|_| false), |()| Some(true))
}

/// Gives no reason for a file that will not start anyway.
pub fn inspect(program: &Path) -> Result<(), Option<Reason>> {
    let mut format = format_of(program);
    for _ in 0..=MOST_INTERPRETERS {
        format = match &format {
            Format::Script(path) => format_of(OsStr::from_bytes(until_nul(path)).as_ref()),
            Format::Loadable => return Ok(()),
            Format::Unloadable(reason) => return Err(Some(*reason)),
            Format::Unknown => break,
        };
    }
    Err(None)
}

fn format_of(path: &Path) -> Format {
    // Opening anything else could block.
    let Some(metadata) = path.metadata().ok().filter(|it| it.is_file()) else {
        return Format::Unknown;
    };
    let Ok(file) = File::open(path) else { return Format::Unloadable(Reason::Foreign) };
    let capabilities = rustix::fs::fgetxattr(&file, c"security.capability", &mut [0_u8; 64]);
    if metadata.mode() & (libc::S_ISUID | libc::S_ISGID) != 0 || capabilities.is_ok() {
        return Format::Unloadable(Reason::Privileged);
    }
    // What cannot be read stays zero, which is no program.
    program::classify(|offset, buffer| drop(file.read_at(buffer, offset)))
}

/// The shim could not take itself out of an environment with two lists, or that stops the loader.
pub fn check_environment() -> Result<(), Option<Reason>> {
    let lists = env::vars_os().filter(|(name, _)| name == "LD_PRELOAD").count();
    let is_fit = lists <= 1 && env::var_os("LD_TRACE_LOADED_OBJECTS").is_none();
    if is_fit { Ok(()) } else { Err(Some(Reason::Environment)) }
}
