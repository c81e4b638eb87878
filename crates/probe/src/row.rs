//! The sums that the probes keep in the kernel.

use ktoll_record::FileKind;

use crate::wire::{self, RowKey, RowValue};
use crate::{Abi, Tally, Variant};

const KINDS: [FileKind; 9] = {
    use FileKind::*;
    [Regular, Directory, Pipe, Tcp, Udp, Socket, Device, Path, Other]
};

/// The calls that one thread made in one way on one file.
pub struct Row<'a> {
    /// As in [`Event::thread`](crate::Event::thread).
    pub thread: u64,
    /// Which table `number` belongs to.
    pub abi: Abi,
    /// The call.
    pub number: u32,
    /// 0 for success.
    pub errno: u16,
    /// How it was used.
    pub variant: Variant,
    /// What it was made on.
    pub kind: Option<FileKind>,
    /// The file's name. It is empty if there is none, or if there were too many.
    pub name: Vec<u8>,
    /// The sums.
    pub tally: &'a Tally,
}

impl<'a> Row<'a> {
    pub(crate) fn new(key: &RowKey, value: &'a RowValue) -> Self {
        let code = usize::from(key.kind_and_compat & 0x7f);
        let kind = code.checked_sub(1).and_then(|at| KINDS.get(at).copied());
        let name = match kind {
            Some(FileKind::Path) => wire::until_nul(&value.name).to_vec(),
            _ => join(&value.name),
        };
        Self {
            thread: key.thread,
            abi: Abi::of(key.kind_and_compat & 0x80 != 0),
            number: key.number,
            errno: key.errno,
            variant: key.variant,
            // Some kernels give an eventfd or the like the mode of a regular file.
            kind: if name.starts_with(b"[") && kind == Some(FileKind::Regular) {
                Some(FileKind::Other)
            } else {
                kind
            },
            name,
            tally: &value.tally,
        }
    }
}

/// The path of components that run from the last to `/`, or to where there was no more room.
fn join(components: &[u8]) -> Vec<u8> {
    let mut parts: Vec<_> = components.split(|&b| b == 0).take_while(|c| !c.is_empty()).collect();
    match parts.as_mut_slice() {
        [] | [_] => {}
        [.., first] if *first == b"/" => *first = b"",
        [.., first] => *first = b"...",
    }
    parts.reverse();
    parts.join(&b'/')
}

#[cfg(test)]
mod tests {
    #[test]
    fn components_are_joined_and_a_cut_is_marked() {
        for (components, path) in [
            ("out\0tmp\0/\0\0", "/tmp/out"),
            ("/\0\0", "/"),
            ("[eventfd]\0\0", "[eventfd]"),
            ("out\0deep\0cut-sho\0", ".../deep/out"),
            ("\0\0", ""),
        ] {
            assert_eq!(super::join(components.as_bytes()), path.as_bytes());
        }
    }
}
