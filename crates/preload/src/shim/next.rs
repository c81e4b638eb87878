//! Finds the functions that the hooks stand in front of.
//!
//! `dlsym` would do, but before glibc 2.34 it is in a library that most programs do not load, and
//! before 2.36 it gives the oldest version of a function. This reads the GNU hash tables instead.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::{ptr, slice};

macro_rules! functions {
    ($($name:ident)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        pub enum Function { $($name),* }
        /// One string, since each pointer in a table would cost every program a relocation.
        const NAMES: &str = concat!($(stringify!($name), " "),*);
        const COUNT: usize = [$(Function::$name),*].len();
        const HASHES: [u32; COUNT] = [$(gnu_hash(stringify!($name).as_bytes())),*];
    };
}

functions! {
    read __read_chk write writev pwrite pwrite64 fsync fdatasync close
    execve execvpe posix_spawn posix_spawnp system popen pclose
    wait4 waitpid waitid prctl syscall
}

const fn gnu_hash(name: &[u8]) -> u32 {
    match name {
        [] => 5381,
        [start @ .., last] => gnu_hash(start).wrapping_mul(33).wrapping_add(*last as u32),
    }
}

static ADDRESSES: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

/// Calls the function that the program would have called without the shim.
macro_rules! next {
    ($name:ident($($argument:expr),*) as $type:ty) => {{
        let address = $crate::shim::next::address($crate::shim::next::Function::$name);
        core::mem::transmute::<usize, $type>(address)($($argument),*)
    }};
}
pub(super) use next;

#[inline(always)]
pub fn address(function: Function) -> usize {
    match ADDRESSES[function as usize].load(Relaxed) {
        0 => early_address(function),
        address => address,
    }
}

/// Another library's constructor can call a hook before the shim's has run.
#[cold]
#[inline(never)]
fn early_address(function: Function) -> usize {
    resolve();
    ADDRESSES[function as usize].load(Relaxed)
}

#[repr(C)]
struct Object {
    base: usize,
    name: *const c_char,
    segments: *const Segment,
    count: u16,
}

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical: usize,
    file_bytes: usize,
    bytes: usize,
    alignment: usize,
}

#[repr(C)]
struct Symbol {
    name: u32,
    info: u8,
    other: u8,
    section: u16,
    value: usize,
    size: usize,
}

type Visit = unsafe extern "C" fn(&Object, usize, *mut c_void) -> c_int;

unsafe extern "C" {
    fn dl_iterate_phdr(visit: Visit, data: *mut c_void) -> c_int;
}

pub fn resolve() {
    let mut is_past_the_shim = false;
    // SAFETY: `visit` takes the data for what it is.
    unsafe { dl_iterate_phdr(visit, (&raw mut is_past_the_shim).cast()) };
}

/// The loader lists objects in the order in which it searches them.
unsafe extern "C" fn visit(object: &Object, _: usize, is_past_the_shim: *mut c_void) -> c_int {
    const PT_DYNAMIC: u32 = 2;
    // SAFETY: `resolve` passes its flag, and the loader passes an object's program headers.
    let (is_past, segments) = unsafe {
        let segments = slice::from_raw_parts(object.segments, object.count.into());
        (&mut *is_past_the_shim.cast::<bool>(), segments)
    };
    let start = |segment: &Segment| object.base.wrapping_add(segment.address);
    if !*is_past {
        let here = ADDRESSES.as_ptr() as usize;
        *is_past = segments.iter().any(|it| here.wrapping_sub(start(it)) < it.bytes);
        return 0;
    }
    let Some(dynamic) = segments.iter().find(|it| it.kind == PT_DYNAMIC) else { return 0 };
    // SAFETY: that segment is an array of tags and values.
    let entries = unsafe { slice::from_raw_parts(start(dynamic) as _, dynamic.bytes / 16) };
    let Some(tables) = Tables::of(object.base, entries) else { return 0 };
    let names = NAMES.as_bytes().split(|&byte| byte == b' ').zip(HASHES);
    for (slot, (name, hash)) in ADDRESSES.iter().zip(names) {
        // SAFETY: the tables are those of a loaded object, which the loader has used likewise.
        let value = (slot.load(Relaxed) == 0).then(|| unsafe { tables.find(name, hash) });
        if let Some(value) = value.flatten() {
            slot.store(object.base + value, Relaxed);
        }
    }
    ADDRESSES.iter().all(|slot| slot.load(Relaxed) != 0).into()
}

struct Tables {
    hash: *const u32,
    symbols: *const Symbol,
    strings: *const c_char,
    versions: *const u16,
}

impl Tables {
    fn of(base: usize, entries: &[[usize; 2]]) -> Option<Self> {
        const STRTAB: usize = 5;
        const SYMTAB: usize = 6;
        const GNU_HASH: usize = 0x6fff_fef5;
        const VERSYM: usize = 0x6fff_fff0;
        let table = |tag| {
            let [_, value] = *entries.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag)?;
            // glibc relocates these in place, and musl does not.
            Some(if value < base { base + value } else { value })
        };
        Some(Self {
            hash: table(GNU_HASH)? as _,
            symbols: table(SYMTAB)? as _,
            strings: table(STRTAB)? as _,
            versions: table(VERSYM).map_or(ptr::null(), |address| address as _),
        })
    }

    /// The value of the default version of a function.
    unsafe fn find(&self, name: &[u8], hash: u32) -> Option<usize> {
        const FUNCTION: u8 = 2;
        const OLD_VERSION: u16 = 0x8000;
        // SAFETY: every index comes from the tables, and a chain ends at an odd entry.
        unsafe {
            let [bucket_count, first, filter_words, _] = *self.hash.cast::<[u32; 4]>();
            let buckets = self.hash.add(4 + 2 * filter_words as usize);
            let mut index = *buckets.add(hash.checked_rem(bucket_count)? as usize) as usize;
            while index != 0 {
                let entry = *buckets.add(bucket_count as usize + index - first as usize);
                let symbol = &*self.symbols.add(index);
                if entry | 1 == hash | 1
                    && symbol.section != 0
                    && symbol.info & 0xf == FUNCTION
                    && (self.versions.is_null() || *self.versions.add(index) & OLD_VERSION == 0)
                    && CStr::from_ptr(self.strings.add(symbol.name as usize)).to_bytes() == name
                {
                    return Some(symbol.value);
                }
                index = if entry & 1 == 0 { index + 1 } else { 0 };
            }
        }
        None
    }
}
