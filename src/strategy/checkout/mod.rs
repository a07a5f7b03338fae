//! Finds the container of a pod that clones a repository, and what it clones.

mod credentials;
mod git;
mod git_sync;
mod shell;
#[cfg(test)]
mod tests;

use serde_json::Value;

use super::manifest::{items, text};
use super::source::{GitSecret, split_userinfo};
use super::steps;

pub use credentials::holds_a_credential;

/// A value that the container sets, but that only the running container knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SetAtRunTime;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    pub container: String,
    /// An init container that ends before the pod's program starts, so that a built image can replace it.
    pub is_removable: bool,
    /// Without credentials.
    pub url: Result<String, SetAtRunTime>,
    /// `None` is the default branch.
    pub git_ref: Result<Option<String>, SetAtRunTime>,
    /// Where the files land, as this container sees it.
    pub path: Option<String>,
    pub submodules: bool,
    pub secret: Option<GitSecret>,
    pub has_inline_credentials: bool,
    /// Programs that the container runs besides git.
    pub also_runs: Vec<String>,
}

/// What one container's command says.
#[derive(Default)]
struct Fetch {
    url: String,
    git_ref: Option<String>,
    path: Option<String>,
    submodules: bool,
    also_runs: Vec<String>,
}

impl Checkout {
    /// The first clone that the pod makes.
    pub fn find(pod: &Value) -> Option<Self> {
        let init =
            items(&pod["spec"]["initContainers"]).map(|container| (container, container["restartPolicy"] != "Always"));
        let mut containers = init.chain(items(&pod["spec"]["containers"]).map(|container| (container, false)));
        containers.find_map(|(container, is_removable)| Self::of(pod, container, is_removable))
    }

    fn of(pod: &Value, container: &Value, is_removable: bool) -> Option<Self> {
        let mut fetch = fetch(container).or_else(|| opaque(container).filter(|_| is_removable))?;
        fetch.also_runs.dedup();
        let known = |word: String| if shell::is_known(&word) { Ok(word) } else { Err(SetAtRunTime) };
        Some(Self {
            container: text(&container["name"]).to_owned(),
            is_removable,
            url: known(split_userinfo(&fetch.url).1),
            git_ref: fetch.git_ref.map(known).transpose(),
            path: fetch.path.filter(|path| shell::is_known(path)),
            submodules: fetch.submodules,
            secret: credentials::secret(pod, container, &fetch.url),
            has_inline_credentials: credentials::are_inline(container, &fetch.url),
            also_runs: fetch.also_runs,
        })
    }
}

fn fetch(container: &Value) -> Option<Fetch> {
    let words = items(&container["command"]).chain(items(&container["args"]));
    let argv: Vec<String> = words.map(|word| text(word).to_owned()).collect();
    let variables = variables(container);
    if let Some(url) = variables.get(steps::URL) {
        return Some(Fetch {
            url: url.clone(),
            git_ref: variables.get(steps::REF).filter(|name| !name.is_empty()).cloned(),
            path: variables.get(steps::SOURCES).cloned(),
            submodules: variables.contains_key(steps::SUBMODULES),
            also_runs: Vec::new(),
        });
    }
    let mount = only_mount(container);
    // alpine/git, the usual image, starts in /git.
    let working_dir = container["workingDir"].as_str().or(mount.filter(|&mount| mount == "/git"));
    git::read(&argv, working_dir, variables.clone()).or_else(|| {
        let is_git_sync = [&container["image"], &container["name"]].iter().any(|name| text(name).contains("git-sync"))
            || variables.keys().any(|name| name == "GITSYNC_REPO" || name == "GIT_SYNC_REPO");
        git_sync::read(&argv, &variables, mount).filter(|_| is_git_sync)
    })
}

/// A container that is called a clone, but whose command is in its image or in a ConfigMap.
fn opaque(container: &Value) -> Option<Fetch> {
    let is_clone = matches!(text(&container["name"]), "git-clone" | "git-sync" | "git-init" | "clone");
    is_clone.then(|| Fetch { url: "$URL".to_owned(), ..Fetch::default() })
}

/// A variable that comes from a Secret or a ConfigMap stands for itself, and so stays unknown.
fn variables(container: &Value) -> shell::Variables {
    items(&container["env"]).fold(shell::Variables::new(), |mut variables, entry| {
        let name = text(&entry["name"]);
        let value = match entry.get("valueFrom") {
            Some(_) => format!("${name}"),
            None => shell::expand(text(&entry["value"]), &variables),
        };
        variables.insert(name.to_owned(), value);
        variables
    })
}

fn only_mount(container: &Value) -> Option<&str> {
    let mut writable = items(&container["volumeMounts"]).filter(|mount| mount["readOnly"] != true);
    let first = writable.next()?;
    writable.next().is_none().then(|| text(&first["mountPath"]))
}

/// The value of `NAME VALUE` or `NAME=VALUE`, for any of `names`.
fn option<'a>(words: &[&'a str], names: &[&str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(position, word)| match word.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None => words.get(position + 1).copied().filter(|_| names.contains(word)),
    })
}
