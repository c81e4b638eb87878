//! What `merge` joins, and what it leaves alone.

mod common;

use std::fs::File;
use std::net::UdpSocket;
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::Ordering::SeqCst;

use common::*;
use ktoll_batch::Executor::{Auto, Loop, Merge};
use ktoll_batch::*;
use seccompiler::SeccompAction;

/// `count` calls, each on `len` bytes that lie `gap` apart.
fn batch_of<'a, K>(
    executor: Executor,
    file: &'a impl std::os::fd::AsFd,
    [count, len, gap]: [usize; 3],
    add: impl Fn(&mut Builder<'a>, FdSlot, Buffer, u64) -> Call<K>,
) -> (Batch<'a>, Vec<Call<K>>, FdSlot) {
    let mut b = Builder::new();
    let fd = b.fd(file);
    let call = |index| {
        let buffer = b.buffer(len + gap).slice(..len);
        add(&mut b, fd, buffer, (index * len) as u64)
    };
    let calls = (0..count).map(call).collect();
    (b.build_for(executor).unwrap(), calls, fd)
}

fn reads_so_far() -> u64 {
    use std::io::Read;
    let mut text = [0; 512];
    let len = File::open("/proc/thread-self/io").unwrap().read(&mut text).unwrap();
    let mut lines = str::from_utf8(&text[..len]).unwrap().lines();
    lines.find_map(|line| line.strip_prefix("syscr: ")).unwrap().parse().unwrap()
}

#[test]
fn the_kernel_counts_one_read_for_each_iov_max() {
    let file = patterned(&on_disk(), 3000 * 64, 0);
    for (count, gap, expected) in [(64, 0, 1), (64, 5, 1), (3000, 0, 1), (3000, 5, 3)] {
        let (mut batch, reads, _) = batch_of(Auto, &file, [count, 64, gap], Builder::read_at);
        let before = reads_so_far();
        batch.run();
        assert_eq!(reads_so_far() - before - 1, expected);
        let bytes: Vec<_> =
            reads.iter().flat_map(|&read| batch.get(read).unwrap().to_vec()).collect();
        assert_eq!(bytes, pattern(count * 64));
        assert_eq!(batch.choices().collect::<Vec<_>>(), [(0..count, Merge)]);
    }
}

#[test]
fn a_short_count_is_shared_out() {
    let file = patterned(&on_disk(), 25, 0);
    let (mut batch, ..) = batch_of(Merge, &file, [5, 10, 0], |b, fd, into, _| b.read(fd, into));
    batch.run();
    assert_eq!(results(&batch), [10, 10, 5, 0, 0].map(Some));
    assert_eq!(batch.choices().collect::<Vec<_>>(), [(0..3, Merge), (3..5, Loop)]);
}

#[test]
fn large_scattered_buffers_go_as_vectors() {
    let file = patterned(&on_disk(), 2500, 0);
    let (mut batch, reads, _) = batch_of(Merge, &file, [3, 1000, 5], Builder::read_at);
    batch.run();
    let parts: Vec<_> = reads.iter().map(|&read| batch.get(read).unwrap()).collect();
    assert_eq!((parts.concat(), served(&batch, Merge)), (pattern(2500), 3));
}

#[test]
#[allow(unsafe_code)]
fn a_bad_pointer_fails_only_its_own_call() {
    for write in [false, true] {
        let file = patterned(&on_disk(), 100, 0);
        let mut b = Builder::new();
        let fd = b.fd(&file);
        // SAFETY: nothing lies in the first page.
        let nowhere = unsafe { raw::lend(&mut b, 8, 10, true) };
        let buffers = [b.buffer(11).slice(1..), b.buffer(11).slice(1..), nowhere, b.buffer(10)];
        for (offset, buffer) in (0..).step_by(10).zip(buffers) {
            if write {
                b.write_at(fd, buffer, offset);
            } else {
                b.read_at(fd, buffer, offset);
            }
        }
        let mut batch = b.build_for(Merge).unwrap();
        batch.run();
        assert_eq!(results(&batch), [Some(10), Some(10), failed(libc::EFAULT), Some(10)]);
    }
}

#[test]
fn a_size_limit_gives_the_same_counts_and_signals() {
    alone(|| {
        limit_file_size(25);
        let too_big = failed(libc::EFBIG);
        for executor in [Loop, Merge] {
            let file = patterned(&on_disk(), 0, 0);
            let (mut batch, ..) =
                batch_of(executor, &file, [4, 10, 0], |b, fd, from, _| b.write(fd, from));
            batch.run();
            assert_eq!(results(&batch), [Some(10), Some(10), Some(5), too_big]);
            batch.run();
            assert_eq!((results(&batch), CAUGHT.swap(0, SeqCst)), (vec![too_big; 4], 5));
        }
    });
}

#[test]
fn files_that_see_each_call_are_left_alone() {
    let direct = patterned(&on_disk(), 4096, libc::O_DIRECT);
    let paths = ["/proc/version", "/sys/kernel/uevent_seqnum", "/dev/full", "/dev/urandom"];
    for file in paths.map(|path| File::open(path).unwrap()).iter().chain([&direct]) {
        let (mut batch, ..) = batch_of(Merge, file, [16, 32, 0], |b, fd, into, _| b.read(fd, into));
        batch.run();
        assert_eq!(served(&batch, Merge), 0, "{file:?}");
    }
}

#[test]
fn datagrams_keep_their_boundaries() {
    let (socket, peer) = UnixDatagram::pair().unwrap();
    let (mut batch, ..) =
        batch_of(Auto, &socket, [8, 7, 0], |b, fd, from, _| b.send(fd, from, MessageFlags::NONE));
    batch.run();
    assert_eq!(served(&batch, Merge), 8);
    assert_eq!([(); 8].map(|()| peer.recv(&mut [0; 100]).unwrap()), [7; 8]);
}

#[test]
fn udp_is_left_alone_because_sendmmsg_drops_its_errors() {
    let [socket, peer] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    socket.connect(peer.local_addr().unwrap()).unwrap();
    let (mut batch, ..) =
        batch_of(Merge, &socket, [8, 7, 0], |b, fd, from, _| b.send(fd, from, MessageFlags::NONE));
    batch.run();
    assert_eq!((results(&batch), served(&batch, Merge)), (vec![Some(7); 8], 0));
}

#[test]
fn a_small_batch_looks_at_its_file_late_and_once() {
    alone(|| {
        let file = patterned(&on_disk(), 100, 0);
        let (mut batch, _, fd) = batch_of(Auto, &file, [2, 10, 0], Builder::read_at);
        batch.run();
        assert_eq!(served(&batch, Merge), 0);
        (0..50).for_each(|_| batch.run());
        filter(&[libc::SYS_fstatfs], SeccompAction::KillProcess);
        batch.run();
        assert_eq!(served(&batch, Merge), 2);
        for _ in 0..200 {
            batch.set_fd(fd, &file);
            batch.run();
            assert_eq!(served(&batch, Merge), 0);
        }
    });
}
