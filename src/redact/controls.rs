//! Characters that would act on a terminal, or reorder text, instead of being read.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\x1b';
/// Text that was copied from a web page has these for spaces.
const NO_BREAK_SPACE: char = '\u{a0}';

/// Leaves tabs and newlines. A carriage return within a line, as progress bars write, starts a new line.
pub fn strip(text: &str) -> Cow<'_, str> {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n' | b'\t');
    if text.bytes().all(is_plain) || !text.contains(|c| is_unsafe(c) || c == NO_BREAK_SPACE) {
        return text.into();
    }
    let mut clean = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    let mut has_returned = false;
    while let Some(character) = characters.next() {
        match character {
            ESCAPE => skip_sequence(&mut characters),
            '\r' => has_returned = !clean.is_empty() && !clean.ends_with('\n'),
            _ if is_unsafe(character) => {}
            _ => {
                if std::mem::take(&mut has_returned) && character != '\n' {
                    clean.push('\n');
                }
                clean.push(if character == NO_BREAK_SPACE { ' ' } else { character });
            }
        }
    }
    clean.into()
}

fn is_unsafe(character: char) -> bool {
    let is_bidi =
        matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // XML forbids the last two.
    let is_invisible = matches!(character, '\u{200b}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    (character.is_control() && character != '\n' && character != '\t') || is_bidi || is_invisible
}

/// Skips what follows an escape character. An unfinished sequence ends with its line.
fn skip_sequence(characters: &mut Peekable<Chars>) {
    match characters.next_if(char::is_ascii_graphic) {
        Some('[') => {
            while characters.next_if(|next| matches!(next, ' '..='?')).is_some() {}
            characters.next_if(|next| matches!(next, '@'..='~'));
        }
        Some(']' | 'P' | 'X' | '^' | '_') => {
            while characters.next_if(|next| !matches!(*next, '\x07' | '\n' | ESCAPE)).is_some() {}
        }
        Some('!'..='/') => _ = characters.next_if(char::is_ascii_graphic),
        _ => {}
    }
}
