//! An interface as facts, one a line, and the rule for when a change breaks it.
//!
//! Most facts offer something, and may be added but not lost. `A requires B` and `A excludes B`
//! restrict, and may be lost, but added only where no earlier user can have relied on the opposite.

use std::collections::BTreeSet;

/// Sorted, with each fact once.
pub fn tidy(facts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let lines: BTreeSet<_> = facts.into_iter().map(|it| format!("{}\n", it.as_ref())).collect();
    lines.into_iter().collect()
}

pub fn breaks(promised: &str, present: &str) -> Vec<String> {
    let [promised, present] = [promised, present].map(|it| it.lines().collect::<BTreeSet<_>>());
    if promised.is_empty() {
        return vec!["the snapshot is empty".into()];
    }
    let lost = promised.difference(&present).filter(|fact| restricted(fact).is_none());
    let was_there = |subjects: Vec<&str>| subjects.iter().all(|it| promised.contains(it));
    let imposed = present.difference(&promised).filter(|it| restricted(it).is_some_and(was_there));
    let lost = lost.map(|fact| format!("lost: {fact}"));
    lost.chain(imposed.map(|fact| format!("new restriction: {fact}"))).collect()
}

/// What a restriction bears on, if the fact is one.
fn restricted(fact: &str) -> Option<Vec<&str>> {
    let requiring = fact.split_once(" requires ").map(|(subject, _)| vec![subject]);
    requiring.or_else(|| fact.split_once(" excludes ").map(|(one, other)| vec![one, other]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const RELEASED: &str = "\
        ktoll watch\nktoll watch --count\nktoll watch --format\nktoll watch --format takes csv\n\
        ktoll watch requires <1>\ncase syscall.getuid\n";

    #[test]
    fn a_lost_command_flag_value_or_case_is_a_break() {
        for fact in RELEASED.lines().filter(|fact| !fact.contains("requires")) {
            let present = tidy(RELEASED.lines().filter(|it| *it != fact));
            assert_eq!(breaks(RELEASED, &present), [format!("lost: {fact}")]);
        }
    }

    #[test]
    fn a_restriction_on_what_was_there_is_a_break() {
        for fact in
            ["ktoll watch requires --new", "ktoll watch --count excludes ktoll watch --format"]
        {
            let present = format!("{RELEASED}{fact}\n");
            assert_eq!(breaks(RELEASED, &present), [format!("new restriction: {fact}")]);
        }
    }

    #[test]
    fn adding_and_loosening_are_not() {
        let present = RELEASED.replace("ktoll watch requires <1>\n", "")
            + "ktoll new\nktoll new requires <1>\nktoll watch --format takes xml\n\
               ktoll watch --new\nktoll watch --count excludes ktoll watch --new\n";
        assert_eq!(breaks(RELEASED, &present), [""; 0]);
    }

    #[test]
    fn an_emptied_snapshot_does_not_pass() {
        assert_eq!(breaks("", RELEASED).len(), 1);
    }
}
