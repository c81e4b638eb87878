//! Escaping, shortening and listing text that comes from outside ktoll.

use ktoll_record::text::count;
pub(crate) use textwrap::core::display_width as width;

/// `text` on one line, with control characters written as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => safe.push(' '),
            // These reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
                safe.extend(character.escape_unicode());
            }
            _ if character.is_control() => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    safe
}

/// Printable `text`, with an apostrophe in front if a spreadsheet would take it for a formula.
pub(crate) fn spreadsheet_cell(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// `word` as a shell would need it.
pub fn shell_word(word: &str) -> String {
    let plain = |character: char| character.is_alphanumeric() || "%+,-./:=@_".contains(character);
    // zsh would replace `=ls` with the path of ls.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// `words` as one line of shell.
pub fn shell_line(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
}

/// Printable `text` in at most `columns`. The middle is cut, because a path's ends identify it.
pub(crate) fn shorten(text: &str, columns: usize) -> String {
    let text = printable(text);
    if width(&text) <= columns {
        return text;
    }
    let room = columns.saturating_sub(1);
    let head = bytes_within(text.chars(), room * 2 / 5);
    let tail = bytes_within(text.chars().rev(), room - room * 2 / 5);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

/// The length in bytes of as many of the first `characters` as fit in `columns`.
fn bytes_within(characters: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    let fitting = characters.take_while(|character| {
        used += width(character.encode_utf8(&mut [0; 4])).max(1);
        used <= columns
    });
    fitting.map(char::len_utf8).sum()
}

/// Printable `text` for the content or an attribute of an XML or HTML element.
pub(crate) fn markup(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => safe += &format!("&#{};", u32::from(character)),
            // XML forbids these, even as references.
            '\u{fffe}' | '\u{ffff}' => safe.extend(character.escape_unicode()),
            _ => safe.push(character),
        }
    }
    safe
}

/// The known facts with commas between them, if any is known.
pub(crate) fn list(facts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    facts.into_iter().flatten().reduce(|list, fact| format!("{list}, {fact}"))
}

/// The first `max` of `items` with `separator` between them, then how many more there are.
pub(crate) fn first_few(
    items: impl ExactSizeIterator<Item = String>,
    max: usize,
    separator: &str,
) -> String {
    let hidden = items.len().saturating_sub(max) as u64;
    let more = (hidden > 0).then(|| format!("and {} more", count(hidden)));
    Vec::from_iter(items.take(max).chain(more)).join(separator)
}
