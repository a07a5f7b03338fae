//! The manual's examples are real output, and its links lead somewhere. `docs/testing.md` says how to write an example.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::nbv::nbv;
use crate::support::repository;

/// A fenced block of the manual.
pub struct Block {
    /// `PAGE:LINE`.
    pub place: String,
    pub language: String,
    /// The test that `<!-- held by TEST -->` names on the line above.
    pub held_by: Option<String>,
    pub text: String,
}

impl Block {
    /// The words after `$ nbv` in a `console` block, and the output below them.
    #[track_caller]
    pub fn example(&self) -> (&str, &str) {
        let example = self.text.strip_prefix("$ nbv ").and_then(|rest| rest.split_once('\n'));
        example.unwrap_or_else(|| panic!("{}: a console block starts with `$ nbv`", self.place))
    }
}

/// The blocks of every page, in the order in which they are read.
pub fn blocks() -> Vec<Block> {
    let mut blocks = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let mut events = Parser::new(&text).into_offset_iter();
        while let Some((event, range)) = events.next() {
            let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else { continue };
            let above = &text[..range.start];
            let mut block = Block {
                place: format!("{}:{}", page.display(), above.lines().count() + 1),
                language: language.to_string(),
                held_by: above.lines().next_back().and_then(holder),
                text: String::new(),
            };
            while let Some((Event::Text(piece), _)) = events.next() {
                block.text.push_str(&piece);
            }
            blocks.push(block);
        }
    }
    blocks
}

/// The blocks below `<!-- held by TEST -->`, in order.
pub fn held_by(test: &str) -> Vec<Block> {
    let held: Vec<Block> = blocks().into_iter().filter(|block| block.held_by.as_deref() == Some(test)).collect();
    assert!(!held.is_empty(), "no block is held by {test}");
    held
}

/// Whether the lines or words are the same, where `[...]` stands for any number of them.
pub fn agrees(shown: &[&str], printed: &[&str]) -> bool {
    match shown.split_first() {
        None => printed.is_empty(),
        Some((&"[...]", rest)) => (0..=printed.len()).any(|skipped| agrees(rest, &printed[skipped..])),
        Some((first, rest)) => printed.first() == Some(first) && agrees(rest, &printed[1..]),
    }
}

fn holder(line: &str) -> Option<String> {
    Some(line.strip_prefix("<!-- held by ")?.strip_suffix(" -->")?.to_owned())
}

fn pages() -> Vec<PathBuf> {
    let mut pages = vec![repository("README.md")];
    pages.extend(files_below(&repository("docs"), "md"));
    pages
}

fn files_below(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_below(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

/// The anchor that GitHub gives to each heading of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(piece) | Event::Code(piece) => heading.push_str(&piece),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_example_is_real_output() {
    let mut examples = blocks();
    examples.retain(|block| block.language == "console" && block.held_by.is_none());
    assert!(!examples.is_empty());
    let mut stale = Vec::new();
    for block in examples {
        let (words, shown) = block.example();
        let outcome = nbv(words).run();
        let printed = format!("{}{}", outcome.stdout, outcome.stderr);
        if !agrees(&shown.lines().collect::<Vec<_>>(), &printed.lines().collect::<Vec<_>>()) {
            stale.push(format!("{}\n$ nbv {words}\n{printed}", block.place));
        }
    }
    assert!(stale.is_empty(), "these examples print something else:\n\n{}", stale.join("\n"));
}

#[test]
fn only_marked_lines_may_be_left_out() {
    assert!(agrees(&["a", "[...]", "d"], &["a", "b", "c", "d"]) && agrees(&["[...]", "a"], &["a"]));
    assert!(!agrees(&["a"], &["a", "b"]) && !agrees(&["b"], &["a", "b"]) && !agrees(&["[...]", "a"], &["a", "b"]));
}

#[test]
fn every_test_that_holds_a_block_exists() {
    let sources = files_below(&repository("tests/integration"), "rs");
    let code: String = sources.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    for block in blocks() {
        if let Some(test) = block.held_by {
            assert!(code.contains(&format!("\nfn {test}()")), "{}: there is no test {test}", block.place);
        }
    }
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            let link: &str = &dest_url;
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let resolves = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            if !resolves && !link.contains("://") {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}
