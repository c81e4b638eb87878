//! Records that a release saved: each must open without loss, and work in the same commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::read;
use crate::shell;

/// The command lines that worked on the records, one per line.
const COMMANDS: &str = "commands.txt";

/// Each record, and the shell command that saves it as `$out`.
const RECORDS: [(&str, &str); 12] = [
    ("prices", "ktoll measure -o $out"),
    ("prices-causes", "ktoll explain -o $out"),
    (
        "prices-sweeps",
        "ktoll measure switch.ring:count=2,bytes=0/256K file.buffer batch.read syscall.entry \
         softirq.net-rx -o $out",
    ),
    ("profile", "ktoll profile -o $out -- dd if=/dev/zero of=/dev/null bs=1 count=100000"),
    // The PID namespace makes sure that the record lists none of the machine's own processes.
    (
        "activity",
        "unshare --pid --fork --mount-proc sh -c \
         'while sleep 0.01; do :; done & ktoll watch --count 2 --interval 300ms -o $out'",
    ),
    ("comparison", "ktoll compare prices.json prices-causes.json -o $out"),
    ("comparison-profiles", "ktoll compare profile.json profile.json -o $out"),
    // A shell looks up $PWD and each folder of $PATH, which would name this machine's folders.
    (
        "profile-stalls",
        "unset PWD; unshare --pid --fork --mount-proc ktoll profile -o $out -- sh -c \
         'PATH=/usr/bin:/bin; flock /etc/passwd sleep 0.3 & sleep 0.1; flock /etc/passwd true'",
    ),
    (
        "profile-ptrace",
        "ktoll profile --tracer ptrace -o $out -- dd if=/dev/zero of=/dev/null bs=1 count=2000",
    ),
    ("comparison-counts", "ktoll compare --counts profile.json profile-ptrace.json -o $out"),
    ("prediction", "ktoll predict profile.json prices.json -o $out"),
    (
        "tuning",
        "ktoll tune --budget 5s -o $out -- \
         sh -c 'dd if=/dev/zero bs=64 count=50000 status=none | wc -c'",
    ),
];

/// Makes real records in `folder`, with nothing in them that names this machine.
pub fn take(ktoll: &Path, folder: &Path) -> Result<()> {
    let search =
        ktoll.parent().map(PathBuf::from).into_iter().chain(["/usr/bin", "/bin"].map(Into::into));
    let search = std::env::join_paths(search)?;
    let mut commands = String::new();
    for (name, script) in RECORDS {
        let file = format!("{name}.json");
        let mut unshare = Command::new("unshare");
        // Root must keep its privileges, for eBPF.
        unshare.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
        unshare.args(["--uts", "sh", "-c", &format!("hostname example && {script}")]);
        unshare.current_dir(folder).env_clear().env("PATH", &search).env("out", &file);
        shell::capture(&mut unshare)?;
        refuse_own_paths(&read(&folder.join(&file))?).with_context(|| file.clone())?;
        let reports = formats(ktoll)?.into_iter().map(|it| format!("report {file} --format {it}"));
        for line in reports.chain([format!("explain {file}"), format!("compare {file} {file}")]) {
            if output(ktoll, folder, &line).is_ok_and(|text| !text.trim().is_empty()) {
                commands += &format!("{line}\n");
            }
        }
        ensure!(commands.contains(&format!("{file} --format table")), "{file} does not render");
    }
    Ok(fs::write(folder.join(COMMANDS), commands)?)
}

fn formats(ktoll: &Path) -> Result<Vec<String>> {
    let outline = output(ktoll, shell::root(), "completions outline")?;
    let values = outline.lines().filter_map(|it| it.strip_prefix("ktoll report --format takes "));
    Ok(values.filter(|it| !it.contains(' ')).map(String::from).collect())
}

fn refuse_own_paths(text: &str) -> Result<()> {
    for folder in [Some(shell::root().to_owned()), Some(shell::target()), std::env::home_dir()] {
        let folder = folder.unwrap_or_default().display().to_string();
        ensure!(folder.len() < 2 || !text.contains(&folder), "the record names {folder}");
    }
    Ok(())
}

pub fn breaks(ktoll: &Path, folder: &Path) -> Result<Vec<String>> {
    breaks_in(folder, |line| output(ktoll, folder, line))
}

fn breaks_in(folder: &Path, ktoll: impl Fn(&str) -> Result<String>) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let commands = read(&folder.join(COMMANDS))?;
    ensure!(commands.contains("--format json\n"), "{COMMANDS} opens no record");
    for line in commands.lines() {
        let saved = line.strip_prefix("report ").and_then(|it| it.strip_suffix(" --format json"));
        match (ktoll(line), saved) {
            (Err(error), _) => found.push(format!("`ktoll {line}`: {error:#}")),
            (Ok(text), _) if text.trim().is_empty() => {
                found.push(format!("`ktoll {line}` prints nothing"));
            }
            (Ok(text), Some(file)) => {
                let saved = serde_json::from_str(&read(&folder.join(file))?)?;
                found.extend(losses(file, &saved, Some(&serde_json::from_str(&text)?)));
            }
            (Ok(_), None) => {}
        }
    }
    Ok(found)
}

fn output(ktoll: &Path, folder: &Path, line: &str) -> Result<String> {
    Ok(shell::capture(Command::new(ktoll).args(line.split(' ')).current_dir(folder))?.stdout)
}

/// Lists the saved values that opening the record changed or dropped. Added fields are allowed.
fn losses(path: &str, saved: &Value, opened: Option<&Value>) -> Vec<String> {
    match (saved, opened) {
        (Value::Object(saved), Some(Value::Object(opened))) => saved
            .iter()
            .flat_map(|(key, value)| losses(&format!("{path}.{key}"), value, opened.get(key)))
            .collect(),
        (Value::Array(saved), Some(Value::Array(opened))) if saved.len() == opened.len() => (0..)
            .zip(saved.iter().zip(opened))
            .flat_map(|(index, (old, new))| losses(&format!("{path}[{index}]"), old, Some(new)))
            .collect(),
        (_, Some(opened)) if opened == saved => Vec::new(),
        (_, Some(_)) => vec![format!("{path} changes on opening")],
        (_, None) => vec![format!("{path} is dropped on opening")],
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    const SAVED: &str = r#"{"host": {"name": "db1"}, "prices": [{"ns": 1.5}, {"ns": null}]}"#;

    fn breaks_with(opened: &str, html: fn() -> Result<String>) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a"), SAVED).unwrap();
        let commands = "report a --format json\nreport a --format html\n";
        fs::write(folder.path().join(COMMANDS), commands).unwrap();
        let ktoll = |line: &str| if line.ends_with("json") { Ok(opened.into()) } else { html() };
        breaks_in(folder.path(), ktoll).unwrap()
    }

    fn opening_as(from: &str, to: &str) -> Vec<String> {
        breaks_with(&SAVED.replace(from, to), || Ok("<p>".into()))
    }

    #[test]
    fn a_value_that_does_not_survive_is_a_break() {
        assert_eq!(opening_as("1.5", "1.4"), ["a.prices[0].ns changes on opening"]);
        assert_eq!(opening_as("null", "0"), ["a.prices[1].ns changes on opening"]);
        assert_eq!(opening_as("name", "host"), ["a.host.name is dropped on opening"]);
        assert_eq!(opening_as(r#", {"ns": null}"#, ""), ["a.prices changes on opening"]);
    }

    #[test]
    fn a_form_that_no_longer_renders_is_a_break() {
        assert_eq!(breaks_with(SAVED, || bail!("no")), ["`ktoll report a --format html`: no"]);
        assert_eq!(breaks_with(SAVED, || Ok("\n".into())).len(), 1);
    }

    #[test]
    fn a_new_field_is_not() {
        assert_eq!(opening_as(r#""ns""#, r#""new": 1, "ns""#), [""; 0]);
    }

    #[test]
    fn a_record_keeps_no_path_of_this_machine() {
        refuse_own_paths(SAVED).unwrap();
        assert!(
            refuse_own_paths(&format!(r#"{{"file": "{}/x"}}"#, shell::root().display())).is_err()
        );
    }
}
