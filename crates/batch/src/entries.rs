//! The answer of getdents64(2).

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use crate::FileType;

/// One name in a directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'b> {
    /// The name, without its directory.
    pub name: &'b OsStr,
    /// The inode number.
    pub inode: u64,
    /// The type, where the file system lists it.
    pub file_type: FileType,
}

/// The entries that one call listed, without `.` and `..`.
#[derive(Clone, Debug)]
pub struct Entries<'b> {
    records: &'b [u8],
    at_end: bool,
}

impl<'b> Entries<'b> {
    pub(crate) fn new(records: &'b [u8]) -> Self {
        Self { records, at_end: records.is_empty() }
    }

    /// Whether the call listed nothing, because the directory had been read to its end.
    pub fn at_end(&self) -> bool {
        self.at_end
    }

    /// The next entry after `*cursor` bytes of records, for the C ABI. It moves the cursor.
    #[doc(hidden)]
    pub fn at_cursor(&self, cursor: &mut usize) -> Option<Entry<'b>> {
        let mut rest = Self::new(self.records.get(*cursor..)?);
        let entry = rest.next();
        *cursor = self.records.len() - rest.records.len();
        entry
    }

    /// The buffer may have been overwritten since, so no length in it is trusted.
    fn next_record(&mut self) -> Option<Entry<'b>> {
        let len = u16::from_ne_bytes(*self.records.get(16..)?.first_chunk()?);
        let (record, rest) = self.records.split_at_checked(len.into())?;
        let name = CStr::from_bytes_until_nul(record.get(19..)?).ok()?;
        self.records = rest;
        Some(Entry {
            name: OsStr::from_bytes(name.to_bytes()),
            inode: u64::from_ne_bytes(*record.first_chunk()?),
            file_type: FileType::from_dirent(record[18]),
        })
    }
}

impl<'b> Iterator for Entries<'b> {
    type Item = Entry<'b>;

    fn next(&mut self) -> Option<Entry<'b>> {
        std::iter::from_fn(|| self.next_record())
            .find(|entry| entry.name != "." && entry.name != "..")
    }
}
