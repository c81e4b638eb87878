//! What a [`Call`](crate::Call) yields, and so what [`Batch::get`](crate::Batch::get) returns.

use crate::{Entries, Stat};

pub(crate) mod sealed {
    /// What a successful call left behind.
    pub struct Raw<'b> {
        pub(crate) value: u64,
        pub(crate) batch: &'b crate::Batch<'b>,
        pub(crate) index: usize,
    }

    pub trait Sealed {}
}

use sealed::{Raw, Sealed};

/// The types of this module.
pub trait Kind: Sealed + Copy {
    /// The value of a call that succeeded.
    type Value<'b>;

    #[doc(hidden)]
    fn value(raw: Raw<'_>) -> Self::Value<'_>;
}

/// The kinds that a later call can take as an [`Amount`](crate::Amount).
pub trait Numeric: Kind {}

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident -> $value:ty = $read:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {}

        impl Sealed for $name {}

        impl Kind for $name {
            type Value<'b> = $value;

            #[inline]
            fn value(raw: Raw<'_>) -> Self::Value<'_> {
                let read: for<'b> fn(Raw<'b>) -> $value = $read;
                read(raw)
            }
        }
    )*};
}

kinds! {
    /// Nothing but success.
    Done -> () = |_| ();
    /// A descriptor: see [`Batch::take_fd`](crate::Batch::take_fd).
    Descriptor -> () = |_| ();
    /// A mapping: see [`Batch::take_mapping`](crate::Batch::take_mapping).
    Mapped -> () = |_| ();
    /// The bytes that were read, as their buffer holds them now.
    Data -> &'b [u8] = |raw| raw.filled();
    /// A count of bytes.
    Count -> usize = |raw| raw.value as usize;
    /// An offset or an identity.
    Number -> u64 = |raw| raw.value;
    /// A file's status.
    Status -> &'b Stat = |raw| Stat::written_by(&raw.batch.steps[raw.index]);
    /// Entries of a directory.
    Listing -> Entries<'b> = |raw| Entries::new(raw.filled());
}

impl Numeric for Data {}
impl Numeric for Count {}
impl Numeric for Number {}
