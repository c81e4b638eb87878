//! What a run means: inputs, skips, clean-up, signals and ownership.
#![allow(unsafe_code)]

mod common;

use std::fs::{self, File};
use std::io::{Read, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use common::*;
use ktoll_batch::*;

#[test]
fn a_size_feeds_a_read_and_is_bounded_by_the_buffer() {
    let folder = on_disk();
    let mut b = Builder::new();
    let (path, buffer) = (b.path(""), b.buffer(100));
    let file = b.open(path, OpenFlags::READ);
    let stat = b.stat_fd(file);
    let read = b.read(file, buffer.first(stat.size()));
    let close = b.close(file);
    let mut batch = b.build().unwrap();
    for len in [40, 0, 500] {
        let metadata = patterned(&folder, len, 0).metadata().unwrap();
        batch.set_joined_path(path, folder.path(), "patterned").unwrap();
        batch.run();
        assert_eq!(batch.get(read).unwrap(), pattern(len.min(100)));
        let stat = batch.get(stat).unwrap();
        assert_eq!(
            (stat.size(), stat.inode(), stat.device()),
            (len as u64, metadata.ino(), metadata.dev())
        );
        assert_eq!((stat.mode(), stat.file_type()), (metadata.mode(), FileType::File));
        assert_eq!(stat.modified(), metadata.modified().unwrap());
    }
    batch.set_path(path, "/no/such/file").unwrap();
    batch.run();
    assert_eq!(results(&batch), [failed(libc::ENOENT), None, None, None]);
    assert_eq!(batch.check().unwrap_err().index(), 0);
    let message = batch.get(read).unwrap_err().to_string();
    assert!(
        message.starts_with("call 2 (read) was skipped, because call 0 (open) failed: No such")
    );
    batch.set_enabled(file, false);
    batch.run();
    assert_eq!((results(&batch), batch.check()), (vec![None; 4], Ok(())));

    batch.set_joined_path(path, folder.path(), "patterned").unwrap();
    batch.set_enabled(file, true);
    batch.set_enabled(close, false);
    batch.run();
    assert_eq!(batch.get(close), Ok(()));
}

#[test]
fn a_search_stops_at_the_first_success() {
    let mut b = Builder::new();
    let tries = ["/no/such/file", "/dev/null", "/dev/zero"].map(|path| {
        let path = b.path(path);
        let open = b.open(path, OpenFlags::READ);
        b.skip(open, When::Success, Label::END);
        open
    });
    let mut batch = b.build().unwrap();
    batch.run();
    assert_eq!(tries.map(|open| batch.take_fd(open).is_some()), [false, true, false]);
    assert_eq!(batch.outcome(tries[2]), Outcome::Skipped);
    assert!(batch.take_fd(tries[1]).is_none());
}

#[test]
fn a_skip_passes_over_all_but_clean_up() {
    let mut b = Builder::new();
    let (path, buffer, after) = (b.path("/dev/null"), b.buffer(8), b.label());
    let file = b.open(path, OpenFlags::READ);
    let read = b.read(file, buffer);
    b.skip(read, When::Zero, after);
    let passed = b.getuid();
    b.skip(passed, When::Failure, Label::END);
    let marked = b.getpid();
    b.clean_up(marked);
    b.close(file);
    b.place(after);
    b.getpid();
    let mut batch = b.build().unwrap();
    batch.run();
    let pid = Some(std::process::id().into());
    assert_eq!(results(&batch)[1..], [Some(0), None, pid, Some(0), pid]);
}

#[test]
fn a_missing_input_skips_as_a_failure_does() {
    let folder = on_disk();
    let mut b = Builder::new();
    let directory = b.owned_fd(File::open(folder.path()).unwrap());
    let (draft, last, text) = (b.path("new/draft"), b.path("last"), b.lend(b"text"));
    let file = b.open(draft.at(directory), OpenFlags::WRITE | OpenFlags::CREATE);
    let write = b.write(file, text);
    b.skip(write, When::Failure, Label::END);
    b.fsync(file);
    let rename = b.rename(draft.at(directory), last.at(directory), RenameFlags::NO_REPLACE);
    b.close(file);
    let mut batch = b.build().unwrap();
    batch.run();
    assert_eq!(batch.outcome(rename), Outcome::Skipped);
    fs::create_dir(folder.path().join("new")).unwrap();
    batch.run();
    assert_eq!(fs::read(folder.path().join("last")).unwrap(), b"text");
}

#[test]
fn directories_are_made_listed_and_removed() {
    let folder = on_disk();
    patterned(&folder, 1, 0);
    let mut b = Builder::new();
    let (root, inner, name) = (b.path(folder.path()), b.path("inner"), b.path("patterned"));
    let directory = b.open(root, OpenFlags::READ | OpenFlags::DIRECTORY);
    b.mkdir(inner.at(directory), 0o700);
    let [listing, rest] = [(); 2].map(|()| {
        let buffer = b.buffer(1001);
        b.read_dir(directory, buffer)
    });
    b.rmdir(inner.at(directory));
    b.unlink(name.at(directory));
    let mut batch = b.build().unwrap();
    batch.run();
    batch.check().unwrap();
    let mut names: Vec<_> = batch.get(listing).unwrap().map(|entry| entry.name).collect();
    names.sort();
    assert_eq!(names, ["inner", "patterned"]);
    assert!(batch.get(rest).unwrap().at_end());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn vectors_offsets_and_lent_memory_work_together() {
    let file = patterned(&on_disk(), 10, 0);
    let mut lent = [0; 6];
    let mut b = Builder::new();
    let (fd, text, into, len) =
        (b.fd(&file), b.buffer_from("abcdef"), b.lend_mut(&mut lent), b.number(3));
    let end = b.seek(fd, SeekFrom::End(-2));
    b.write_vectored(fd, &[text.slice(4..), text.slice(..4)]);
    b.read_vectored_at(fd, &[into.slice(3..), into.slice(..3)], end);
    b.seek_to(fd, end);
    let read = b.read(fd, text.first(len));
    let mut batch = b.build().unwrap();
    batch.run();
    batch.set_number(len, 1);
    assert_eq!(batch.get(read).unwrap(), b"efa");
    drop(batch);
    assert_eq!(&lent, b"bcdefa");
}

#[test]
fn a_connection_is_accepted_and_echoed() {
    let folder = tempfile::tempdir().unwrap();
    let listener = UnixListener::bind(folder.path().join("socket")).unwrap();
    let mut client = UnixStream::connect(folder.path().join("socket")).unwrap();
    client.write_all(b"hello").unwrap();
    let mut b = Builder::new();
    let (fd, buffer) = (b.fd(&listener), b.buffer(64));
    let peer = b.accept(fd, AcceptFlags::NONE);
    let got = b.recv(peer, buffer, MessageFlags::NONE);
    b.send(peer, buffer.first(got), MessageFlags::NONE);
    b.close(peer);
    b.build().unwrap().run();
    let mut echo = String::new();
    client.read_to_string(&mut echo).unwrap();
    assert_eq!(echo, "hello");
}

#[test]
fn only_an_interruptible_call_sees_a_signal() {
    alone(|| {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let build = |interruptible| {
            let mut b = Builder::new();
            let (fd, buffer) = (b.fd(&reader), b.buffer(4));
            let read = b.read(fd, buffer);
            if interruptible {
                b.interruptible(read);
            }
            b.build().unwrap()
        };
        let (mut impatient, mut patient) = (build(true), build(false));
        under_signals(|| {
            impatient.run();
            let enough = CAUGHT.load(SeqCst) + 50;
            thread::spawn(move || {
                while CAUGHT.load(SeqCst) < enough {
                    thread::yield_now();
                }
                writer.write_all(b"ok").unwrap();
            });
            patient.run();
        });
        assert_eq!([results(&impatient), results(&patient)], [[failed(libc::EINTR)], [Some(2)]]);
    });
}

#[test]
fn a_write_raises_sigpipe_and_a_send_does_not() {
    alone(|| {
        catch(libc::SIGPIPE);
        let (socket, _) = UnixStream::pair().unwrap();
        let mut b = Builder::new();
        let (fd, text) = (b.fd(&socket), b.lend(b"x"));
        b.send(fd, text, MessageFlags::NONE);
        b.write(fd, text);
        let mut batch = b.build().unwrap();
        batch.run();
        assert_eq!((results(&batch), CAUGHT.load(SeqCst)), (vec![failed(libc::EPIPE); 2], 1));
    });
}

#[test]
fn no_descriptor_or_mapping_is_leaked() {
    alone(|| {
        let folder = on_disk();
        patterned(&folder, 9000, 0);
        let open_now = || {
            let maps = fs::read_to_string("/proc/self/maps").unwrap();
            (fs::read_dir("/proc/self/fd").unwrap().count(), maps.matches("/patterned").count())
        };
        let (fds, _) = open_now();
        let mut b = Builder::new();
        let (path, len) = (b.path(folder.path().join("patterned")), b.number(9000));
        let file = b.open(path, OpenFlags::READ);
        let kept = b.mmap(file, len, 0, MapFlags::READ);
        let passing = b.mmap(file, len, 0, MapFlags::SHARED);
        b.munmap(passing);
        let mut batch = b.build().unwrap();
        for _ in 0..3 {
            batch.run();
            assert_eq!(open_now(), (fds + 1, 1));
        }
        assert!(batch.take_mapping(passing).is_none());
        let mapping = batch.take_mapping(kept).unwrap();
        batch.run();
        batch.set_number(len, 1);
        drop(batch);
        // SAFETY: nothing changes the file.
        assert_eq!(unsafe { mapping.as_slice() }, pattern(9000));
        drop(mapping);
        assert_eq!(open_now(), (fds, 0));
    });
}

#[test]
fn a_batch_can_move_to_another_thread() {
    let mut b = Builder::new();
    let (pid, tid) = (b.getpid(), b.gettid());
    let mut batch = b.build().unwrap();
    let batch = thread::spawn(move || {
        batch.run();
        batch
    });
    let batch = batch.join().unwrap();
    assert_ne!(batch.get(pid).unwrap(), batch.get(tid).unwrap());
}
