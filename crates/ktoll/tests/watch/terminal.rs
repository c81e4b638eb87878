//! The live view, in a terminal of tmux's.

use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;

use crate::printed;
use crate::support::{KTOLL, eventually, signal};

/// A tmux server of its own, with one shell.
struct Terminal(TempDir);

impl Terminal {
    fn open() -> Self {
        let terminal = Self(tempfile::tempdir().unwrap());
        terminal.tmux(&["new-session", "-d", "-x", "100", "-y", "40", "env PS1= sh -i"]);
        terminal.type_in("stty -g >modes");
        terminal
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path().join("socket")).args(args);
        command.current_dir(&self.0).env_remove("TMUX").env("SHELL", "/bin/sh").env("KTOLL", KTOLL);
        command
    }

    fn tmux(&self, args: &[&str]) -> String {
        printed(&mut self.command(args))
    }

    fn type_in(&self, line: &str) {
        self.tmux(&["send-keys", line, "Enter"]);
    }

    fn shows(&self, wanted: impl Fn(&str) -> bool) {
        eventually("the screen is right", || {
            wanted(&self.tmux(&["capture-pane", "-p"])).then_some(())
        });
    }

    fn start(&self) {
        self.type_in(r#"sh -c 'echo $$ >pid; exec "$KTOLL" watch --interval 100ms'"#);
        self.is_live();
    }

    fn is_live(&self) {
        self.has_flags("1 0 0\n");
        self.shows(|screen| screen.contains("q quits") && screen.contains("switches/s"));
    }

    fn has_flags(&self, flags: &str) {
        let query = ["display", "-p", "#{alternate_on} #{cursor_flag} #{wrap_flag}"];
        eventually(flags, || (self.tmux(&query) == flags).then_some(()));
    }

    fn is_restored(&self, mark: &str) {
        self.has_flags("0 1 1\n");
        self.type_in(&format!("stty -g | cmp - modes && echo {mark}-$((1+1))"));
        self.shows(|screen| screen.contains(&format!("{mark}-2")));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).status();
    }
}

#[test]
fn follows_the_window_and_leaves_a_summary() {
    let terminal = Terminal::open();
    terminal.start();
    for (columns, rows, wide) in [("40", "10", false), ("120", "30", true)] {
        terminal.tmux(&["resize-window", "-x", columns, "-y", rows]);
        terminal.shows(|screen| screen.contains("Process") && screen.contains("steal") == wide);
    }
    terminal.tmux(&["send-keys", "q"]);
    terminal.is_restored("quit");
    assert!(terminal.tmux(&["capture-pane", "-p", "-S", "-"]).contains("Activity over"));
}

#[test]
fn gives_the_terminal_back_however_it_is_stopped() {
    let terminal = Terminal::open();
    terminal.start();
    terminal.tmux(&["send-keys", "C-z"]);
    terminal.is_restored("suspended");
    terminal.type_in("fg");
    terminal.is_live();
    terminal.tmux(&["send-keys", "C-c"]);
    terminal.is_restored("interrupted");

    terminal.start();
    let pid = std::fs::read_to_string(terminal.0.path().join("pid")).unwrap();
    signal(pid.trim().parse().unwrap(), Signal::TERM);
    terminal.is_restored("terminated");
}
