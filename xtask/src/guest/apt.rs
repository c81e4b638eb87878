//! Debian packages, unpacked into a folder and never installed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell;

/// What `package` depends on. Nothing, if apt is absent or does not know it.
pub fn dependencies(package: &str) -> Vec<String> {
    let mut command = Command::new("apt-cache");
    command.args(["depends", package]).env("LC_ALL", "C");
    let listing = shell::capture(&mut command).map(|output| output.stdout).unwrap_or_default();
    let names = listing.lines().filter_map(|line| line.trim().strip_prefix("Depends: "));
    names.map(str::to_owned).collect()
}

/// Unless `folder` exists, unpacks `packages` and lets `adjust` work on the files, which then
/// become `folder`. An interrupted download therefore never passes for a whole one.
pub fn unpack_once(
    folder: &Path,
    packages: impl FnOnce() -> Result<Vec<String>>,
    adjust: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let _lock = super::lock("download")?;
    if folder.exists() {
        return Ok(());
    }
    let packages = packages()?;
    eprintln!("guest: fetching {}", packages.join(", "));
    let scratch = super::cache().join("download");
    let [archives, files] = ["archives", "files"].map(|name| scratch.join(name));
    super::empty_folder(&scratch)?;
    fs::create_dir(&archives)?;
    shell::capture(Command::new("apt-get").arg("download").args(packages).current_dir(&archives))?;
    for archive in fs::read_dir(&archives)? {
        shell::capture(Command::new("dpkg").arg("-x").arg(archive?.path()).arg(&files))?;
    }
    adjust(&files)?;
    fs::rename(files, folder)?;
    Ok(fs::remove_dir_all(scratch)?)
}
