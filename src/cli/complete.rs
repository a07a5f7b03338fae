//! `nbv __complete BEFORE AFTER`, which the scripts in `shells/` call with the text on each side of the cursor.
//!
//! It prints one candidate a line, with any description after a tab, or `:files` to leave the word to the shell.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory, Parser, ValueHint};
use futures::future::join_all;
use serde_json::Value;

use super::flags::{BackoffFlags, ConnectionFlags};
use super::words::{Flag, flags_under};
use super::{Cli, output};
use crate::backoff::Backoff;
use crate::cluster::{Cluster, Entry, Request};
use crate::failure::Failure;
use crate::gang::schedulers;
use crate::k8s::Kind;
use crate::kubectl::can_be_name;
use crate::rules::Cause;
use crate::source::naming;
use crate::source::spelling::kind_named;
use crate::text::pattern;

/// The shell is frozen meanwhile.
const PATIENCE: Duration = Duration::from_secs(2);

/// Each with its description.
type Candidates = BTreeMap<String, String>;

pub async fn run(before: &str, after: &str) -> Result<(), Failure> {
    let text = tokio::time::timeout(PATIENCE, answer(before, after)).await;
    output::print(&text.ok().flatten().unwrap_or_default())
}

async fn answer(before: &str, after: &str) -> Option<String> {
    // The mark makes a word of nothing, and the word at the cursor may be in open quotes.
    let mut words = ["_", "_'", "_\""].iter().find_map(|mark| shlex::split(&format!("{before}{mark}")))?;
    let mut word = words.pop()?;
    word.pop();
    let later = shlex::split(&format!("_{after}")).unwrap_or_default();
    let root = Cli::command();
    let mut line = Line { command: &root, flags: Vec::new(), positionals: Vec::new() };
    let awaiting = line.read(words.get(1..)?);
    let (command, positionals) = (line.command, line.positionals.clone());
    line.read(later.get(1..).unwrap_or_default());

    let attached = Flag::read(command, &word).and_then(|flag| Some((flag.arg, flag.value?)));
    let (typed, candidates) = match awaiting.map(|arg| (arg, word.as_str())).or(attached) {
        Some((arg, _))
            if matches!(arg.get_value_hint(), ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath) =>
        {
            return Some(":files\n".to_owned());
        }
        Some((arg, _)) if arg.get_long() == Some("log") => return Some(":files\n".to_owned()),
        Some((arg, typed)) => (typed, line.values(arg).await?),
        None if word.starts_with('-') => (word.as_str(), flags_of(command)),
        None if command.has_subcommands() => {
            let described = |it: &Command| (it.get_name().to_owned(), summary(it.get_about()));
            (word.as_str(), command.get_subcommands().map(described).collect())
        }
        None => {
            let arg = command.get_positionals().next()?;
            let is_target = arg.get_value_names().is_some_and(|names| names == ["TARGET"]);
            let candidates = match command.get_name() {
                _ if is_target => plain(line.targets(&positionals, &word).await?),
                "explain" => plain(line.gangs().await?),
                "causes" => plain(Cause::all().map(|cause| cause.id.to_owned())),
                _ => line.values(arg).await?,
            };
            (word.as_str(), candidates)
        }
    };
    let head = &word[..word.len() - typed.len()];
    let fitting = candidates.iter().filter(|(it, _)| it.starts_with(typed) && !it.contains(char::is_control));
    Some(fitting.map(|(it, about)| format!("{}\n", format!("{head}{it}\t{about}").trim_end_matches('\t'))).collect())
}

/// The shell has not expanded the line. `None` if only the shell could, as with a variable that is not exported.
fn expanded(value: &str) -> Option<String> {
    if let Some(path) = value.strip_prefix("~/") {
        return Some(std::env::home_dir()?.join(path).display().to_string());
    }
    match pattern!(r"^\$(?:(\w+)|\{(\w+)\})(.*)$").captures(value).map(|it| it.extract()) {
        Some((_, [name, rest])) => Some(std::env::var(name).ok()? + rest),
        None => (!value.starts_with(['$', '`'])).then(|| value.to_owned()),
    }
}

fn plain(values: impl IntoIterator<Item = String>) -> Candidates {
    values.into_iter().map(|value| (value, String::new())).collect()
}

fn summary(help: Option<&StyledStr>) -> String {
    help.map(ToString::to_string).unwrap_or_default().lines().next().unwrap_or_default().to_owned()
}

fn flags_of(command: &Command) -> Candidates {
    let shown = flags_under(command).into_iter().filter(|arg| !arg.is_hide_set());
    let flags = shown.filter_map(|arg| Some((format!("--{}", arg.get_long()?), summary(arg.get_help()))));
    flags.chain([("--help".to_owned(), "Print help".to_owned())]).collect()
}

/// The flags of a line that say where to look.
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
struct Place {
    #[arg(long, env = "NBV_NAMESPACE")]
    namespace: Option<String>,
    #[arg(long)]
    all_namespaces: bool,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    backoff: BackoffFlags,
}

struct Line<'a> {
    command: &'a Command,
    flags: Vec<Flag<'a>>,
    positionals: Vec<&'a str>,
}

impl<'a> Line<'a> {
    /// Returns the last flag, if it still lacks its value.
    fn read(&mut self, words: &'a [String]) -> Option<&'a Arg> {
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if let Some(mut flag) = Flag::read(self.command, word) {
                if flag.takes_next_word() {
                    let Some(value) = words.next() else { return Some(flag.arg) };
                    flag.value = Some(value);
                }
                self.flags.push(flag);
            } else if let Some(subcommand) = self.command.find_subcommand(word) {
                self.command = subcommand;
            } else if !word.starts_with('-') {
                self.positionals.push(word);
            }
        }
        None
    }

    fn place(&self) -> Option<Place> {
        let known = Place::command();
        let flags =
            self.flags.iter().flat_map(|it| it.switches.iter().map(|arg| (*arg, None)).chain([(it.arg, it.value)]));
        let mut words = Vec::new();
        for (name, value) in flags.filter_map(|(arg, value)| Some((arg.get_long()?, value))) {
            if known.get_arguments().any(|it| it.get_long() == Some(name)) {
                words.push(match value {
                    Some(value) => format!("--{name}={}", expanded(value)?),
                    None => format!("--{name}"),
                });
            }
        }
        Place::try_parse_from(words).ok()
    }

    async fn connect(&self) -> Option<Lister> {
        let Place { namespace, all_namespaces, connection, backoff } = self.place()?;
        let cluster = connection.connect_unattended(Backoff { max_retries: 0, ..backoff.policy() }).await.ok()?;
        let namespace = namespace.filter(|name| !name.is_empty()).unwrap_or(cluster.default_namespace.clone());
        Some(Lister { cluster, namespace: (!all_namespaces).then_some(namespace) })
    }

    async fn values(&self, arg: &Arg) -> Option<Candidates> {
        let in_kubeconfig = |entry| self.place()?.connection.names_in_kubeconfig(entry).ok();
        Some(plain(match arg.get_long() {
            Some("context") => in_kubeconfig(Entry::Context)?,
            Some("cluster") => in_kubeconfig(Entry::Cluster)?,
            Some("user") => in_kubeconfig(Entry::User)?,
            Some("namespace") => self.connect().await?.names(Kind::NAMESPACE).await,
            _ => {
                let shown = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
                shown.map(|value| value.get_name().to_owned()).collect()
            }
        }))
    }

    async fn gangs(&self) -> Option<Vec<String>> {
        let lister = self.connect().await?;
        Some(join_all(schedulers::group_kinds().map(|kind| lister.names(kind))).await.concat())
    }

    /// For `KIND NAME...` and `KIND/NAME...`.
    async fn targets(&self, earlier: &[&str], word: &str) -> Option<Vec<String>> {
        let (spelling, head) = match (word.split_once('/'), earlier.first()) {
            (Some((kind, _)), _) => (kind, format!("{kind}/")),
            (None, Some(kind)) if !kind.contains('/') => (*kind, String::new()),
            (None, _) => return self.kinds(word).await,
        };
        let lister = self.connect().await?;
        let kind = match kind_named(spelling) {
            Some(kind) => kind,
            None => lister.cluster.resources().await.ok()?.iter().find(|it| it.is_spelled(spelling))?.kind,
        };
        let names = lister.names(kind).await.into_iter().map(|name| format!("{head}{name}"));
        Some(names.filter(|name| !earlier.contains(&name.as_str())).collect())
    }

    /// The cluster has many kinds that are no workloads, so it is asked only if none of nbv's own fits.
    async fn kinds(&self, typed: &str) -> Option<Vec<String>> {
        let own = naming::searched_kinds().into_iter();
        let own: Vec<String> = own.map(|kind| kind.noun().into_owned()).filter(|it| it.starts_with(typed)).collect();
        if !own.is_empty() {
            return Some(own);
        }
        let cluster = self.connect().await?.cluster;
        let served = cluster.resources().await.ok()?.iter().map(|it| it.kind.name.to_lowercase());
        Some(served.filter(|kind| can_be_name(kind)).collect())
    }
}

struct Lister {
    cluster: Cluster,
    namespace: Option<String>,
}

impl Lister {
    /// Empty on any error.
    async fn names(&self, kind: Kind) -> Vec<String> {
        let request = Request::list(kind, self.namespace.as_deref()).metadata_only();
        let items = self.cluster.list::<Value>(&request).await.unwrap_or_default().items;
        let names = items.iter().filter_map(|item| item["metadata"]["name"].as_str());
        names.filter(|name| can_be_name(name)).map(str::to_owned).collect()
    }
}
