//! Reads a command line word by word, where clap cannot: before the subcommand, and while it is being typed.

use std::ffi::OsString;

use clap::{Arg, Command};

/// One word that is a flag, or a run of short flags such as `-An`.
pub struct Flag<'a> {
    /// The last of a run.
    pub arg: &'a Arg,
    /// Those before it, which take no value.
    pub switches: Vec<&'a Arg>,
    /// A value in the same word.
    pub value: Option<&'a str>,
}

impl<'a> Flag<'a> {
    /// `None` unless the command or one under it has the flag.
    pub fn read(command: &'a Command, word: &'a str) -> Option<Self> {
        let flags = flags_under(command);
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
            let is_named =
                |arg: &&Arg| arg.get_long() == Some(name) || arg.get_all_aliases().is_some_and(|it| it.contains(&name));
            return Some(Self { arg: flags.into_iter().find(is_named)?, switches: Vec::new(), value });
        }
        let (mut letters, mut switches) = (word.strip_prefix('-')?.chars(), Vec::new());
        loop {
            let letter = letters.next()?;
            let (arg, rest) = (*flags.iter().find(|arg| arg.get_short() == Some(letter))?, letters.as_str());
            if rest.is_empty() || arg.get_action().takes_values() {
                let value = (!rest.is_empty()).then(|| rest.strip_prefix('=').unwrap_or(rest));
                return Some(Self { arg, switches, value });
            }
            switches.push(arg);
        }
    }

    pub fn takes_next_word(&self) -> bool {
        self.value.is_none() && self.arg.get_action().takes_values() && !self.arg.is_require_equals_set()
    }
}

pub fn flags_under(command: &Command) -> Vec<&Arg> {
    let own = command.get_arguments().filter(|arg| !arg.is_positional());
    own.chain(command.get_subcommands().flat_map(flags_under)).collect()
}

/// Moves the flags that come before a subcommand behind it. clap's global flags would be those of every subcommand.
pub fn subcommand_first(root: &Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let mut rest = arguments.into_iter().peekable();
    let (mut line, mut flags, mut command) = (Vec::from_iter(rest.next()), Vec::new(), root);
    while command.has_subcommands() {
        let word = rest.peek().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
        if let Some(subcommand) = command.find_subcommand(&word) {
            command = subcommand;
            line.extend(rest.next());
        } else if let Some(flag) = Flag::read(root, &word) {
            flags.extend(rest.by_ref().take(1 + usize::from(flag.takes_next_word())));
        } else {
            // This ends in help or an error, which should be about this word and not about a sound flag.
            flags.clear();
            break;
        }
    }
    line.into_iter().chain(flags).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    fn moved(line: &str) -> String {
        let words = subcommand_first(&Cli::command(), line.split(' ').map(OsString::from).collect());
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn flags_move_behind_the_subcommand() {
        for (typed, expected) in [
            ("nbv -n check diagnose pod x", "nbv diagnose -n check pod x"),
            ("nbv --context=a podgroup -Al b explain c", "nbv podgroup explain --context=a -Al b c"),
            ("nbv -nml --insecure-skip-tls-verify retry", "nbv retry -nml --insecure-skip-tls-verify"),
            ("nbv -n ml diagnos", "nbv diagnos"),
            ("nbv -n ml --tokn secret diagnose", "nbv --tokn secret diagnose"),
            ("nbv -V diagnose", "nbv -V diagnose"),
        ] {
            assert_eq!(moved(typed), expected);
        }
    }

    /// This also holds that no flag takes a value in one subcommand and none in another.
    #[test]
    fn every_flag_of_every_subcommand_moves() {
        let root = Cli::command();
        for command in root.get_subcommands().filter(|command| !command.has_subcommands()) {
            for arg in flags_under(command) {
                let value =
                    if (Flag { arg, switches: Vec::new(), value: None }).takes_next_word() { " retry" } else { "" };
                let names = [arg.get_long().map(|it| format!("--{it}")), arg.get_short().map(|it| format!("-{it}"))];
                for flag in names.into_iter().flatten() {
                    assert_eq!(moved(&format!("nbv {flag}{value} {command}")), format!("nbv {command} {flag}{value}"));
                }
            }
        }
    }
}
