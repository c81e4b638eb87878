//! Small copyable names for the calls and inputs of one batch.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::kind;
use crate::program::Source;

/// Tells batches apart, so that a handle never reaches the memory of another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BatchId(u64);

impl BatchId {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn assert_is(self, other: Self) {
        assert!(self == other, "this handle belongs to another batch");
    }
}

/// A position in one of a batch's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Key {
    pub batch: BatchId,
    pub index: usize,
}

/// A call in a batch. `K`, from [`kind`], says what it yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call<K>(pub(crate) Key, pub(crate) PhantomData<K>);

impl<K> Call<K> {
    /// The call's position in the batch, from 0, as errors name it.
    pub fn index(self) -> usize {
        self.0.index
    }
}

impl Call<kind::Status> {
    /// The file's size, as a length or an offset for a later call.
    pub fn size(self) -> Amount {
        Amount(Operand::Link(self.0, Source::Size))
    }
}

/// A descriptor from outside the batch, which can be swapped between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FdSlot(pub(crate) Key);

/// A length or an offset that can be rewritten between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumberSlot(pub(crate) Key);

/// A path that can be rewritten between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathSlot(pub(crate) Key);

impl PathSlot {
    /// This path, starting at `directory` rather than at the working directory.
    pub fn at(self, directory: impl Into<Fd>) -> Location {
        Location { directory: directory.into().0, path: self }
    }
}

/// Where an argument comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Constant(u64),
    Fd(FdSlot),
    Number(NumberSlot),
    Path(PathSlot),
    Link(Key, Source),
}

impl Operand {
    pub(crate) const fn int(value: i32) -> Self {
        Self::Constant(value as u64)
    }
}

/// A descriptor for a call: an [`FdSlot`], or an earlier open or accept.
#[derive(Clone, Copy, Debug)]
pub struct Fd(pub(crate) Operand);

impl From<FdSlot> for Fd {
    fn from(slot: FdSlot) -> Self {
        Self(Operand::Fd(slot))
    }
}

impl From<Call<kind::Descriptor>> for Fd {
    fn from(call: Call<kind::Descriptor>) -> Self {
        Self(Operand::Link(call.0, Source::Result))
    }
}

/// A path for a call: a [`PathSlot`], alone or [at a directory](PathSlot::at).
#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub(crate) directory: Operand,
    pub(crate) path: PathSlot,
}

impl From<PathSlot> for Location {
    fn from(path: PathSlot) -> Self {
        Self { directory: Operand::int(libc::AT_FDCWD), path }
    }
}

/// A length or an offset for a call: a `u64`, a [`NumberSlot`], an earlier call's count or
/// number, or a [size](Call::size).
#[derive(Clone, Copy, Debug)]
pub struct Amount(pub(crate) Operand);

impl From<u64> for Amount {
    fn from(value: u64) -> Self {
        Self(Operand::Constant(value))
    }
}

impl From<NumberSlot> for Amount {
    fn from(slot: NumberSlot) -> Self {
        Self(Operand::Number(slot))
    }
}

impl<K: kind::Numeric> From<Call<K>> for Amount {
    fn from(call: Call<K>) -> Self {
        Self(Operand::Link(call.0, Source::Result))
    }
}

/// Bytes that a batch owns or has been lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub(crate) batch: BatchId,
    pub(crate) address: usize,
    pub(crate) len: usize,
    pub(crate) writable: bool,
    /// False after a slice that reached outside; the call that uses it is then refused.
    pub(crate) in_bounds: bool,
}

impl Buffer {
    /// The size in bytes.
    pub fn len(self) -> usize {
        self.len
    }

    /// Whether the size is zero.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// A part of the buffer. A range that reaches outside is an error of the call that uses it.
    #[must_use]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => Some(start),
            Bound::Excluded(&start) => start.checked_add(1),
            Bound::Unbounded => Some(0),
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.checked_add(1),
            Bound::Excluded(&end) => Some(end),
            Bound::Unbounded => Some(self.len),
        };
        match (start, end) {
            (Some(start), Some(end)) if start <= end && end <= self.len => {
                Self { address: self.address.wrapping_add(start), len: end - start, ..self }
            }
            _ => Self { len: 0, in_bounds: false, ..self },
        }
    }

    /// The first `len` bytes, or the whole buffer if it is shorter.
    pub fn first(self, len: impl Into<Amount>) -> Span {
        Span { buffer: self, len: len.into() }
    }
}

/// The bytes for a call: a whole [`Buffer`], or [its start](Buffer::first).
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub(crate) buffer: Buffer,
    pub(crate) len: Amount,
}

impl From<Buffer> for Span {
    fn from(buffer: Buffer) -> Self {
        buffer.first(u64::MAX)
    }
}

/// A place to skip to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub(crate) Option<Key>);

impl Label {
    /// After the last call.
    pub const END: Self = Self(None);
}

/// The results that make a call skip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// It failed, or lacked an input.
    Failure,
    /// It returned zero, as a read does at the end of a file.
    Zero,
    /// It returned any value, zero included.
    Success,
}
