//! The command line: flags, streams, files and exit statuses.

mod support;

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use assert_cmd::prelude::*;
use ktoll_record::Record;
use rustix::fs::{CWD, Mode, mkfifoat};
use support::{Unprivileged, eventually, group_members, ktoll};
use tempfile::tempdir;

fn quick() -> Command {
    ktoll(&["measure", "syscall.getuid", "--repetitions", "3"])
}

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// The message of a command that must fail with status 2 and print no results.
fn refusal(command: Command) -> String {
    let mut command = assert_cmd::Command::from_std(command);
    let assert = command.timeout(Duration::from_secs(60)).assert().code(2).stdout("");
    String::from_utf8_lossy(&assert.get_output().stderr).into_owned()
}

fn saved(path: &Path) -> Record {
    Record::from_json(&fs::read_to_string(path).unwrap()).unwrap()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn every_help_has_examples() {
    for args in [&["--help"][..], &["measure", "--help"], &["measure", "-h"]] {
        assert!(stdout(&mut ktoll(args)).contains("Examples:\n  ktoll measure"));
    }
}

#[test]
fn a_piped_table_is_plain_and_honours_columns() {
    let table = stdout(quick().env("COLUMNS", "40"));
    assert!(table.contains("syscall.getuid") && table.contains("A system call costs"), "{table}");
    assert!(!table.contains('\x1b'));
    assert!(table.lines().all(|line| line.chars().count() <= 40), "{table}");
}

/// What a quick run shows on a terminal, with both streams on it.
fn on_a_terminal(variables: &str) -> String {
    let run = format!("env -u NO_COLOR {variables} \"$KTOLL\" measure control.call --budget 20ms");
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &run, "/dev/null"]);
    stdout(script.env("KTOLL", support::KTOLL).env("SHELL", "/bin/sh").stdin(Stdio::null()))
}

#[test]
fn a_terminal_gets_progress_and_colour_unless_it_declines() {
    for (variables, progress, colour) in [
        ("TERM=xterm", true, true),
        ("TERM=xterm NO_COLOR=", true, true),
        ("TERM=xterm NO_COLOR=1", true, false),
        ("TERM=dumb", false, false),
    ] {
        let screen = on_a_terminal(variables);
        // The sequences that set a colour or weight end in `m`. The others move the cursor.
        let mut ends =
            screen.split("\x1b[").skip(1).map(|it| it.chars().find(char::is_ascii_alphabetic));
        let seen = (screen.contains("Measuring"), ends.any(|end| end == Some('m')));
        assert_eq!(seen, (progress, colour), "{variables}: {screen:?}");
    }
}

#[test]
fn stdout_holds_the_record_and_stderr_only_its_warnings() {
    let output = quick().args(["--format", "json"]).unwrap();
    let record = Record::from_json(str::from_utf8(&output.stdout).unwrap()).unwrap();
    assert_eq!(record.command[1..3], ["measure", "syscall.getuid"]);
    assert_eq!(record.prices().unwrap().prices[0].slices, Some(3));
    let warnings: String = record.warnings.iter().map(|w| format!("warning: {w}\n")).collect();
    assert_eq!(String::from_utf8(output.stderr).unwrap(), warnings);
}

#[test]
fn the_list_names_each_chosen_case_once() {
    let list = |format| stdout(&mut ktoll(&["measure", "--list", "switch.f*", "--format", format]));
    assert_eq!(list("table").lines().filter(|line| line.starts_with("switch.")).count(), 1);
    assert!(list("csv").starts_with("name,description\nswitch.futex,"));
    let json: serde_json::Value = serde_json::from_str(&list("json")).unwrap();
    assert_eq!(json.as_array().unwrap().len(), 1);
    assert_eq!(json[0]["name"], "switch.futex");
}

#[test]
fn bad_arguments_are_refused_with_the_cause() {
    for (args, cause) in [
        (&["syscall.getiud"][..], "syscall.getuid"),
        (&["--budget", "0s"], "more than 0"),
        (&["--budget", "61m"], "at most 1 hour"),
        (&["--budget", "3"], "with its unit"),
        (&["--budget", "-3s"], "with its unit"),
        (&["--repetitions", "0"], "from 1 to 1000000"),
        (&["--repetitions", "1000001"], "from 1 to 1000000"),
        (&["--cpus", "one"], "--cpus"),
        (&["--format", "xml"], "table, json, csv"),
        (&["--format", "svg"], "invalid value 'svg'"),
        (&["-o", "prices.svg"], "no format for a price list"),
    ] {
        let message = refusal(ktoll(&[&["measure"], args].concat()));
        assert!(message.contains(cause), "{args:?}: {message}");
    }
}

#[test]
fn arguments_need_not_be_utf8() {
    let folder = tempdir().unwrap();
    let name = OsStr::from_bytes(b"\xff.json");
    stdout(quick().current_dir(&folder).arg("-o").arg(name));
    assert_eq!(saved(&folder.path().join(name)).command.last().unwrap(), "\u{fffd}.json");
    let mut as_glob = quick();
    as_glob.arg(name);
    assert!(refusal(as_glob).contains("UTF-8"));
}

#[test]
fn a_file_takes_its_form_from_its_extension_and_has_normal_permissions() {
    let folder = tempdir().unwrap();
    let (path, normal) = (folder.path().join("a.csv"), folder.path().join("normal"));
    File::create(&normal).unwrap();
    assert!(stdout(quick().arg("-o").arg(&path)).contains("median"));
    assert!(fs::read_to_string(&path).unwrap().starts_with("case,params,status,ns,"));
    assert_eq!(mode(&path), mode(&normal));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn every_file_asked_for_is_saved() {
    let folder = tempdir().unwrap();
    stdout(quick().current_dir(&folder).args(["-o", "a.csv", "-o", "a.json"]));
    assert!(fs::read_to_string(folder.path().join("a.csv")).unwrap().starts_with("case,"));
    assert!(saved(&folder.path().join("a.json")).prices().is_some());
}

#[test]
fn a_link_is_followed_and_a_replaced_file_keeps_its_mode() {
    let folder = tempdir().unwrap();
    let (link, file) = (folder.path().join("link.json"), folder.path().join("file.json"));
    symlink("file.json", &link).unwrap();
    stdout(quick().arg("-o").arg(&link));
    fs::set_permissions(&file, Permissions::from_mode(0o660)).unwrap();
    stdout(quick().args(["control.call", "-o"]).arg(&link));
    assert!(link.is_symlink());
    assert_eq!(saved(&file).prices().unwrap().prices.len(), 2);
    assert_eq!(mode(&file), 0o660);
}

#[test]
fn a_fifo_is_written_to_and_not_replaced() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("fifo");
    mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    let mut reader = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path).unwrap();
    let printed = stdout(quick().args(["--format", "csv", "-o"]).arg(&path));
    let mut received = String::new();
    reader.read_to_string(&mut received).unwrap();
    assert_eq!(received, printed);
    assert!(fs::metadata(&path).unwrap().file_type().is_fifo());
}

#[test]
fn a_bad_path_is_refused_before_an_hour_of_measuring() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.json")).unwrap();
    symlink("loop.json", folder.path().join("loop.json")).unwrap();
    for (path, cause) in [
        ("folder.json", "is a directory"),
        ("new.json/", "names a directory"),
        ("missing/a.json", "does not exist"),
        ("loop.json", "symbolic links"),
        ("a.xml", ".json"),
        (&("a".repeat(300) + ".json"), "too long"),
    ] {
        let mut command = ktoll(&["measure", "--budget", "1h", "-o", path]);
        command.current_dir(&folder);
        let message = refusal(command);
        assert!(message.contains(path) && message.contains(cause), "{message}");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_killed_run_leaves_the_old_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.json");
    fs::write(&path, "old").unwrap();
    let mut command = ktoll(&["measure", "control.call", "--budget", "1m", "-o"]);
    let mut child = command.arg(&path).process_group(0).stdout(Stdio::null()).spawn().unwrap();
    eventually("it measures", || (group_members(child.id()).len() > 1).then_some(()));
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_closed_pipe_is_no_error_and_the_file_is_still_saved() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.json");
    let (_, writer) = io::pipe().unwrap();
    let output = quick().arg("-o").arg(&path).stdout(writer).unwrap();
    assert_eq!(output.stderr.lines().count(), saved(&path).warnings.len());
}

#[test]
fn a_full_stdout_is_an_error_and_the_file_is_still_saved() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.json");
    let full = File::options().write(true).open("/dev/full").unwrap();
    quick().arg("-o").arg(&path).stdout(full).assert().code(2);
    assert_eq!(saved(&path).prices().unwrap().prices.len(), 1);
}

#[test]
fn a_folder_without_permission_is_refused_before_measuring() {
    let user = Unprivileged::new();
    let message = refusal(user.ktoll(&["measure", "--budget", "1h", "-o", "/usr/host.json"]));
    assert!(message.contains("/usr/host.json") && message.contains("denied"), "{message}");
}
