//! Random programs, each valid by construction.

use std::io::SeekFrom;

use ktoll_batch::kind::Descriptor;
use ktoll_batch::{
    Buffer, Builder, Call, Fd, FdSlot, Label, Location, MapFlags, MessageFlags, NumberSlot,
    OpenFlags, RenameFlags, StatFlags, When,
};
use proptest::prelude::*;

use super::world::{REGULAR, World};

#[derive(Clone, Copy, Debug)]
enum Action {
    Read,
    Write,
    ReadAt,
    WriteAt,
    Send,
    Recv,
    Vectored,
    Group,
    Copy,
    Open,
    Close,
    Seek,
    Names,
    Map,
    Others,
}

/// A few calls. The numbers pick among whatever the program has at that point.
#[derive(Clone, Debug)]
pub struct Item {
    action: Action,
    fd: usize,
    lens: Vec<usize>,
    offset: u64,
    variant: usize,
    /// Which of the calls skips, when, and how many items far.
    skip: Option<(usize, When, usize)>,
    clean_up: bool,
}

pub fn programs() -> impl Strategy<Value = Vec<Item>> {
    use Action::*;
    let action = prop_oneof![
        2 => prop::sample::select(&[Read, Write, ReadAt, WriteAt, Send, Group, Open][..]),
        1 => prop::sample::select(&[Recv, Vectored, Copy, Close, Seek, Names, Map, Others][..]),
    ];
    let len = prop_oneof![1 => Just(0), 2 => Just(8), 12 => 1..200_usize, 2 => Just(512), 1 => 0..6000_usize];
    let offset = prop_oneof![6 => 0..3500_u64, 2 => Just(0), 1 => Just(i64::MAX as u64 - 100), 1 => Just(u64::MAX)];
    let when = prop::sample::select(&[When::Failure, When::Zero, When::Success][..]);
    let skip = prop::option::weighted(0.25, (0..20_usize, when, 0..4_usize));
    let fd = prop_oneof![0..REGULAR, 0..64_usize];
    let item = (
        action,
        fd,
        prop::collection::vec(len, 1..20),
        offset,
        0..60_usize,
        skip,
        prop::bool::weighted(0.1),
    );
    let item = item.prop_map(|(action, fd, lens, offset, variant, skip, clean_up)| Item {
        action,
        fd,
        lens,
        offset,
        variant,
        skip,
        clean_up,
    });
    prop::collection::vec(item, 1..14)
}

/// A program as a builder holds it.
pub struct Written<'w> {
    pub b: Builder<'w>,
    pub slots: Vec<FdSlot>,
    pub buffers: Vec<Buffer>,
    pub numbers: Vec<NumberSlot>,
    /// The calls whose value is a descriptor or an address, and so differs from run to run.
    pub arbitrary: Vec<usize>,
    directory: FdSlot,
    open: Vec<Call<Descriptor>>,
    /// The skip of the current item: after how many calls, when, and where.
    skip: Option<(usize, When, Label)>,
    clean_up: bool,
}

impl<'w> Written<'w> {
    pub fn new(items: &[Item], world: &'w World) -> Self {
        let mut b = Builder::new();
        let mut slots: Vec<_> = world.files.iter().map(|file| b.fd(file)).collect();
        slots.push(b.empty_fd());
        let labels: Vec<_> = items.iter().map(|_| b.label()).collect();
        let directory = b.fd(&world.directory);
        let (buffers, numbers, arbitrary, open) = Default::default();
        let mut this = Self {
            b,
            slots,
            buffers,
            numbers,
            arbitrary,
            directory,
            open,
            skip: None,
            clean_up: false,
        };
        for (index, item) in items.iter().enumerate() {
            this.b.place(labels[index]);
            this.clean_up = item.clean_up;
            this.skip = item.skip.map(|(call, when, far)| {
                (call % item.lens.len(), when, *labels.get(index + 1 + far).unwrap_or(&Label::END))
            });
            this.item(item);
        }
        this
    }

    fn item(&mut self, item: &Item) {
        let fd: Fd = match self.open.last() {
            Some(&opened) if item.variant % 2 == 1 => opened.into(),
            _ if matches!(item.action, Action::Send | Action::Recv) => {
                self.slots[10 + item.fd % 6].into()
            }
            _ => self.slots[item.fd % self.slots.len()].into(),
        };
        let buffers = self.lay_out(item);
        let (name, other) = (self.name(item.fd), self.name(item.variant));
        macro_rules! add {
            ($method:ident($($arg:expr),*)) => {{
                let call = self.b.$method($($arg),*);
                self.mark(call)
            }};
        }
        match item.action {
            Action::Read => buffers.iter().for_each(|&to| _ = add!(read(fd, to))),
            Action::Write => buffers.iter().for_each(|&from| _ = add!(write(fd, from))),
            Action::Send => {
                buffers.iter().for_each(|&from| _ = add!(send(fd, from, MessageFlags::NONE)))
            }
            Action::Recv => {
                buffers.iter().for_each(|&to| _ = add!(recv(fd, to, MessageFlags::TRUNCATE)))
            }
            Action::ReadAt | Action::WriteAt => {
                let mut offset = item.offset;
                for (index, &buffer) in buffers.iter().enumerate() {
                    let at = self.b.number(offset);
                    if index == item.variant {
                        self.numbers.push(at);
                    }
                    match item.action {
                        Action::ReadAt => _ = add!(read_at(fd, buffer, at)),
                        _ => _ = add!(write_at(fd, buffer, at)),
                    }
                    offset = offset.wrapping_add(buffer.len() as u64);
                }
            }
            Action::Vectored => {
                add!(read_vectored(fd, &buffers));
                add!(write_vectored_at(fd, &buffers, item.offset));
                add!(read_vectored_at(fd, &buffers, item.offset / 2));
                add!(write_vectored(fd, &buffers));
            }
            Action::Group => self.group(item),
            Action::Copy => {
                let to = self.slots[item.variant % self.slots.len()];
                let stat = add!(stat_fd(fd));
                let read = add!(read(fd, buffers[0].first(stat.size())));
                buffers.iter().for_each(|from| _ = add!(write(to, from.first(read))));
            }
            Action::Open => {
                let flags = [
                    OpenFlags::READ,
                    OpenFlags::READ_WRITE,
                    OpenFlags::READ_WRITE | OpenFlags::CREATE,
                    OpenFlags::WRITE | OpenFlags::APPEND,
                    OpenFlags::READ_WRITE | OpenFlags::TRUNCATE,
                ];
                let opened = add!(open(name, flags[item.variant % flags.len()]));
                self.arbitrary.push(opened.index());
                self.open.push(opened);
            }
            Action::Close => self.open.pop().into_iter().for_each(|opened| _ = add!(close(opened))),
            Action::Seek => _ = add!(seek(fd, SeekFrom::Start(item.offset % 4000))),
            Action::Names => match item.variant % 4 {
                0 => _ = add!(unlink(name)),
                1 => _ = add!(mkdir(name, 0o755)),
                2 => _ = add!(rmdir(name)),
                _ => _ = add!(rename(name, other, RenameFlags::NONE)),
            },
            Action::Map => {
                let mapped = add!(mmap(fd, item.lens[0] as u64, 0, MapFlags::READ));
                self.arbitrary.push(mapped.index());
                if item.variant < 30 {
                    add!(munmap(mapped));
                }
            }
            Action::Others => {
                add!(getuid());
                add!(getpid());
                add!(stat(name, StatFlags::NO_FOLLOW));
                // Room for one entry, since a signal ends a listing after any. The bytes hold
                // inode numbers, and are not compared.
                let listing = self.b.buffer(40);
                add!(read_dir(self.directory, listing));
            }
        }
    }

    /// Reads of any regular files, or writes to one of them that stay apart.
    fn group(&mut self, item: &Item) {
        let calls: Vec<_> = (item.lens.iter().enumerate())
            .map(|(index, &len)| {
                let len = if len < 30 { len } else { 512 };
                let buffer = self.b.aligned_buffer(len);
                self.buffers.push(buffer);
                (
                    buffer,
                    (index as u64 + item.offset % 8) * 512,
                    self.slots[(item.fd + index * (item.variant % 3)) % REGULAR],
                )
            })
            .collect();
        let written = self.slots[[0, 2, 3, 3][item.fd % 4]];
        self.b.independent(|b| {
            for (buffer, offset, read) in calls {
                match item.variant % 5 {
                    0 => _ = b.write_at(written, buffer, offset),
                    1 => _ = b.read_vectored_at(read, &[buffer], offset),
                    _ => _ = b.read_at(read, buffer, offset),
                }
            }
            if item.variant < 3 {
                b.fdatasync(written);
            }
        });
    }

    /// Buffers that are back to back, apart, or overlapping.
    fn lay_out(&mut self, item: &Item) -> Vec<Buffer> {
        let stride = |len: usize| [len, len, len + 3, len / 2][item.variant / 2 % 4];
        // Aligned, so that a direct call on a part of it ends alike wherever the batch lies.
        let whole = self.b.aligned_buffer(item.lens.iter().map(|len| len + 3).sum());
        self.buffers.push(whole);
        let mut next = 0;
        let part = |&len: &usize| {
            let start = next;
            next += stride(len);
            whole.slice(start..start + len)
        };
        item.lens.iter().map(part).collect()
    }

    fn name(&mut self, pick: usize) -> Location {
        self.b.path((pick % 5).to_string()).at(self.directory)
    }

    fn mark<K: Copy>(&mut self, call: Call<K>) -> Call<K> {
        if self.clean_up {
            self.b.clean_up(call);
        }
        match self.skip.take() {
            Some((0, when, label)) => self.b.skip(call, when, label),
            later => self.skip = later.map(|(calls, when, label)| (calls - 1, when, label)),
        }
        call
    }
}
