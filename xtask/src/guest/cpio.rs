//! The `newc` archive that the kernel unpacks as its first file system.
//!
//! See the kernel's Documentation/driver-api/early-userspace/buffer-format.rst.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

pub const FOLDER: u32 = 0o040_000;
pub const FILE: u32 = 0o100_000;
pub const LINK: u32 = 0o120_000;

/// Appends one entry, owned by root. A folder must come before what it holds.
pub fn append(archive: &mut impl Write, path: &Path, mode: u32, data: &[u8]) -> Result<()> {
    let name = [path.as_os_str().as_bytes(), b"\0"].concat();
    let size = data.len().try_into().with_context(|| format!("{path:?} is over 4 GiB"))?;
    let (inode, links) = (0, 1);
    let fields = [inode, mode, 0, 0, links, 0, size, 0, 0, 0, 0, name.len().try_into()?, 0];
    let header = fields.map(|field| format!("{field:08x}")).concat();
    for part in [&[b"070701", header.as_bytes(), &name].concat(), data] {
        archive.write_all(part)?;
        archive.write_all(&[0; 3][..part.len().next_multiple_of(4) - part.len()])?;
    }
    Ok(())
}

pub fn finish(mut archive: impl Write) -> Result<()> {
    append(&mut archive, Path::new("TRAILER!!!"), 0, b"")?;
    Ok(archive.flush()?)
}
