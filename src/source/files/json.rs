//! Frames JSON one list item at a time, so that a dump is never in memory whole.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::collection::Collection;
use super::error::{ReadError, without_position};
use super::input::TextReader;
use super::item::Header;
use super::limits;

/// Reads the object, list or array that `input` starts with.
pub fn read(input: &mut TextReader, collection: &mut Collection) -> Result<(), ReadError> {
    let mut document = Document { input, collection, fields: String::new(), kindless: Vec::new(), is_list: false };
    let first = document.input.next_visible()?;
    let line = document.input.line;
    if first == Some(b'[') {
        document.items()?;
    } else {
        document.each_within(b'{', b'}', Document::field)?;
    }
    document.finish(line)
}

struct Document<'a, 'r> {
    input: &'a mut TextReader<'r>,
    collection: &'a mut Collection,
    /// Every field other than `items`, joined by commas.
    fields: String,
    /// Items that wait for the list to say what they are, with their lines: kubectl writes `items` before `kind`.
    kindless: Vec<(String, usize)>,
    is_list: bool,
}

impl Document<'_, '_> {
    fn field(&mut self) -> Result<(), ReadError> {
        if self.input.next_visible()? != Some(b'"') {
            return Err(self.expected("a field's name"));
        }
        let name = value(self.input)?.into_owned();
        self.expect(b':')?;
        if name == "\"items\"" && self.input.next_visible()? == Some(b'[') {
            return self.items();
        }
        let comma = if self.fields.is_empty() { "" } else { "," };
        self.fields.extend([comma, &name, ":", &value(self.input)?]);
        limits::OBJECT.check(self.fields.len() as u64)
    }

    fn items(&mut self) -> Result<(), ReadError> {
        self.is_list = true;
        let of_list = Header::of(&self.envelope()).of_items();
        self.each_within(b'[', b']', |document| {
            document.input.next_visible()?;
            let line = document.input.line;
            let item = value(document.input)?;
            match of_list.clone().or_else(|| Some(Header::of(&item)).filter(|header| !header.kind.is_empty())) {
                Some(header) => document.collection.add_json(header, &item, line),
                None => document.kindless.push((item.into_owned(), line)),
            }
            Ok(())
        })
    }

    fn finish(self, line: usize) -> Result<(), ReadError> {
        let envelope = self.envelope();
        let header = Header::of(&envelope);
        for (item, line) in &self.kindless {
            self.collection.add_json(header.of_items().unwrap_or_default(), item, *line);
        }
        if self.is_list || header.kind.ends_with("List") {
            return self.collection.add_list(&header, &envelope);
        }
        self.collection.add_json(header, &envelope, line);
        Ok(())
    }

    fn envelope(&self) -> String {
        format!("{{{}}}", self.fields)
    }

    fn each_within(
        &mut self,
        open: u8,
        close: u8,
        mut read_one: impl FnMut(&mut Self) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        self.expect(open)?;
        let mut is_first = true;
        while self.input.next_visible()? != Some(close) {
            if !std::mem::take(&mut is_first) {
                self.expect(b',')?;
            }
            read_one(self)?;
        }
        self.expect(close)
    }

    fn expect(&mut self, punctuation: u8) -> Result<(), ReadError> {
        if self.input.next_visible()? != Some(punctuation) {
            return Err(self.expected(&format!("`{}`", char::from(punctuation))));
        }
        self.input.take(1);
        Ok(())
    }

    fn expected(&self, what: &str) -> ReadError {
        let problem = if self.input.unread().is_empty() { CUT_SHORT.to_owned() } else { format!("expected {what}") };
        malformed(self.input.line, problem)
    }
}

const CUT_SHORT: &str = "it ends in the middle of an object";

/// Takes the text of the next value, having checked its syntax.
fn value<'a>(input: &'a mut TextReader) -> Result<Cow<'a, str>, ReadError> {
    let mut may_continue = true;
    let length = loop {
        let mut values = serde_json::Deserializer::from_slice(input.unread()).into_iter::<IgnoredAny>();
        // A number that reaches the end of the window, even as `-` or `1e`, may go on past it.
        let is_undecided = may_continue && input.unread().last().is_some_and(|last| b"-+.eE".contains(last));
        match values.next() {
            Some(Ok(_)) if values.byte_offset() < input.unread().len() || !may_continue => break values.byte_offset(),
            Some(Err(error)) if !error.is_eof() && !is_undecided => {
                return Err(malformed(input.line + error.line().saturating_sub(1), without_position(&error)));
            }
            _ if may_continue => {}
            _ => {
                input.take(input.unread().trim_ascii_end().len());
                return Err(malformed(input.line, CUT_SHORT.to_owned()));
            }
        }
        limits::OBJECT.check(input.unread().len() as u64)?;
        may_continue = input.extend()?;
    };
    limits::OBJECT.check(length as u64)?;
    // Several times faster than `String::from_utf8_lossy`.
    Ok(encoding_rs::UTF_8.decode_without_bom_handling(input.take(length)).0)
}

fn malformed(line: usize, problem: String) -> ReadError {
    ReadError::Malformed { format: "JSON", line, problem }
}
