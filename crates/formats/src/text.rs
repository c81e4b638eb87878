//! Text from outside, made safe and made to fit.

pub(crate) use textwrap::core::display_width as width;

/// `text` on one line, with whatever a terminal would obey written out as an escape.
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

/// Printable `text` in lines of at most `columns`: the first after `lead`, the rest lined up.
pub(crate) fn wrap(lead: &str, text: &str, columns: usize) -> Vec<String> {
    let hanging = " ".repeat(width(lead));
    let options = textwrap::Options::new(columns)
        .initial_indent(lead)
        .subsequent_indent(&hanging)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    // Joiners keep a number with its unit until the lines are chosen.
    let text = ["ns", "µs", "ms"].iter().fold(printable(text), |text, unit| {
        text.replace(&format!(" {unit}"), &format!("\u{a0}{unit}"))
    });
    textwrap::wrap(&text, options).iter().map(|line| line.replace('\u{a0}', " ")).collect()
}

/// `text`, then spaces up to `columns`.
pub(crate) fn align_left(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(width(text)))
}

/// Spaces, then `text`, ending at `columns`.
pub(crate) fn align_right(text: &str, columns: usize) -> String {
    " ".repeat(columns.saturating_sub(width(text))) + text
}
