//! Building blocks of text for a person: wrapping, labels, tables, bars and colour.

use anstyle::{AnsiColor, Style};
use comfy_table::{ColumnConstraint, ContentArrangement, Table, presets};
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

/// Labels such as `retry:` are right-aligned to this column.
const LABEL_WIDTH: usize = 6;
const LONGEST_BAR: usize = 20;

/// Where the text goes.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub width: usize,
    pub color: bool,
    /// Leave nothing out to save room.
    pub all_findings: bool,
}

/// Colour only repeats what the words already say.
#[derive(Clone, Copy)]
pub enum Tone {
    Bad,
    Warning,
    Good,
    Frame,
    Strong,
}

/// Text under construction. Whatever it is given must already be redacted.
pub struct Page {
    pub screen: Screen,
    text: String,
}

impl Page {
    pub fn new(screen: Screen) -> Self {
        Self { screen, text: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn paint(&self, tone: Tone, text: &str) -> String {
        let style = match tone {
            Tone::Bad => AnsiColor::Red.on_default().bold(),
            Tone::Warning => AnsiColor::Yellow.on_default().bold(),
            Tone::Good => AnsiColor::Green.on_default().bold(),
            Tone::Frame => AnsiColor::Cyan.on_default(),
            Tone::Strong => Style::new().bold(),
        };
        if self.screen.color { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    /// One line as it is, however long.
    pub fn line(&mut self, line: &str) {
        self.text += line.trim_end();
        self.text.push('\n');
    }

    /// Separates two blocks by one empty line.
    pub fn space(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Wraps `text` after the prefix `first`, and its later lines after `rest`.
    pub fn wrapped(&mut self, first: &str, rest: &str, text: &str) {
        // Names hold hyphens, and must stay whole to be copied.
        let options = Options::new(self.screen.width).word_splitter(WordSplitter::NoHyphenation);
        for line in textwrap::wrap(text, options.initial_indent(first).subsequent_indent(rest)) {
            self.line(&line);
        }
    }

    /// `error[image.auth]: the answer`.
    pub fn headline(&mut self, tone: Tone, label: &str, text: &str) {
        self.wrapped(&format!("{}: ", self.paint(tone, label)), "    ", text);
    }

    /// `  --> what it is about`.
    pub fn location(&mut self, text: &str) {
        self.wrapped(&format!("  {} ", self.paint(Tone::Frame, "-->")), "      ", text);
    }

    /// `  next: text`, or just the aligned text if `label` is empty.
    pub fn labelled(&mut self, label: &str, text: &str) {
        let indent = " ".repeat(LABEL_WIDTH.max(label.len()) + 2);
        let first = match label {
            "" => indent.clone(),
            _ => format!("{} ", self.paint(Tone::Strong, &format!("{label:>LABEL_WIDTH$}:"))),
        };
        self.wrapped(&first, &indent, text);
    }

    /// The same for text that must stay whole, such as the path of a field.
    pub fn labelled_whole(&mut self, label: &str, text: &str) {
        self.line(&format!("{} {text}", self.paint(Tone::Strong, &format!("{label:>LABEL_WIDTH$}:"))));
    }

    /// A command stays whole and alone on its line, so that it can be copied.
    pub fn command(&mut self, indent: usize, command: &str) {
        self.line(&format!("{:indent$}{}", "", self.paint(Tone::Frame, command)));
    }

    /// An indented table without rules, whose cells wrap to fit the screen.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = Table::new();
        let width = u16::try_from(self.screen.width).unwrap_or(u16::MAX);
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width)
            .add_rows(rows);
        table.column_iter_mut().for_each(|column| _ = column.set_padding((2, 0)));
        // A long name may be cut in two, but not a cause's id or a figure.
        for position in 1..table.column_count() {
            let has_words = table.column_cells_iter(position).flatten().any(|cell| cell.content().contains(' '));
            if let Some(column) = table.column_mut(position).filter(|_| !has_words) {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        table.lines().for_each(|line| self.line(&line));
    }
}

/// A bar for `count`, on a scale that fits `largest`. Only zero draws nothing.
pub fn bar(count: usize, largest: usize) -> String {
    let length = if largest <= LONGEST_BAR { count } else { count.saturating_mul(LONGEST_BAR).div_ceil(largest) };
    "#".repeat(length.min(LONGEST_BAR))
}

/// Cuts the middle out of text wider than `width`. Error messages keep their point at the end.
pub fn shorten(text: &str, width: usize) -> String {
    const CUT: &str = " [...] ";
    let characters: Vec<char> = text.chars().collect();
    if display_width(text) <= width || characters.len() <= width {
        return text.to_owned();
    }
    let room = width.saturating_sub(CUT.len());
    let head: String = characters[..room / 3].iter().collect();
    let tail: String = characters[characters.len() - (room - room / 3)..].iter().collect();
    format!("{}{CUT}{}", head.trim_end(), tail.trim_start())
}
