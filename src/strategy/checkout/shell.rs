//! Reads a shell script well enough to see which commands it runs. Nothing is ever executed.

use std::collections::HashMap;
use std::iter::Peekable;
use std::str::Chars;
use std::sync::LazyLock;

use regex::{Captures, Regex};

pub type Variables = HashMap<String, String>;

/// The words of each simple command, without quotes and redirections. Variables are left as written.
pub fn commands(script: &str) -> Vec<Vec<String>> {
    let mut characters = script.chars().peekable();
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    while let Some(&next) = characters.peek() {
        if next == '#' {
            while characters.next_if(|&c| c != '\n').is_some() {}
        } else if characters.next_if(|&c| "\n;&|()".contains(c)).is_some() {
            commands.push(std::mem::take(&mut words));
        } else if characters.next_if(|&c| "<>".contains(c)).is_some() {
            while characters.next_if(|&c| "<>& \t".contains(c)).is_some() {}
            word(&mut characters);
        } else if characters.next_if(|c| c.is_whitespace()).is_none() {
            let word = word(&mut characters);
            let is_descriptor = matches!(word.as_str(), "1" | "2") && characters.peek() == Some(&'>');
            words.extend((!word.is_empty() && !is_descriptor).then_some(word));
        }
    }
    commands.push(words);
    commands.retain(|words| !words.is_empty());
    commands
}

fn word(characters: &mut Peekable<Chars>) -> String {
    let (mut word, mut quote) = (String::new(), None);
    let ends_word = |c: char| c.is_whitespace() || ";&|()<>".contains(c);
    while let Some(c) = characters.next_if(|&c| quote.is_some() || !ends_word(c)) {
        match (quote, c) {
            (None, '\'' | '"') => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            (None | Some('"'), '\\') => word.extend(characters.next().filter(|&escaped| escaped != '\n')),
            (None, '$') if characters.peek() == Some(&'(') => {
                word.push('$');
                word.extend(characters.by_ref().take_while(|&c| c != ')').chain([')']));
            }
            _ => word.push(c),
        }
    }
    word
}

/// Fills in `$A`, `${A}`, `${A:-default}` and Kubernetes' `$(A)`. An unknown variable stays as it is.
pub fn expand(word: &str, variables: &Variables) -> String {
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\$(?:([[:word:]]+)|\(([[:word:]]+)\)|\{([[:word:]]+)(?::?-([^}]*))?\})").expect("a valid pattern")
    });
    let value = |found: &Captures| {
        let name = (1..=3).find_map(|group| found.get(group)).map_or("", |name| name.as_str());
        let default = found.get(4).map(|default| default.as_str());
        variables.get(name).map(String::as_str).or(default).unwrap_or(&found[0]).to_owned()
    };
    VARIABLE.replace_all(word, value).into_owned()
}

/// Whether an expanded word is free of values that only the running container knows.
pub fn is_known(word: &str) -> bool {
    !word.contains(['$', '`'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_commands_and_drops_redirections() {
        let script =
            "# git clone x\ngit clone \\\n \"a b\" 'c;d' 2>&1 >/dev/null || { echo \"it's $(date)\"; }; cd $(X)";
        let expected: [&[&str]; 4] =
            [&["git", "clone", "a b", "c;d"], &["{", "echo", "it's $(date)"], &["}"], &["cd", "$(X)"]];
        assert_eq!(commands(script), expected);
    }

    #[test]
    fn expands_only_what_is_known() {
        let variables = Variables::from([("A".to_owned(), "1".to_owned())]);
        assert_eq!(expand("$A ${A} $(A) ${A:-2} ${B:-2} $B", &variables), "1 1 1 1 2 $B");
    }

    proptest::proptest! {
        #[test]
        fn any_text_can_be_read(script in r#"[a2$(){}'"\\<>&|;# \n\r\u{a0}é]{0,40}"#) {
            proptest::prop_assert!(commands(&script).iter().flatten().all(|word| !word.is_empty()));
        }
    }
}
