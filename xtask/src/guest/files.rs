//! The guest's files: host files at their own paths, with all that they need to run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::arch::Arch;
use super::cpio;
use crate::shell;

/// Programs above this size lose their debug sections, which the guest would be slow to unpack.
const STRIP_ABOVE_BYTES: u64 = 32 << 20;
const ELF: &[u8] = b"\x7fELF";
pub const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
/// Folders that Debian's packages still fill, and that an installed system has under `/usr`.
const MERGED: [&str; 3] = ["bin", "lib", "sbin"];
/// Parts of packages that no program needs.
const UNUSED: [&str; 4] = ["usr/share/doc", "usr/share/info", "usr/share/locale", "usr/share/man"];

enum Entry {
    Folder,
    Link(PathBuf),
    /// The host's file at this path.
    Copy(PathBuf),
    /// Its permissions and contents.
    Text(u32, String),
}

pub struct Files {
    arch: Arch,
    /// Sorted by path, so that a folder comes before what it holds.
    entries: BTreeMap<PathBuf, Entry>,
}

/// The absolute path of a program on `PATH`.
pub fn find_program(name: &Path) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(std::env::split_paths(SYSTEM_PATH));
    let bare = !name.as_os_str().as_bytes().contains(&b'/');
    let found = folders.map(|folder| folder.join(name)).find(|path| bare && is_program(path))?;
    std::path::absolute(found).ok()
}

pub fn is_program(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

impl Files {
    pub fn new(arch: Arch) -> Self {
        Self { arch, entries: BTreeMap::new() }
    }

    /// A program on `PATH`, if the guest can run the host's programs.
    pub fn host_program(&self, name: &Path) -> Option<PathBuf> {
        find_program(name).filter(|_| !self.arch.is_foreign())
    }

    /// Adds a program on `PATH`, or else a file or folder, and returns its absolute path.
    pub fn add(&mut self, name: &Path) -> Result<PathBuf> {
        let path = self.host_program(name).map_or_else(|| std::path::absolute(name), Ok)?;
        ensure!(
            path.exists() || find_program(name).is_none(),
            "the guest cannot run the host's {}: name its Debian package with --package",
            name.display()
        );
        ensure!(path.exists(), "{} is not a file, a folder or a program on PATH", name.display());
        self.add_tree(&path).with_context(|| format!("cannot pack {}", path.display()))?;
        Ok(path)
    }

    /// Adds unpacked packages at the top of the guest, laid out as installing them would.
    pub fn add_root(&mut self, root: &Path) -> Result<()> {
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            for child in fs::read_dir(folder)? {
                let child = child?.path();
                let name = child.strip_prefix(root)?;
                let merged = MERGED.iter().any(|top| name.starts_with(top));
                let path = Path::new(if merged { "/usr" } else { "/" }).join(name);
                let entry = if UNUSED.iter().any(|unused| name == *unused) {
                    continue;
                } else if child.is_symlink() {
                    Entry::Link(fs::read_link(child)?)
                } else if child.is_dir() {
                    folders.push(child);
                    Entry::Folder
                } else {
                    Entry::Copy(child)
                };
                self.entries.insert(path, entry);
            }
        }
        for top in MERGED {
            self.invent(&format!("/usr/{top}"), Entry::Folder);
            self.add_link(&format!("/{top}"), &Path::new("usr").join(top));
        }
        for (alternative, program) in
            [("/usr/bin/cc", "/usr/bin/gcc"), ("/usr/bin/c++", "/usr/bin/g++")]
        {
            if self.entries.contains_key(Path::new(program)) {
                self.add_link(alternative, Path::new(program));
            }
        }
        Ok(())
    }

    pub fn add_link(&mut self, link: &str, target: &Path) {
        self.invent(link, Entry::Link(target.to_owned()));
    }

    /// Adds a file that the host does not have.
    pub fn add_text(&mut self, path: &str, text: String) {
        self.invent(path, Entry::Text(0o644, text));
    }

    /// As [`Self::add_text`], but executable.
    pub fn add_script(&mut self, path: &str, text: String) {
        self.invent(path, Entry::Text(0o755, text));
    }

    fn invent(&mut self, path: &str, entry: Entry) {
        let folders = Path::new(path).ancestors().skip(1);
        self.entries.extend(folders.map(|folder| (folder.to_owned(), Entry::Folder)));
        self.entries.insert(path.into(), entry);
    }

    fn add_tree(&mut self, path: &Path) -> Result<()> {
        let real = self.add_route(path)?;
        let kernels_own = ["/dev", "/proc", "/sys"].iter().any(|top| real.starts_with(top));
        ensure!(!kernels_own, "the guest has its own /dev, /proc and /sys");
        if real.is_dir() {
            for child in fs::read_dir(&real)? {
                let child = child?.path();
                // Following links to folders could take in the whole host, or never end.
                if child.is_symlink() && !child.is_file() {
                    self.entries.insert(child.clone(), Entry::Link(fs::read_link(child)?));
                } else {
                    self.add_tree(&child)?;
                }
            }
        } else if !real.is_file() {
            bail!("{} is not a regular file", real.display());
        } else if self.entries.insert(real.clone(), Entry::Copy(real.clone())).is_none()
            && !self.arch.is_foreign()
        {
            needs(&real)?.iter().try_for_each(|needed| self.add_tree(needed))?;
        }
        Ok(())
    }

    /// Adds the folders and links that lead to `path`, and returns where they end.
    fn add_route(&mut self, path: &Path) -> Result<PathBuf> {
        let mut real = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(component);
            if real.is_symlink() {
                let target = fs::read_link(&real)?;
                self.entries.insert(real.clone(), Entry::Link(target.clone()));
                real.pop();
                real = self.add_route(&real.join(target))?;
            } else if real.is_dir() {
                self.entries.insert(real.clone(), Entry::Folder);
            }
        }
        Ok(real)
    }

    /// Writes the files as an initramfs of at most `limit` bytes.
    pub fn pack(&self, path: &Path, limit: u64) -> Result<()> {
        let mut archive = BufWriter::new(File::create(path)?);
        let scratch = path.with_extension("stripped");
        let mut total = 0;
        for (path, entry) in &self.entries {
            let (mode, data) = match entry {
                Entry::Folder => (cpio::FOLDER | 0o755, Vec::new()),
                Entry::Link(target) => (cpio::LINK | 0o777, target.as_os_str().as_bytes().into()),
                Entry::Text(mode, text) => (cpio::FILE | mode, text.as_bytes().into()),
                Entry::Copy(original) => {
                    let source = slimmed(self.arch, original, &scratch)?;
                    total += fs::metadata(source)?.len();
                    ensure!(
                        total <= limit,
                        "the files take over {} MiB, which is all that fits: raise --memory",
                        limit >> 20
                    );
                    (fs::metadata(original)?.permissions().mode(), fs::read(source)?)
                }
            };
            cpio::append(&mut archive, path, mode, &data)?;
        }
        cpio::finish(archive)
    }
}

/// `path`, or a copy at `scratch` without debug sections.
fn slimmed<'a>(arch: Arch, path: &'a Path, scratch: &'a Path) -> Result<&'a Path> {
    let large = fs::metadata(path)?.len() > STRIP_ABOVE_BYTES;
    if !(large && is_program(path) && head(path)?.starts_with(ELF)) {
        return Ok(path);
    }
    eprintln!("guest: leaving out the debug sections of {}", path.display());
    shell::capture(Command::new(arch.tool("objcopy")).arg("--strip-debug").arg(path).arg(scratch))?;
    Ok(scratch)
}

fn head(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    File::open(path)?.take(256).read_to_end(&mut head)?;
    Ok(head)
}

/// The shared libraries of a program or library, or the interpreter of a script.
fn needs(path: &Path) -> Result<Vec<PathBuf>> {
    let head = head(path)?;
    if let Some(script) = head.strip_prefix(b"#!") {
        let script = String::from_utf8_lossy(script);
        let words = script.lines().next().unwrap_or("").split_whitespace().map(Path::new);
        // Every word, so that `#!/usr/bin/env bash` brings both.
        let programs = words.map(|word| find_program(word).unwrap_or(word.to_owned()));
        return Ok(programs.filter(|path| path.is_absolute() && is_program(path)).collect());
    }
    if !head.starts_with(ELF) {
        return Ok(Vec::new());
    }
    // ldd fails on static programs and kernel modules, and then lists nothing.
    let listing = Command::new("ldd").arg(path).output().context("cannot start ldd")?.stdout;
    let mut libraries = Vec::new();
    for line in String::from_utf8_lossy(&listing).lines().map(str::trim) {
        ensure!(!line.ends_with("=> not found"), "{}: {line}", path.display());
        let found = line.split_once(" => ").map_or(line, |(_, found)| found);
        libraries.extend(found.rsplit_once(" (0x").map(|(library, _)| PathBuf::from(library)));
    }
    libraries.retain(|library| library.is_absolute());
    Ok(libraries)
}
