//! The words after `kubectl` in a pasted command.

/// Flags whose next word is no verb or name.
const TAKING_VALUES: [&str; 9] = [
    "-o",
    "--output",
    "-l",
    "--selector",
    "--context",
    "--kubeconfig",
    "--limit-bytes",
    "--sort-by",
    "--field-selector",
];

#[derive(Default)]
pub struct Arguments<'a> {
    pub positional: Vec<&'a str>,
    pub namespace: &'a str,
    pub container: &'a str,
    pub previous: bool,
    pub tail: Option<usize>,
    /// It asks for a log from some time on.
    pub has_since: bool,
}

impl<'a> Arguments<'a> {
    pub fn parse(mut words: impl Iterator<Item = &'a str>) -> Self {
        let mut parsed = Self::default();
        while let Some(word) = words.next() {
            let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut take = || value.or_else(|| words.next()).unwrap_or_default();
            match flag {
                "-n" | "--namespace" => parsed.namespace = take(),
                "-c" | "--container" => parsed.container = take(),
                "-p" | "--previous" => parsed.previous = value != Some("false"),
                "--tail" => parsed.tail = take().parse().ok(),
                "--since" | "--since-time" => parsed.has_since = !take().is_empty(),
                _ if TAKING_VALUES.contains(&flag) => _ = take(),
                _ if flag.starts_with("-n") => parsed.namespace = &flag[2..],
                _ if flag.starts_with('-') => {}
                _ => parsed.positional.push(word),
            }
        }
        parsed
    }
}
