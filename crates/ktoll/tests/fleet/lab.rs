//! Starts `lab.sh`, and runs commands on its controlling machine.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use ktoll_record::Record;

use crate::support::{KTOLL, eventually};

/// A quick measurement of the hosts in the file `hosts`.
pub const MEASURE: &str = "ktoll measure --ssh-config ssh_config --hosts hosts";
pub const QUICK: &str = "libc.getpid --repetitions 5";

pub struct Lab(Child);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// Each host is a line for `lab.sh`: its name, and what makes it special.
    pub fn new(hosts: &[&str]) -> Self {
        let mut child = Command::new("unshare")
            .args(["--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"])
            .args(["sh", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fleet/lab.sh"), KTOLL])
            .env_remove("TMPDIR")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "{}\n.", hosts.join("\n")).unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let lab = Self(child);
        assert_eq!(line, "ready\n", "the lab needs user namespaces, openssh-server and iproute2");
        lab
    }

    /// Runs a script in the user's folder, which has `hosts`, `ssh_config` and `deploy`.
    pub fn run(&self, script: &str) -> Ran {
        let pid = self.0.id();
        let output = Command::new("nsenter")
            .args([format!("--target={pid}"), format!("--pid=/proc/{pid}/ns/pid_for_children")])
            .args(["--user", "--mount", "--net", "--preserve-credentials", "sh", "-c"])
            .arg(format!("cd && {{\n{script}\n}}"))
            .env_clear()
            .envs([
                ("HOME", "/run/user"),
                ("PATH", "/run/bin:/usr/bin:/bin"),
                ("LC_ALL", "C.UTF-8"),
            ])
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let status = output.status.code().unwrap();
        Ran { status, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The output of a script that must succeed.
    pub fn ask(&self, script: &str) -> String {
        let ran = self.run(script);
        assert_eq!(ran.status, 0, "{script}: {ran:#?}");
        ran.stdout
    }

    /// A file in the user's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        format!("/proc/{}/root/run/user/{name}", self.0.id()).into()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn record(&self, host: &str) -> Record {
        let text = fs::read_to_string(self.path(&format!("ktoll-fleet/{host}.json")));
        Record::from_json(&text.unwrap()).unwrap()
    }

    /// All that is in the folder of records, without `.json`.
    pub fn saved(&self) -> Vec<String> {
        let names = self.ask("ls -A ktoll-fleet");
        names.lines().map(|name| name.trim_end_matches(".json").to_owned()).collect()
    }

    pub fn await_measuring(&self, host: &str) {
        let script =
            format!("pgrep --ns $(cat /run/lab/{host}.pid) --nslist uts --full '^./ktoll measure'");
        eventually(&format!("{host} measures"), || (self.run(&script).status == 0).then_some(()));
    }

    /// Waits until no file is left on any host, and no process but the lab's own.
    pub fn assert_clean(&self) {
        let script = r#"
            for pid in $(cat /run/lab/*.pid); do
                for folder in tmp var/tmp dev/shm run/home; do ls -A /proc/$pid/root/$folder; done
            done 2>/dev/null
            ps -e -o pid=,ppid=,state=,args= | awk -v me=$$ '
                $1 != 1 && $1 != me && $2 != me && $3 != "Z" && !/\[listener\]/'"#;
        let mut last = String::new();
        eventually("nothing is left", || {
            let left = self.run(script).stdout;
            if left != last {
                println!("left: {left}");
            }
            last = left;
            last.is_empty().then_some(())
        });
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // Waiting closes standard input first, which ends the namespaces.
        self.0.wait().unwrap();
    }
}

impl Ran {
    /// The error lines, in the order of the hosts' names.
    pub fn errors(&self) -> Vec<&str> {
        let mut errors: Vec<_> =
            self.stderr.lines().filter_map(|line| line.strip_prefix("error: ")).collect();
        errors.sort_unstable();
        errors
    }

    /// Exactly these hosts failed, each with its words, and so did the command.
    #[track_caller]
    pub fn assert_failed(&self, expected: &[(&str, &str)]) {
        assert_eq!((self.status, self.errors().len()), (1, expected.len()), "{self:#?}");
        for (host, words) in expected {
            let is_its = |error: &&str| error.starts_with(&format!("{host}: "));
            let error = self.errors().into_iter().find(is_its);
            assert!(error.is_some_and(|error| error.contains(words)), "{host}: {self:#?}");
        }
    }
}
