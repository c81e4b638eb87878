//! Debian packages, unpacked into a folder and never installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::arch::Arch;
use crate::shell;

/// An apt command for packages of `arch`. A foreign architecture has lists of its own, fetched on
/// first use, so that the host's settings stay as they are.
fn apt(program: &str, arch: Arch) -> Result<Command> {
    let mut command = Command::new(program);
    command.env("LC_ALL", "C");
    if arch.is_foreign() {
        let folder = arch.cache().join("apt");
        let [settings, fetched] = ["apt.conf", "fetched"].map(|name| folder.join(name));
        if !fetched.exists() {
            fs::create_dir_all(folder.join("lists/partial"))?;
            fs::write(&settings, private_settings(arch, &folder))?;
            shell::capture(Command::new("apt-get").arg("-c").arg(&settings).arg("update"))?;
            fs::write(fetched, "")?;
        }
        command.arg("-c").arg(settings);
    }
    Ok(command)
}

/// Nothing counts as installed, and the host's hooks do not run.
fn private_settings(arch: Arch, folder: &Path) -> String {
    let (guest, host) = (arch.traits().debian, Arch::X86_64.traits().debian);
    let folder = folder.display();
    format!(
        r#"#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "{guest}";
APT::Architectures {{ "{guest}"; "{host}"; }};
APT::Install-Recommends "false";
APT::Update::Error-Mode "any";
Dir::State "{folder}";
Dir::State::status "/dev/null";
Dir::Cache "{folder}";
Dir::Cache::pkgcache "pkgcache.bin";
"#
    )
}

/// What `package` depends on. Nothing, if apt is absent or does not know it.
pub fn dependencies(arch: Arch, package: &str) -> Result<Vec<String>> {
    let listing = shell::capture(apt("apt-cache", arch)?.args(["depends", package]));
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let names = listing.lines().filter_map(|line| line.trim().strip_prefix("Depends: "));
    Ok(names.map(str::to_owned).collect())
}

/// A folder with `packages` of a foreign architecture and all that they need, fetched on first use.
pub fn root(arch: Arch, packages: &[String]) -> Result<PathBuf> {
    let folder =
        arch.cache().join(format!("root-{:08x}", crc32fast::hash(packages.join(" ").as_bytes())));
    let needed = || {
        let plan = shell::capture(
            apt("apt-get", arch)?.args(["--simulate", "install", "--"]).args(packages),
        )?;
        let names =
            plan.stdout.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next());
        Ok(names.map(str::to_owned).collect())
    };
    unpack_once(arch, &folder, needed, |_| Ok(()))?;
    Ok(folder)
}

/// Unless `folder` exists, unpacks `packages` and lets `adjust` work on the files, which then
/// become `folder`. An interrupted download therefore never passes for a whole one.
pub fn unpack_once(
    arch: Arch,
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
    shell::capture(apt("apt-get", arch)?.arg("download").args(packages).current_dir(&archives))
        .with_context(|| {
            format!(
                "if apt's lists are old, run `apt-get update` and delete {}",
                arch.cache().display()
            )
        })?;
    for archive in fs::read_dir(&archives)? {
        shell::capture(Command::new("dpkg").arg("-x").arg(archive?.path()).arg(&files))?;
    }
    adjust(&files)?;
    fs::rename(files, folder)?;
    Ok(fs::remove_dir_all(scratch)?)
}
