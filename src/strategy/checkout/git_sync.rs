//! A git-sync container, version 3 or 4, set up by flags or by environment.

use super::shell::{self, Variables};
use super::{Fetch, option};
use crate::strategy::path;

/// `mount` is where git-sync writes if nothing says otherwise: the default root differs between releases.
pub fn read(argv: &[String], variables: &Variables, mount: Option<&str>) -> Option<Fetch> {
    // Version 3 also takes flags with one dash.
    let normal = |word: &String| {
        if word.starts_with('-') { format!("--{}", word.trim_start_matches('-')) } else { word.clone() }
    };
    let argv: Vec<String> = argv.iter().map(|word| shell::expand(&normal(word), variables)).collect();
    let words: Vec<&str> = argv.iter().map(String::as_str).collect();
    let setting = |name: &str| {
        let variable = |prefix| variables.get(&format!("{prefix}{}", name.to_uppercase())).map(String::as_str);
        option(&words, &[&format!("--{name}")]).or_else(|| variable("GITSYNC_")).or_else(|| variable("GIT_SYNC_"))
    };
    let url = setting("repo")?;
    let git_ref = ["ref", "rev", "branch"].into_iter().filter_map(setting).find(|&name| name != "HEAD");
    let link = setting("link").or_else(|| setting("dest")).unwrap_or_else(|| path::file_name(url));
    Some(Fetch {
        url: url.to_owned(),
        git_ref: git_ref.map(str::to_owned),
        path: path::resolve(setting("root").or(mount), link),
        submodules: setting("submodules") != Some("off"),
        also_runs: setting("exechook-command").map(str::to_owned).into_iter().collect(),
    })
}
