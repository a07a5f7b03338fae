//! Short ways to name many tasks or nodes.

use std::fmt;

use crate::k8s::Meta;
use crate::text::some_of;

/// Some tasks, as the subject of a sentence.
pub struct TaskNames {
    text: String,
    is_plural: bool,
}

impl TaskNames {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<&str> = names.into_iter().collect();
        Self { is_plural: names.len() > 1, text: fold(names) }
    }

    /// The names, and the form of a verb that agrees with them.
    pub fn does(&self, singular: &str, plural: &str) -> String {
        format!("{self} {}", if self.is_plural { plural } else { singular })
    }

    pub fn needs(&self) -> String {
        self.does("needs", "each need")
    }
}

impl fmt::Display for TaskNames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Sorts `worker-2` before `worker-10`.
pub fn natural_order(name: &str) -> (&str, Option<u32>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    match name[stem.len()..].parse::<u32>() {
        Ok(number) if number.to_string() == name[stem.len()..] => (stem, Some(number)),
        _ => (name, None),
    }
}

/// `master-0, worker-[0-998]`: runs of numbered names are folded, and a long list is cut.
pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHORTEST_RUN: usize = 3;
    const MOST_PARTS: usize = 3;
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_by_cached_key(|name| natural_order(name));
    let follows = |one: &&str, next: &&str| match (natural_order(one), natural_order(next)) {
        ((stem, Some(number)), (next_stem, Some(next))) => stem == next_stem && number.checked_add(1) == Some(next),
        _ => false,
    };
    let mut parts: Vec<(String, usize)> = Vec::new();
    for run in names.chunk_by(follows) {
        match (run.first().map(|name| natural_order(name)), run.last().map(|name| natural_order(name))) {
            (Some((stem, Some(first))), Some((_, Some(last)))) if run.len() >= SHORTEST_RUN => {
                parts.push((format!("{stem}[{first}-{last}]"), run.len()));
            }
            _ => parts.extend(run.iter().map(|name| (name.to_string(), 1))),
        }
    }
    let shown = some_of(parts.iter().take(MOST_PARTS).map(|(text, _)| text), MOST_PARTS);
    match parts.iter().skip(MOST_PARTS).map(|(_, names)| names).sum() {
        0_usize => shown,
        others => format!("{shown} and {others} more"),
    }
}

/// An object's name, with its namespace unless that is `home`.
pub fn seen_from(home: &str, meta: &Meta) -> String {
    if meta.namespace == home { meta.name.clone() } else { format!("{}/{}", meta.namespace, meta.name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_runs_and_counts_what_it_cuts() {
        assert_eq!(fold(["w-10", "w-9", "m-0", "w-8"]), "m-0, w-[8-10]");
        assert_eq!(fold(["w-1", "w-2"]), "w-1, w-2");
        assert_eq!(fold(["a", "b", "c", "d-1", "d-2", "d-3", "e"]), "a, b, c and 4 more");
        assert_eq!(fold(["n-01", "n-02", "n-03"]), "n-01, n-02, n-03");
    }
}
