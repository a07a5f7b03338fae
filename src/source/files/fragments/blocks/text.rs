//! What is left of a block: Kubernetes' own messages, a program's log, and prose.

use super::Reader;
use crate::k8s::Kind;
use crate::redact;
use crate::source::files::fragments::leftover::Line;
use crate::source::files::fragments::tables::PodRow;
use crate::source::files::fragments::{About, Content, Log, Piece, messages, prose};
use crate::text::pattern;

/// Of a log, only so many last lines are searched for messages.
const SEARCHED_LINES: usize = 400;
/// How many lines a message may have been broken into.
const MESSAGE_LINES: usize = 8;

impl Reader {
    /// Says whether any of it was a program's output.
    pub(super) fn text(&mut self, lines: &[&Line]) -> bool {
        let is_blank =
            |position: Option<usize>| position.and_then(|it| lines.get(it)).is_none_or(|it| it.text.is_empty());
        let with_text = || lines.iter().enumerate().filter(|(_, it)| !it.text.is_empty() && !is_noise(&it.text));
        let indent = |line: &Line| line.text.len() - line.text.trim_start_matches(' ').len();
        let indents = with_text().filter(|(_, it)| !prose::is_prose(&it.text, true)).map(|(_, it)| indent(it));
        let (margin, found) = (indents.min().unwrap_or(0), self.read.pieces.len());
        let (mut printed, mut first, mut next) = (String::new(), None, 0);
        for (position, line) in with_text() {
            if position < next {
                continue;
            }
            if is_kubectl_error(&line.text) {
                self.read.kubectl_error.get_or_insert(line.number);
                continue;
            }
            // Its code is taken out of the sentence that would show that to be a secret.
            let safe = if line.text.contains('`') { redact::text(&line.text) } else { "".into() };
            let is_alone = is_blank(position.checked_sub(1)) && is_blank(Some(position + 1));
            let parts: Vec<&str> = match prose::is_prose(&line.text, is_alone) {
                true => prose::code_in(&safe).collect(),
                false => vec![&line.text],
            };
            let is_searched = lines.len() - position <= SEARCHED_LINES;
            match is_searched.then(|| self.message_at(&lines[position..], &parts)).flatten() {
                Some(taken) => next = position + taken,
                None => {
                    first = first.or((!parts.is_empty()).then_some(*line));
                    parts.iter().for_each(|part| printed.extend([at_margin(part, margin), "\n"]));
                }
            }
        }
        let (about, is_log) = (self.command.about.narrowed_to(Kind::POD), self.command.prints_log);
        // kubectl prints the object that was refused, or the Secret that was asked for.
        let is_refusal =
            |piece: &Piece| matches!(&piece.content, Content::Message(row) if row.event.reason == "FailedCreate");
        let is_data = self.command.about.kind == Some(Kind::SECRET) || self.read.pieces[found..].iter().any(is_refusal);
        let is_asked_for = is_log && !about.name.is_empty();
        let log = first.filter(|_| is_asked_for || !is_data).map(|first| (first, Log::new(printed)));
        match log.filter(|(_, log)| is_asked_for || log.failing_part().is_some()) {
            Some((first, log)) => {
                self.add(first, if is_log { about } else { About::any(Kind::POD) }, Content::Log(log))
            }
            None if self.read.pieces.len() > found || self.read.kubectl_error.is_some() && first.is_none() => {}
            None => {
                let garbled = with_text().map(|(_, line)| line).find(|line| is_garbled_failure(&line.text));
                self.read.garbled_failure = self.read.garbled_failure.or(garbled.map(|line| line.number));
                let mut numbers = with_text().map(|(_, line)| line.number);
                self.read.skipped.extend(numbers.next().map(|start| start..=numbers.next_back().unwrap_or(start)));
            }
        }
        first.is_some()
    }

    /// Takes the message that starts in the first line, and says how many lines it has. `parts` are those of that line
    /// that a program printed.
    fn message_at(&mut self, lines: &[&Line], parts: &[&str]) -> Option<usize> {
        let (line, later) = lines.split_first()?;
        if let Some((about, row)) = PodRow::of_waiting_container(&line.text) {
            self.add(line, about, Content::PodRow(row));
            return Some(1);
        }
        let Some((about, mut row)) = parts.iter().chain(&[line.text.as_str()]).find_map(|part| messages::read(part))
        else {
            let word = parts.iter().find_map(|part| PodRow::of_word(part))?;
            self.add(line, About::any(Kind::POD), Content::PodRow(word));
            return None;
        };
        let goes_on = |next: &&&Line| {
            let is_record = pattern!(r"^(?:time|level|ts)=|^\s+(?:at|File) ").is_match(&next.text);
            pattern!(r#"^(?:\s+[^ 0-9]|[a-z"(*])"#).is_match(&next.text)
                && !is_record
                && messages::read(&next.text).is_none()
        };
        let rest: Vec<&&Line> = later.iter().take_while(goes_on).take(MESSAGE_LINES).collect();
        rest.iter().for_each(|next| row.event.message.extend([" ", next.text.trim()]));
        self.message(line, about, row);
        Some(1 + rest.len())
    }
}

/// Markdown indents a whole block, and a runner the traceback that it quotes.
fn at_margin(line: &str, margin: usize) -> &str {
    match pattern!(r"^ +(?:[\w.]+(?:Error|Exception): |Traceback \(most)").is_match(line) {
        true => line.trim_start(),
        false => line.split_at_checked(margin).filter(|(start, _)| start.trim().is_empty()).map_or(line, |it| it.1),
    }
}

/// A pod's row or a refusal, behind a prefix or broken over lines, where too little showed how to undo that.
fn is_garbled_failure(line: &str) -> bool {
    let row = pattern!(r"[a-z0-9][a-z0-9.-]* +[0-9]+/[0-9]+ +[A-Z].*").find(line);
    row.and_then(|row| PodRow::read(row.as_str())).is_some_and(|(_, row)| !row.is_healthy())
        || pattern!(r"Error from server \((?:Forbidden|Invalid)\)").is_match(line)
}

/// A service account's missing right is a workload's failure, and a person's is not.
fn is_kubectl_error(line: &str) -> bool {
    let of_kubectl = pattern!(concat!(
        r"^(?:The connection to the server |Unable to connect to the server|error: (?:You must be logged in|the server doesn't have)|",
        r#"Error from server \((?:NotFound\): [\w.]+ "[^"]*" not found|Forbidden\): .*User "))"#
    ));
    of_kubectl.is_match(line) && !line.contains("system:serviceaccount:")
}

/// What kubectl itself prints beside its answer, and the marks with which people shorten it.
fn is_noise(line: &str) -> bool {
    let of_kubectl = pattern!(concat!(
        r"^(?:No resources found|Defaulted container |[IWE][0-9]{4} .* (?:memcache|request|warnings|gcp|azure|loader)\.go:)|",
        r"^[ \t.…\[\](){},-]*$"
    ));
    // The API server warns of a violation in the words in which it would refuse it.
    of_kubectl.is_match(line) || line.starts_with("Warning: ")
}
