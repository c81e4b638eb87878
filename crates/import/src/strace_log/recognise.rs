//! Finds strace's part of a line, behind whatever a mail, a log or the program put in front of it.

use std::borrow::Cow;

use super::calls::{CallInfo, CallTable};
use super::syntax::{self, Ending, Event, Leader, is_name_byte};
use crate::clean;

/// strace's part starts within this many bytes of a line's start, or else at a `[pid`.
const MAX_MARGIN: usize = 256;
/// The most brackets and words of a margin that are tried.
const MAX_TRIES: usize = 16;

pub struct Recognised<'a> {
    /// What stands in front of strace's part.
    pub margin: &'a str,
    /// Whether that ends in the middle of a word.
    pub is_glued: bool,
    pub leader: Leader<'a>,
    pub event: Event<'a>,
    pub call: Option<CallInfo>,
}

/// The line as strace printed it, without colours, tabs, entities and typographic characters.
pub fn plain(raw: &str) -> Cow<'_, str> {
    // No early exit, so that this is done many bytes at a time.
    let is_plain =
        raw.bytes().fold(true, |all, it| all & (b' '..=b'~').contains(&it) & (it != b'&'));
    if is_plain {
        return raw.into();
    }
    // `cat -n` puts a tab after its number, which tells that from a thread's id.
    let numbered = raw.strip_prefix(' ').and_then(|it| it.trim_ascii_start().split_once('\t'));
    let raw = numbered.filter(|it| crate::number::is_digits(it.0)).map_or(raw, |it| it.1);
    let shown = clean::without_markup(clean::as_shown(raw));
    shown.replace('\t', " ").replace('…', "...").into()
}

pub fn recognise<'a>(text: &'a str, table: &mut CallTable) -> Option<Recognised<'a>> {
    let mut at = |start: usize| {
        let (leader, rest) = syntax::leader(&text[start..]);
        let event = syntax::event(rest)?;
        let call = match event {
            Event::Call(name, _) | Event::Resumed(name, _) => Some(table.get(name)?),
            _ => None,
        };
        let is_glued = start > 0 && rest.len() == text.len() - start && {
            is_name_byte(text.as_bytes()[start - 1]) && is_name_byte(text.as_bytes()[start])
        };
        Some(Recognised { margin: &text[..start], is_glued, leader, event, call })
    };
    if let Some(found) = at(0) {
        return Some(found);
    }
    // The program's output may lack a newline, and then touches the next line.
    if let Some(found) = text.match_indices("[pid ").take(MAX_TRIES).find_map(|it| at(it.0)) {
        return Some(found);
    }
    let head = &text[..text.floor_char_boundary(MAX_MARGIN)];
    if !["(", "<...", "+++", "---"].iter().any(|mark| head.contains(mark)) {
        return None;
    }
    let bytes = head.as_bytes();
    let starts_word = |&start: &usize| {
        let (before, first) = (bytes[start - 1], bytes[start]);
        // A digit after a point or a colon is in the middle of a time.
        let is_inside =
            is_name_byte(before) || (first.is_ascii_digit() && b".:-".contains(&before));
        // `date` ends with the time zone and the year, which is no id.
        let is_year = matches!(bytes[start - 1..], [b' ', b'2', b'0', _, _, b' ', ..])
            && bytes[..start - 1].ends_with(b"T") | bytes[..start - 1].ends_with(b"UTC");
        first.is_ascii_graphic() && !is_year && !(is_inside && is_name_byte(first))
    };
    let found = (1..bytes.len()).filter(starts_word).find_map(&mut at);
    found.or_else(|| {
        let end = head.find('(')?;
        let word = bytes[..end].iter().rev().take_while(|&&byte| is_name_byte(byte)).count();
        (end - word + 1..end).find_map(at)
    })
}

impl Recognised<'_> {
    /// The id in a margin such as `trace.123:`, which `grep` gives the lines of `-ff`.
    pub fn id_in_margin(&self) -> Option<u32> {
        self.margin.trim_ascii_end().strip_suffix(':')?.rsplit_once('.')?.1.parse().ok()
    }
}

/// Whether a line that reads like a call is source code, or from the log of `perf trace`.
pub fn is_lookalike(line: &Recognised, (arguments, ending): (&str, Ending)) -> bool {
    let is_closed = || arguments.matches(')').count() > arguments.matches('(').count();
    let is_code =
        || is_closed() && arguments.ends_with([')', ';', '{']) && !arguments.contains('"');
    [" ms): ", "[continued]:"].iter().any(|mark| line.margin.contains(mark))
        || matches!(ending, Ending::Open) && line.leader.is_empty() && is_code()
}

/// The name in a line such as `malloc(16) = 0x10`, whose brackets are all its own.
pub fn function(text: &str) -> Option<&str> {
    let Event::Call(name, rest) = syntax::event(syntax::leader(text).1)? else { return None };
    let (arguments, Ending::Returned(_)) = syntax::ending(rest) else { return None };
    let is_whole = arguments.matches('(').count() == arguments.matches(')').count();
    (is_whole && !name.is_empty()).then_some(name)
}

/// Splits off strace's `Process 7 attached` or `detached`, which may end the line of a call.
pub fn message(text: &str) -> Option<(&str, u32, bool)> {
    let end = text.strip_suffix(" threads").and_then(|it| it.rsplit_once(" with "));
    let end = end.map_or(text, |(end, _)| end);
    let end = end.strip_suffix(" - interrupt to quit").unwrap_or(end);
    let (rest, is_attached) = match end.strip_suffix(" attached") {
        Some(rest) => (rest, true),
        None => (end.strip_suffix(" detached")?, false),
    };
    let (before, id) = rest.rsplit_once("Process ")?;
    Some((before.trim_end_matches("strace: "), id.parse().ok()?, is_attached))
}

/// Whether a line that is no part of a log may stand between two logs.
pub fn is_boundary(text: &str) -> bool {
    let heading = text.trim_matches(|it: char| !it.is_alphanumeric());
    let is_word = |word: &str| syntax::name(heading).0.eq_ignore_ascii_case(word);
    let is_heading =
        heading.len() < 60 && (text.trim_end_matches('*').ends_with(':') || text.starts_with('#'));
    is_heading
        && ["after", "before", "patched", "fixed", "with", "without"].into_iter().any(is_word)
        || text.contains("usecs/call")
        || clean::opens_a_block(text)
}
