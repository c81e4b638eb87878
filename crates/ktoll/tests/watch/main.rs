//! `ktoll watch`, on the machine that runs the tests.

mod figures;
mod streams;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod watcher;

use std::process::Command;

use assert_cmd::prelude::*;

fn watch(args: &[&str]) -> Command {
    let mut command = support::ktoll(&["watch", "--interval", "50ms"]);
    command.args(args);
    command
}

fn printed(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

fn saved(path: &std::path::Path) -> ktoll_record::Activity {
    watcher::activity(&std::fs::read_to_string(path).unwrap())
}
