//! The embedded shim.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::{io, slice};

use ktoll_preload::protocol::Config;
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
