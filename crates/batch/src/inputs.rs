//! The inputs that can be rewritten between runs, and the arguments that they feed.

use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::program::Step;
use crate::{Error, Problem};

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// One argument that an input feeds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Use {
    pub call: usize,
    pub arg: usize,
    pub bound: u64,
}

/// A value that is copied into every argument that uses it.
#[derive(Debug)]
pub(crate) struct Input {
    pub value: u64,
    pub uses: Vec<Use>,
}

impl Input {
    pub(crate) fn new(value: u64) -> Self {
        Self { value, uses: Vec::new() }
    }

    #[inline]
    pub(crate) fn set(&mut self, value: u64, steps: &mut [Step]) {
        self.value = value;
        for used in &self.uses {
            steps[used.call].args[used.arg] = value.min(used.bound);
        }
    }

    /// Blames the first call that uses this input.
    pub(crate) fn error(&self, problem: Problem, steps: &[Step]) -> Error {
        match self.uses.first() {
            Some(used) => Error::call(used.call, steps[used.call].op, problem),
            None => Error::Input(problem),
        }
    }
}

#[derive(Debug)]
pub(crate) struct FdInput {
    pub input: Input,
    pub owned: Option<OwnedFd>,
}

#[derive(Debug)]
pub(crate) struct PathInput {
    /// The address of `text`.
    pub input: Input,
    /// Ends in NUL. It has room for any path from the start, so it never moves.
    text: Vec<u8>,
}

impl PathInput {
    pub(crate) fn new() -> Self {
        let mut text = Vec::with_capacity(PATH_MAX);
        text.push(0);
        Self { input: Input::new(text.as_ptr() as u64), text }
    }

    /// Stores `directory` joined with `name` as [`Path::join`] would. A bad path leaves an empty
    /// one, so that no call acts on the file of an earlier run.
    pub(crate) fn write(&mut self, directory: &Path, name: &Path) -> Result<(), Problem> {
        let head = if name.is_absolute() { &[] } else { directory.as_os_str().as_bytes() };
        let slash: &[u8] = if head.is_empty() || head.ends_with(b"/") { b"" } else { b"/" };
        let parts = [head, slash, name.as_os_str().as_bytes()];
        self.text.clear();
        let verdict = if parts.iter().map(|part| part.len()).sum::<usize>() >= PATH_MAX {
            Err(Problem::PathTooLong)
        } else if parts.iter().any(|part| part.contains(&0)) {
            Err(Problem::NulInPath)
        } else {
            parts.iter().for_each(|part| self.text.extend_from_slice(part));
            Ok(())
        };
        self.text.push(0);
        verdict
    }
}

#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub fds: Vec<FdInput>,
    pub numbers: Vec<Input>,
    pub paths: Vec<PathInput>,
}
