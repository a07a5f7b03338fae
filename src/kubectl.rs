//! Commands that a report suggests, safe to paste into a shell.

use std::borrow::Cow;

use crate::snapshot::ClusterData;

/// Writes commands that reach the cluster and namespace that the snapshot came from.
#[derive(Clone, Copy)]
pub struct Kubectl<'a> {
    context: Option<&'a str>,
    connection_flags: &'a [String],
    namespace: &'a str,
}

impl<'a> Kubectl<'a> {
    /// An empty `namespace` suits commands on cluster-wide objects.
    pub fn new(data: &'a ClusterData, namespace: &'a str) -> Self {
        Self { context: data.context.as_deref(), connection_flags: &data.connection_flags, namespace }
    }

    /// `kubectl VERB -n NAMESPACE ARGUMENTS`. `verb` is nbv's own text; `arguments` are quoted.
    pub fn command(self, verb: &str, arguments: &[&str]) -> String {
        self.line("kubectl", verb, arguments)
    }

    /// The same for one of nbv's own commands.
    pub fn nbv(self, verb: &str, arguments: &[&str]) -> String {
        self.line("nbv", verb, arguments)
    }

    /// The same for what only OpenShift's client can do.
    pub fn oc(self, verb: &str, arguments: &[&str]) -> String {
        self.line("oc", verb, arguments)
    }

    /// The same for Argo Workflows' client.
    pub fn argo(self, verb: &str, arguments: &[&str]) -> String {
        self.line("argo", verb, arguments)
    }

    fn line(self, program: &str, verb: &str, arguments: &[&str]) -> String {
        let context = self.context.map(|context| ["--context", context]);
        let namespace = (!self.namespace.is_empty()).then_some(["-n", self.namespace]);
        let connection = context.into_iter().flatten().chain(self.connection_flags.iter().map(String::as_str));
        let words = connection.chain(namespace.into_iter().flatten()).chain(arguments.iter().copied());
        words.fold(format!("{program} {verb}"), |line, word| line + " " + &quote(word))
    }
}

/// Whether an object can be called that. Quoting does not keep kubectl from taking other text for a flag.
pub fn can_be_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric())
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

/// One shell word, on one line.
pub fn quote(word: &str) -> Cow<'_, str> {
    // shlex would also quote `=`, `,` and `%`, and so every selector and `NAME=VALUE`.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@+%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    let line = word.replace(char::is_control, " ");
    shlex::try_quote(&line).expect("NUL is a control character").into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_argument_as_one_word() {
        let data = ClusterData { context: Some("my lab".into()), ..ClusterData::default() };
        let line = Kubectl::new(&data, "ml").command("logs", &["a'; rm -rf ~ #", "$(id)", "--previous"]);
        let words = shlex::split(&line).unwrap();
        assert_eq!(
            words,
            ["kubectl", "logs", "--context", "my lab", "-n", "ml", "a'; rm -rf ~ #", "$(id)", "--previous"]
        );
    }

    #[test]
    fn quotes_only_what_needs_it_and_keeps_to_one_line() {
        for (word, quoted) in [
            ("app=web,tier=1", "app=web,tier=1"),
            (r#"{"spec":{"suspend":false}}"#, r#"'{"spec":{"suspend":false}}'"#),
            ("it's", r#""it's""#),
            ("a\nb\0c", "'a b c'"),
            ("", "''"),
        ] {
            assert_eq!(quote(word), quoted);
        }
    }
}
