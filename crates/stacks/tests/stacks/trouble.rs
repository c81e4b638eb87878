//! Late samples, short stacks and damaged files.

use std::fs;
use std::process::Command;

use ktoll_stacks::{Sample, Unwinder, language};
use object::{Object, ObjectSection};
use tempfile::tempdir;

use crate::functions;
use crate::target::{Target, compile};

#[test]
fn a_sample_of_a_process_that_ended_or_became_another_gives_nothing() {
    let folder = tempdir().unwrap();
    let target = Target::start(&mut Command::new(compile(folder.path(), "nested.c", &["-static"])));
    let taken = target.take();
    let successor =
        Target::start(&mut Command::new(compile(folder.path(), "generated.c", &["-static"])));
    let pid = successor.0.id();
    assert_eq!(Unwinder::new().unwind(&Sample { pid, ..taken.sample() }), None);
    drop(target);
    assert_eq!(Unwinder::new().unwind(&taken.sample()), None);
}

#[test]
fn a_shorter_copy_of_the_stack_gives_the_innermost_frames() {
    let folder = tempdir().unwrap();
    let target = Target::start(&mut Command::new(compile(folder.path(), "nested.c", &[])));
    let taken = target.take();
    let mut unwinder = Unwinder::new();
    let mut cut =
        |size| unwinder.unwind(&Sample { stack: &taken.stack[..size], ..taken.sample() }).unwrap();
    let whole = cut(taken.stack.len());
    let mut ids: Vec<_> = (0..512).map(cut).collect();
    ids.dedup();
    assert!(ids.len() > 3);
    let mut symbols = unwinder.into_symbols();
    let whole = symbols.frames(whole);
    assert!(ids.into_iter().all(|id| whole.starts_with(&symbols.frames(id))));
}

#[test]
fn a_file_overwritten_before_naming_gives_offsets_only() {
    let folder = tempdir().unwrap();
    let program = compile(folder.path(), "nested.c", &["-static"]);
    let target = Target::start(&mut Command::new(&program));
    let mut unwinder = Unwinder::new();
    let id = unwinder.unwind(&target.take().sample()).unwrap();
    drop(target);
    fs::write(&program, "short").unwrap();
    let frames = unwinder.into_symbols().frames(id);
    assert!(frames.len() > 3);
    assert!(frames.iter().all(|frame| frame.function.is_none() && frame.offset.is_some()));
}

#[test]
fn damaged_tables_cost_only_their_own_frames() {
    let folder = tempdir().unwrap();
    let program = compile(folder.path(), "nested.c", &[]);
    let clean = fs::read(&program).unwrap();
    let elf = object::File::parse(&*clean).unwrap();
    let names =
        [".eh_frame", ".eh_frame_hdr", ".debug_info", ".debug_abbrev", ".debug_line", ".symtab"];
    let mut parts =
        names.map(|name| elf.section_by_name(name).unwrap().file_range().unwrap()).to_vec();
    // The section headers come last.
    parts.push((clean.len() as u64 - 2048, 2048));
    let mut seed = 1_u64;
    let mut random = || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        seed >> 33
    };
    let damaged = folder.path().join("damaged");
    for (start, size) in parts.repeat(12) {
        let mut bytes = clean.clone();
        for _ in 0..size / 16 + 1 {
            bytes[(start + random() % size) as usize] = random() as u8;
        }
        fs::write(&damaged, bytes).unwrap();
        // A file that we had open for writing may be busy in another test's child, so run a copy.
        crate::target::run(Command::new("install").args([&damaged, &program]));
        let mut unwinder = Unwinder::new();
        let id = unwinder.unwind(&Target::start(&mut Command::new(&program)).take().sample());
        let frames = unwinder.into_symbols().frames(id.unwrap());
        assert!(
            frames.iter().any(|frame| frame.module.as_deref() == program.to_str()),
            "{:?}",
            functions(&frames)
        );
        assert!(matches!(language(&program), Some("c") | None));
    }
}
