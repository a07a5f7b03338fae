//! `KIND NAME...` and `KIND/NAME...`, as kubectl takes them.

use crate::failure::{Failure, closest};
use crate::k8s::Kind;
use crate::snapshot::Target;

pub fn parse_targets(words: &[String]) -> Result<Vec<Target>, Failure> {
    let Some((first, names)) = words.split_first() else { return Ok(Vec::new()) };
    let mixed_forms =
        || Failure::usage("every target needs both a kind and a name", "write `pod a b` or `pod/a job/b`");
    if first.contains('/') {
        let parse = |word: &String| {
            let (kind, name) = word.split_once('/').filter(|(_, name)| !name.is_empty()).ok_or_else(mixed_forms)?;
            Ok(Target { kind: parse_kind(kind)?, name: Some(name.to_owned()) })
        };
        return words.iter().map(parse).collect();
    }
    if names.iter().any(|name| name.is_empty() || name.contains('/')) {
        return Err(mixed_forms());
    }
    let mut targets = Vec::new();
    for spelling in first.split(',') {
        let kind = parse_kind(spelling)?;
        targets.extend(names.iter().map(|name| Target { kind, name: Some(name.clone()) }));
        targets.extend(names.is_empty().then_some(Target { kind, name: None }));
    }
    Ok(targets)
}

fn parse_kind(spelling: &str) -> Result<Kind, Failure> {
    Kind::from_spelling(spelling).ok_or_else(|| {
        let nouns = Kind::WORKLOADS.map(|kind| kind.noun);
        let is_file = [".json", ".yaml", ".yml", ".txt"].iter().any(|ending| spelling.ends_with(ending));
        let next_step = match closest(spelling, nouns) {
            _ if is_file => format!("to read a file, pass -f {spelling}"),
            Some(close) => format!("did you mean {close}?"),
            None => format!("for a pod of that name, write pod/{spelling}; the kinds are {}", nouns.join(", ")),
        };
        Failure::usage(format!("`{spelling}` is not a kind that nbv diagnoses"), next_step)
    })
}
