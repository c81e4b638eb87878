//! The manual pages through `man`, and the completions through their shells.

mod support;

use std::fs;
use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use support::ktoll;

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().stderr("").get_output().stdout.clone()).unwrap()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn every_command_has_a_page_with_its_flags_and_examples() {
    let folder = tempfile::tempdir().unwrap();
    let pages = folder.path().join("share/man1");
    assert_eq!(stdout(ktoll(&["man", "--into"]).arg(&pages)), "");
    let help = stdout(&mut ktoll(&["--help"]));
    let listed = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap().lines();
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut commands: Vec<_> = names.filter(|it| !["", "help"].contains(it)).map(Some).collect();
    commands.push(None);
    assert_eq!(fs::read_dir(&pages).unwrap().count(), commands.len());

    for command in commands {
        let file = pages.join(command.map_or("ktoll.1".into(), |name| format!("ktoll-{name}.1")));
        assert_eq!(stdout(ktoll(&["man"]).args(command)), fs::read_to_string(&file).unwrap());
        let mut groff = Command::new("groff");
        groff.args(["-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n"]);
        let page = squeezed(&stdout(groff.arg(&file)));
        let help = stdout(ktoll(&[]).args(command).arg("--help").env("COLUMNS", "100"));
        let (usage, examples) = help.split_once("Examples:\n").unwrap();
        let flags = usage.split_whitespace().filter(|word| word.starts_with("--"));
        for text in flags.chain(examples.lines()) {
            assert!(page.contains(&squeezed(text)), "{text:?} is not in {page}");
        }
    }
}

#[test]
fn an_unknown_page_or_shell_is_refused_with_the_choices() {
    for (args, choice) in [(["man", "mesure"], "measure, "), (["completions", "csh"], "zsh, fish]")]
    {
        let refused = ktoll(&args).assert().code(2).stdout("");
        assert!(String::from_utf8_lossy(&refused.get_output().stderr).contains(choice));
    }
}

/// Runs `code` in `shell`, with the path of its script in `$script`.
fn in_shell(shell: &str, flags: &[&str], code: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let script = home.path().join("_ktoll");
    fs::write(&script, stdout(&mut ktoll(&["completions", shell]))).unwrap();
    let mut command = Command::new(shell);
    command.args(flags).args(["-c", code]).current_dir(&home);
    squeezed(&stdout(command.env("HOME", home.path()).env("script", script)))
}

const COMPLETED: [(&str, &str); 5] = [
    ("ktoll prof", "profile"),
    ("ktoll profile --trac", "--tracer"),
    ("ktoll profile --tracer pt", "ptrace"),
    ("ktoll measure switch.fut", "switch.futex"),
    ("ktoll watch --format jsonl", "jsonl"),
];

#[test]
fn bash_completes_commands_flags_values_and_cases() {
    for (typed, word) in COMPLETED {
        let code = format!(
            r#"source "$script"; COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _ktoll ktoll "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        assert_eq!(in_shell("bash", &["--norc"], &code), word);
    }
}

#[test]
fn fish_completes_commands_flags_values_and_cases() {
    for (typed, word) in COMPLETED {
        let code = format!("source $script; complete -C '{typed}' | cut -f1");
        assert_eq!(in_shell("fish", &["--no-config"], &code), word);
    }
}

#[test]
fn zsh_finds_and_loads_its_script() {
    let code = "fpath=($PWD $fpath); autoload compinit; compinit -u -D; \
                autoload +X $_comps[ktoll]; functions _ktoll";
    let function = in_shell("zsh", &["-f"], code);
    assert!(COMPLETED.iter().all(|(_, word)| function.contains(word)), "{function}");
    assert!(!function.contains("outline"));
}
