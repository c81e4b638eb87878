//! The architectures that guests can have. The host is x86-64.

use std::ffi::CStr;
use std::path::PathBuf;

use crate::shell;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Arch {
    #[value(name = "x86_64")]
    X86_64,
    Aarch64,
}

/// The names that an architecture goes by, and the machine that emulates it.
pub struct Traits {
    pub name: &'static str,
    pub debian: &'static str,
    /// Rust's target, where it is not the host's.
    pub cross_target: Option<&'static str>,
    /// What the names of its compiler and binary tools start with.
    pub tool_prefix: &'static str,
    /// What `make` needs to build modules and test programs for it.
    pub make_variables: &'static [&'static str],
    pub qemu: &'static str,
    pub qemu_package: &'static str,
    /// The board, with the `console` file on ttyS0 or else a port that keeps that name taken.
    pub board: &'static str,
    /// The devices behind ttyS1 to ttyS3.
    pub ports: [&'static str; 3],
    pub kernel_arguments: &'static str,
    pub cpu: &'static str,
    pub memory_mib: u32,
    pub timeout_s: u64,
}

const X86_64: Traits = Traits {
    name: "x86_64",
    debian: "amd64",
    cross_target: None,
    tool_prefix: "",
    make_variables: &[],
    qemu: "qemu-system-x86_64",
    qemu_package: "qemu-system-x86",
    // Each port has an interrupt of its own: ISA lines cannot be shared.
    board: "-device isa-serial,chardev=console,irq=4",
    ports: ["isa-serial,irq=3", "isa-serial,irq=5", "isa-serial,irq=7"],
    // A busy host stalls the guest, which two checks would take for broken timers.
    kernel_arguments: "console=ttyS0 no_timer_check tsc=reliable",
    cpu: "max",
    memory_mib: 1024,
    timeout_s: 300,
};

const AARCH64: Traits = Traits {
    name: "aarch64",
    debian: "arm64",
    cross_target: Some("aarch64-unknown-linux-gnu"),
    tool_prefix: "aarch64-linux-gnu-",
    make_variables: &["ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-", "GOARCH=arm64"],
    qemu: "qemu-system-aarch64",
    qemu_package: "qemu-system-arm",
    board: "-machine virt,gic-version=3 -serial chardev:console -device pci-serial",
    ports: ["pci-serial"; 3],
    kernel_arguments: "console=ttyAMA0",
    // `max` signs every return address, which is slow to emulate.
    cpu: "neoverse-n1",
    memory_mib: 3072,
    timeout_s: 1800,
};

impl Arch {
    pub fn traits(self) -> &'static Traits {
        match self {
            Self::X86_64 => &X86_64,
            Self::Aarch64 => &AARCH64,
        }
    }

    /// Whether the host's own programs and libraries are of no use to such a guest.
    pub fn is_foreign(self) -> bool {
        self.traits().cross_target.is_some()
    }

    /// The name of a tool such as `gcc`.
    pub fn tool(self, name: &str) -> String {
        format!("{}{name}", self.traits().tool_prefix)
    }

    /// Where its kernels and packages are kept.
    pub fn cache(self) -> PathBuf {
        super::cache().join(if self.is_foreign() { self.traits().name } else { "" })
    }

    /// What its tests know as `CARGO_TARGET_TMPDIR`.
    pub fn test_folder(self) -> PathBuf {
        shell::target().join(self.traits().cross_target.unwrap_or("")).join("tmp")
    }

    /// What `uname -r` prints under `image`, if that is a kernel of this architecture.
    pub fn release(self, image: &[u8]) -> Option<String> {
        let version = match self {
            Self::X86_64 => x86_version(image),
            Self::Aarch64 => arm64_version(image),
        };
        let version = CStr::from_bytes_until_nul(version?).ok()?;
        Some(version.to_str().ok()?.split_whitespace().next()?.to_owned())
    }
}

/// Reads the header that the kernel's Documentation/arch/x86/boot.rst describes.
fn x86_version(image: &[u8]) -> Option<&[u8]> {
    const SETUP: usize = 0x200;
    let header = image.get(SETUP..SETUP + 16).filter(|header| &header[2..6] == b"HdrS")?;
    image.get(SETUP + usize::from(u16::from_le_bytes([header[14], header[15]]))..)
}

/// The header of an uncompressed image has a magic number but no version, so this finds the banner.
fn arm64_version(image: &[u8]) -> Option<&[u8]> {
    const BANNER: &[u8] = b"Linux version ";
    image.get(56..60).filter(|magic| magic == b"ARM\x64")?;
    let is_banner = |text: &[u8]| text.starts_with(BANNER) && text[BANNER.len()].is_ascii_digit();
    image.get(image.windows(BANNER.len() + 1).position(is_banner)? + BANNER.len()..)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_files_are_not_kernels() {
        for arch in [Arch::X86_64, Arch::Aarch64] {
            assert_eq!(arch.release(b"short"), None);
            assert_eq!(arch.release(&[b'x'; 0x10000]), None);
        }
    }

    #[test]
    fn an_arm64_image_is_known_by_its_banner() {
        let text = b"ARM\x64Linux version %s\0Linux version 6.1.0-arm64 (gcc)\n\0";
        let image = [&[0; 56][..], text].concat();
        assert_eq!(Arch::Aarch64.release(&image).as_deref(), Some("6.1.0-arm64"));
        assert_eq!(Arch::X86_64.release(&image), None);
    }
}
