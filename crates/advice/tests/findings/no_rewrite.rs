//! The offer of `ktoll run`.

use ktoll_advice::findings;
use ktoll_record::{Call, FileKind, Frame, Profile, Stack};

use crate::build::*;

fn preloadable(language: &str, calls: Vec<Call>) -> Profile {
    let mut profile = on_file(language, "/d/data", FileKind::Regular, calls);
    profile.processes[0].preloadable = Some(true);
    profile
}

/// The command that the first finding offers.
fn offer(profile: &Profile) -> Option<String> {
    let fix = findings(profile).remove(0).fix;
    fix.split('`').find(|part| part.starts_with("ktoll run")).map(Into::into)
}

#[test]
fn each_rule_offers_the_flags_that_it_needs() {
    let (read, write) = (tiny("read", 200_000, 1), tiny("write", 200_000, 1));
    for (calls, command) in [
        (vec![read.clone()], "ktoll run -- CMD"),
        (vec![write.clone()], "ktoll run --writes -- CMD"),
        (vec![read, write], "ktoll run --writes -- CMD"),
    ] {
        assert_eq!(offer(&preloadable("perl", calls)).as_deref(), Some(command));
    }
}

#[test]
fn there_is_no_offer_where_the_shim_would_stand_aside() {
    let changes: [fn(&mut Profile); 6] = [
        |profile| profile.processes[0].preloadable = Some(false),
        |profile| profile.processes[0].preloadable = None,
        |profile| profile.processes[0].threads = 2,
        |profile| profile.processes[0].calls.push(call("lseek", 200_000, 200.0)),
        |profile| profile.files[0].kind = FileKind::Pipe,
        |profile| profile.files[0].name = "/proc/1/stat".into(),
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut profile = preloadable("perl", vec![tiny("read", 200_000, 1)]);
        change(&mut profile);
        assert_eq!(offer(&profile), None, "change {index}");
    }
    assert_eq!(offer(&preloadable("perl", vec![tiny("pread64", 200_000, 1)])), None);
}

#[test]
fn calls_that_stdio_makes_get_no_offer() {
    let through = |functions: &[&str]| {
        let frame = |function: &str, module: &str| Frame {
            function: Some(function.into()),
            module: Some(module.into()),
            ..Frame::default()
        };
        let in_libc = functions.iter().map(|function| frame(function, "/lib/libc.so.6"));
        let frames = in_libc.chain([frame("main", "/bin/app")]).collect();
        let (process, call) = ("app".into(), "write".into());
        let stacks = vec![Stack { process, call, frames, samples: 9, ..Stack::default() }];
        offer(&Profile { stacks, ..preloadable("c", vec![tiny("write", 200_000, 1)]) }).is_some()
    };
    assert!(through(&["write"]) && through(&["__GI___libc_write"]) && through(&["__write"]));
    assert!(!through(&["write", "_IO_file_write", "fflush"]));
    assert!(!through(&["syscall"]) && !through(&[]));
}
