//! A container that runs git itself: as its command, as the image's entry point, or from a shell script.

use super::Fetch;
use super::shell::{self, Variables};
use crate::strategy::path;

/// Options of `git clone`, `fetch` and `checkout` whose value is the next word.
const TAKES_VALUE: &[&str] = &[
    "-b",
    "-B",
    "-c",
    "-j",
    "-o",
    "-u",
    "--branch",
    "--config",
    "--depth",
    "--filter",
    "--jobs",
    "--origin",
    "--reference",
    "--revision",
    "--separate-git-dir",
    "--shallow-exclude",
    "--shallow-since",
    "--template",
    "--upload-pack",
];
const KEYWORDS: &[&str] = &["!", "{", "}", "do", "elif", "else", "exec", "export", "if", "then", "until", "while"];
/// Commands that only serve the clone, so that nothing is lost with them.
const HOUSEKEEPING: &[&str] = &[
    ":",
    "[",
    "[[",
    "break",
    "chmod",
    "chown",
    "done",
    "echo",
    "exit",
    "false",
    "fi",
    "for",
    "id",
    "ls",
    "mkdir",
    "printf",
    "pwd",
    "rm",
    "set",
    "sleep",
    "ssh-keyscan",
    "test",
    "true",
    "umask",
];

pub fn read(argv: &[String], working_dir: Option<&str>, variables: Variables) -> Option<Fetch> {
    let commands = match argv {
        [first, ..] if first == "clone" => vec![[&["git".to_owned()], argv].concat()],
        _ => script(argv).map_or_else(|| vec![argv.to_vec()], shell::commands),
    };
    let folder = working_dir.map(str::to_owned);
    let mut reader = Reader { variables, folder, fetched: None, fetch: Fetch::default(), is_done: false };
    commands.iter().for_each(|words| reader.command(words));
    (!reader.fetch.url.is_empty()).then_some(reader.fetch)
}

/// The script of `sh -c SCRIPT`, `bash -euxc SCRIPT` and the like.
fn script(argv: &[String]) -> Option<&str> {
    let is_c = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let is_shell = |word: &String| matches!(path::file_name(word), "sh" | "bash" | "ash" | "dash" | "zsh");
    let mut words = argv.iter().skip_while(|word| !is_shell(word)).skip_while(|word| !is_c(word));
    words.find(|word| !word.starts_with('-')).map(String::as_str)
}

struct Reader {
    variables: Variables,
    /// The working directory, if it is known.
    folder: Option<String>,
    /// What `FETCH_HEAD` stands for.
    fetched: Option<String>,
    fetch: Fetch,
    /// The script has moved on to another repository.
    is_done: bool,
}

impl Reader {
    fn command(&mut self, words: &[String]) {
        let words: Vec<String> = words.iter().map(|word| shell::expand(word, &self.variables)).collect();
        let words: Vec<&str> =
            words.iter().map(String::as_str).skip_while(|word| KEYWORDS.contains(word) || self.assign(word)).collect();
        let git = words.iter().position(|word| path::file_name(word) == "git");
        match (words.as_slice(), git) {
            ([], _) => {}
            (["cd", folder, ..], _) => self.folder = path::resolve(self.folder.as_deref(), folder),
            ([program, ..], _) if HOUSEKEEPING.contains(program) => {}
            (_, Some(git)) if !self.is_done => self.git(&words[git + 1..], self.folder.clone()),
            ([program, ..], _) => self.fetch.also_runs.push(path::file_name(program).to_owned()),
        }
    }

    fn assign(&mut self, word: &str) -> bool {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let assignment = word.split_once('=').filter(|(name, _)| is_name(name));
        self.variables.extend(assignment.map(|(name, value)| (name.to_owned(), value.to_owned())));
        assignment.is_some()
    }

    fn git(&mut self, words: &[&str], folder: Option<String>) {
        match words {
            ["-C", other, rest @ ..] => self.git(rest, path::resolve(folder.as_deref(), other)),
            ["-c", _, rest @ ..] => self.git(rest, folder),
            [option, rest @ ..] if option.starts_with('-') => self.git(rest, folder),
            ["clone", rest @ ..] => self.clone(rest, folder.as_deref()),
            ["remote", "add", .., url] if self.fetch.url.is_empty() => {
                (self.fetch.url, self.fetch.path) = ((*url).to_owned(), folder);
            }
            ["fetch", rest @ ..] => self.fetched = operands(rest).get(1).map(|&name| name.to_owned()),
            ["checkout" | "switch" | "reset", rest @ ..] => self.check_out(rest),
            ["submodule", ..] => self.fetch.submodules = true,
            ["lfs", ..] => self.fetch.also_runs.push("git lfs".to_owned()),
            _ => {}
        }
    }

    fn clone(&mut self, words: &[&str], folder: Option<&str>) {
        let operands = operands(words);
        let Some(&url) = operands.first() else { return };
        if self.fetch.url.is_empty() {
            self.fetch.url = url.to_owned();
            self.fetch.git_ref = super::option(words, &["-b", "--branch", "--revision"]).map(str::to_owned);
            self.fetch.path = path::resolve(folder, operands.get(1).copied().unwrap_or_else(|| default_folder(url)));
            self.fetch.submodules = words.iter().any(|word| word.starts_with("--recurs"));
        } else if self.fetch.url != url {
            self.is_done = true;
            self.fetch.also_runs.push("a second git clone".to_owned());
        }
    }

    fn check_out(&mut self, words: &[&str]) {
        let before_paths = words.split(|&word| word == "--").next().unwrap_or_default();
        let Some(&name) = operands(before_paths).first() else { return };
        match name {
            "HEAD" | "." => {}
            "FETCH_HEAD" => self.fetch.git_ref = self.fetched.take(),
            _ => self.fetch.git_ref = Some(name.strip_prefix("origin/").unwrap_or(name).to_owned()),
        }
    }
}

fn operands<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let previous = std::iter::once(&"").chain(words);
    let operands =
        words.iter().zip(previous).filter(|(word, before)| !word.starts_with('-') && !TAKES_VALUE.contains(before));
    operands.map(|(&word, _)| word).collect()
}

/// The folder that `git clone URL` makes.
fn default_folder(url: &str) -> &str {
    let name = path::file_name(url).rsplit(':').next().unwrap_or_default();
    name.strip_suffix(".git").unwrap_or(name)
}
