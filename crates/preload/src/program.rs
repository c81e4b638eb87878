//! Tells whether a program can load the shim. A loader that cannot would complain on stderr.

use crate::arch::{ELF_MACHINE, LOADERS};
use crate::protocol::Reason;

/// How many scripts the kernel follows to a program.
pub const MOST_INTERPRETERS: usize = 4;
/// As much of a script's first line as the kernel reads.
const HEAD_BYTES: usize = 256;
const SEGMENT_BYTES: usize = 56;
const MOST_SEGMENTS: usize = 24;
const PT_LOAD: u64 = 1;
const PT_DYNAMIC: u64 = 2;
const PT_INTERP: u64 = 3;
const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;

/// What the kernel would make of a file.
#[allow(clippy::large_enum_variant, reason = "the shim cannot allocate")]
pub enum Format {
    /// A program that can load the shim.
    Loadable,
    /// A program that cannot.
    Unloadable(Reason),
    /// A script, with the path of its interpreter. At least one NUL follows the path.
    Script([u8; HEAD_BYTES]),
    /// None of these.
    Unknown,
}

/// `read_at` fills as much of a buffer as the file has at an offset.
pub fn classify(read_at: impl Fn(u64, &mut [u8])) -> Format {
    let mut head = [0; HEAD_BYTES];
    read_at(0, &mut head);
    if let Some(line) = head.strip_prefix(b"#!") {
        let start = line.iter().skip_while(|byte| b" \t".contains(byte));
        let mut path = [0; HEAD_BYTES];
        let word = start.take_while(|byte| !b" \t\n".contains(byte));
        path.iter_mut().zip(word).for_each(|(to, from)| *to = *from);
        Format::Script(path)
    } else if head.starts_with(b"\x7fELF") {
        check_elf(&head, read_at).map_or_else(Format::Unloadable, |()| Format::Loadable)
    } else {
        Format::Unknown
    }
}

fn check_elf(head: &[u8], read_at: impl Fn(u64, &mut [u8])) -> Result<(), Reason> {
    let is_native = number(head, 4, 1) == 2 && number(head, 18, 2) == ELF_MACHINE;
    let mut table = [0; MOST_SEGMENTS * SEGMENT_BYTES];
    let table = table.get_mut(..number(head, 56, 2) as usize * SEGMENT_BYTES);
    let table = table.filter(|_| is_native).ok_or(Reason::Foreign)?;
    read_at(number(head, 32, 8), table);
    let of_kind = |kind| table.chunks(SEGMENT_BYTES).filter(move |it| number(it, 0, 4) == kind);
    let offset = |segment| number(segment, 8, 8);

    let mut bytes = [0; 2 * HEAD_BYTES];
    read_at(offset(of_kind(PT_INTERP).next().ok_or(Reason::Static)?), &mut bytes);
    if !LOADERS.iter().any(|loader| until_nul(&bytes).ends_with(loader)) {
        return Err(Reason::Foreign);
    }

    // A sanitizer's library is the first that is needed, and stops the program if it is not first.
    read_at(offset(of_kind(PT_DYNAMIC).next().ok_or(Reason::Static)?), &mut bytes);
    let value =
        |tag| bytes.chunks(16).find(|it| number(it, 0, 8) == tag).map(|it| number(it, 8, 8));
    let name = value(DT_STRTAB).zip(value(DT_NEEDED)).and_then(|(strings, name)| {
        let address = strings.checked_add(name)?;
        of_kind(PT_LOAD).find_map(|segment| {
            let within = address.checked_sub(number(segment, 16, 8))?;
            offset(segment).checked_add(within).filter(|_| within < number(segment, 32, 8))
        })
    });
    let mut first = [0; 48];
    name.into_iter().for_each(|at| read_at(at, &mut first));
    let first = until_nul(&first);
    let is_sanitizer = first.starts_with(b"libclang_rt.") || first.get(4..10) == Some(b"san.so");
    if is_sanitizer { Err(Reason::Sanitizer) } else { Ok(()) }
}

/// A little-endian field.
fn number(bytes: &[u8], at: usize, size: usize) -> u64 {
    let field = bytes.get(at..at + size).unwrap_or_default();
    field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The text before the first NUL.
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)
}
