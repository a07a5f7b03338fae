//! What a command at a prompt asked about.

use super::{ANY_KIND, About};
use crate::k8s::Kind;
use crate::kubectl::can_be_name;
use crate::source::files::arguments::Arguments;
use crate::source::spelling::kind_named;
use crate::text::pattern;

#[derive(Clone, Default)]
pub struct Command {
    pub about: About,
    pub prints_log: bool,
}

impl Command {
    /// `None` for a line that runs nothing. A sentence may quote a command, so prose can be one too.
    pub fn in_line(line: &str) -> Option<Self> {
        let run = pattern!(concat!(
            r"(?:^|[ $#%>`❯➜])(?:kubectl(?:\.exe)?|oc|k) ((?:-[^ ]+ (?:[^ -][^ ]* )?)*",
            r"(?:get|describe|logs?|events|apply|create|run|delete|exec)(?: [^|&;>`]*|$))"
        ));
        let arguments = run.captures(line.trim())?.get(1)?.as_str();
        let Arguments { positional, namespace, container, .. } = Arguments::parse(arguments.split_whitespace());
        let (kind, name) = match positional.as_slice() {
            ["logs" | "log", target, ..] => match target.split_once('/') {
                // A workload's name is not its pod's.
                Some((kind, name)) => (Some(Kind::POD), Some(name).filter(|_| kind_named(kind) == Some(Kind::POD))),
                None => (Some(Kind::POD), Some(*target)),
            },
            ["get" | "describe", target, rest @ ..] if !target.contains(',') => {
                let (spelling, name) = target.split_once('/').map_or((*target, None), |it| (it.0, Some(it.1)));
                let kind = kind_named(spelling).unwrap_or(ANY_KIND);
                let is_listing = spelling == "all" || kind == Kind::EVENT;
                (Some(kind).filter(|_| !is_listing), name.or(rest.first().copied()).filter(|_| !is_listing))
            }
            _ => (None, None),
        };
        let name = name.unwrap_or_default().to_owned();
        let mut about = About { kind, name, namespace: namespace.to_owned(), container: container.to_owned() };
        // People write `<pod>` or `$POD` in place of a name.
        for word in [&mut about.name, &mut about.namespace, &mut about.container] {
            if !can_be_name(word) || word.contains(char::is_uppercase) {
                word.clear();
            }
        }
        Some(Self { about, prints_log: positional.first().is_some_and(|verb| verb.starts_with("log")) })
    }
}
