//! A wrong batch is refused with an error that names the call.

use std::collections::BTreeMap;

use ktoll_batch::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// The message for what `add` adds after call 0, an open.
fn refusal(add: impl FnOnce(&mut Builder, Call<kind::Descriptor>, Buffer)) -> String {
    let mut b = Builder::new();
    let (path, buffer) = (b.path("/dev/null"), b.buffer(8));
    let file = b.open(path, OpenFlags::READ);
    add(&mut b, file, buffer);
    b.build().unwrap_err().to_string()
}

#[test]
fn skips_go_forward_to_a_placed_label() {
    let skip = |placed| {
        refusal(|b, _, _| {
            let label = b.label();
            (0..placed).for_each(|_| b.place(label));
            let call = b.getuid();
            b.skip(call, When::Zero, label);
        })
    };
    assert_eq!(skip(0), "call 1 (getuid): it skips to a label that was never placed");
    assert_eq!(skip(1), "call 1 (getuid): it skips back to call 1, and skips only go forward");
    assert_eq!(skip(2), "a label was placed twice");
}

#[test]
fn nothing_is_used_after_its_release() {
    let twice = refusal(|b, file, _| _ = (b.close(file), b.close(file)));
    assert_eq!(twice, "call 2 (close): it uses what call 1 has already released");
    let late = refusal(|b, file, buffer| _ = (b.close(file), b.read(file, buffer)));
    assert_eq!(late, "call 2 (read): it uses what call 1 has already released");
    let unmapped = refusal(|b, _, _| {
        let mapping = b.mmap_anonymous(1, MapFlags::READ);
        _ = (b.munmap(mapping), b.munmap(mapping));
    });
    assert_eq!(unmapped, "call 3 (munmap): it uses what call 2 has already released");
}

#[test]
fn handles_stay_in_their_batch() {
    let mut other = Builder::new();
    let (buffer, fd, later) =
        (other.buffer(1), other.empty_fd(), [(); 5].map(|()| other.getuid())[4]);
    let foreign = "call 1 (read): a handle belongs to another batch";
    assert_eq!(refusal(|b, file, _| _ = b.read(file, buffer)), foreign);
    assert_eq!(refusal(|b, _, own| _ = b.read(fd, own)), foreign);
    assert_eq!(refusal(|b, file, own| _ = b.read(file, own.first(later))), foreign);
}

#[test]
#[should_panic(expected = "belongs to another batch")]
fn a_freed_buffer_cannot_be_read_through_another_batch() {
    let freed = Builder::new().buffer(8);
    Builder::new().build().unwrap().bytes(freed);
}

#[test]
fn buffers_keep_their_bounds_and_rights() {
    let outside = refusal(|b, file, buffer| _ = b.write(file, buffer.slice(4..9).slice(..)));
    assert_eq!(outside, "call 1 (write): a slice reaches outside its buffer");
    let constant = refusal(|b, file, _| {
        let text = b.lend(b"text");
        b.read(file, text);
    });
    assert_eq!(constant, "call 1 (read): it would fill a read-only buffer");
    assert!(refusal(|b, _, _| _ = b.buffer(usize::MAX)).starts_with("there is no memory"));
}

#[test]
fn limits_are_exact() {
    let mut b = Builder::new();
    let first = b.getuid();
    b.skip(first, When::Success, Label::END);
    (1..MAX_CALLS).for_each(|_| _ = b.getuid());
    let mut batch = b.build().unwrap();
    batch.run();
    assert_eq!(
        batch.outcomes().filter(|&outcome| outcome == Outcome::Skipped).count(),
        MAX_CALLS - 1
    );
    let calls = refusal(|b, _, _| (0..3 * MAX_CALLS).for_each(|_| _ = b.getuid()));
    assert_eq!(calls, "call 32768 (getuid): a batch holds at most 32768 calls");
    let vectors = refusal(|b, file, buffer| _ = b.read_vectored(file, &[buffer; MAX_VECTORS + 1]));
    assert_eq!(vectors, "call 1 (readv): a vectored call takes at most 1024 buffers");
}

#[test]
fn a_bad_path_never_leaves_the_old_one() {
    let built = refusal(|b, _, _| {
        let path = b.path("a\0b");
        b.unlink(path);
    });
    assert_eq!(built, "call 1 (unlink): a path contains a NUL byte");
    let mut b = Builder::new();
    let path = b.path("/");
    let stat = b.stat(path, StatFlags::NONE);
    let mut batch = b.build().unwrap();
    batch.set_path(path, "/".repeat(4095)).unwrap();
    batch.run();
    batch.check().unwrap();
    let error = batch.set_path(path, "/".repeat(4096)).unwrap_err();
    assert_eq!(error.to_string(), "call 0 (statx): a path is longer than 4095 bytes");
    batch.run();
    assert_eq!(batch.get(stat).unwrap_err().errno().unwrap().raw(), libc::ENOENT);
}

#[test]
fn a_group_must_be_independent() {
    let depends = "it is marked independent, but depends on call 1 of its group";
    let shared = refusal(|b, file, buffer| {
        b.independent(|b| _ = (b.write(file, buffer.slice(3..)), b.read(file, buffer.slice(..4))));
    });
    assert_eq!(shared, format!("call 2 (read): {depends}"));
    let closed =
        refusal(|b, file, buffer| b.independent(|b| _ = (b.read(file, buffer), b.close(file))));
    assert_eq!(closed, format!("call 2 (close): {depends}"));
    let linked = refusal(|b, file, _| {
        b.independent(|b| {
            let stat = b.stat_fd(file);
            b.seek_to(file, stat.size());
        });
    });
    assert_eq!(linked, format!("call 2 (seek): {depends}"));
    let skipping = refusal(|b, _, _| {
        let call = b.independent(Builder::getuid);
        b.skip(call, When::Zero, Label::END);
    });
    assert!(skipping.starts_with("call 1 (getuid): it skips from or into"));
}

#[test]
fn flags_that_would_break_a_promise_are_refused() {
    assert_eq!(MessageFlags::from_bits(libc::MSG_ZEROCOPY), None);
    assert_eq!(MessageFlags::from_bits(libc::MSG_PEEK), Some(MessageFlags::PEEK));
    assert!("fast".parse::<Executor>().unwrap_err().to_string().contains("use auto, loop"));
}

#[test]
fn a_group_is_refused_exactly_when_a_call_touches_what_another_fills() {
    let vectors = || prop::collection::vec((0..40_usize, 0..8_usize), 1..4);
    let groups = prop::collection::vec((any::<bool>(), vectors()), 2..5);
    let config = Config { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Config::default() };
    let mut runner = TestRunner::new(Config { failure_persistence: None, ..config });
    let verdict = runner.run(&groups, |calls| {
        let mut b = Builder::new();
        let (fd, whole) = (b.empty_fd(), b.buffer(48));
        // For each byte, whether each call that touches it fills it.
        let mut users = vec![BTreeMap::new(); whole.len()];
        b.independent(|b| {
            for (call, (fills, parts)) in calls.iter().enumerate() {
                let parts = parts.iter().map(|&(start, len)| start..start + len);
                parts.clone().flatten().for_each(|byte| _ = users[byte].insert(call, *fills));
                let parts: Vec<_> = parts.map(|part| whole.slice(part)).collect();
                if *fills {
                    b.read_vectored(fd, &parts)
                } else {
                    b.write_vectored(fd, &parts)
                };
            }
        });
        let clash = users.iter().any(|calls| calls.len() > 1 && calls.values().any(|&fills| fills));
        prop_assert_eq!(b.build_for(Executor::Loop).is_err(), clash);
        Ok(())
    });
    verdict.unwrap();
}
