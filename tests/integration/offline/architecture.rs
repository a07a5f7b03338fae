//! The layers that `docs/architecture.md` promises, checked against the paths that the source really names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

use crate::support::repository;

/// What a layer may not reach for.
const NO_IO: &[&str] = &["tokio", "kube", "std::fs", "std::net", "Timestamp::now", "Instant::now", "SystemTime"];
const NO_FRONT_END: &[&str] =
    &["clap", "indicatif", "std::env", "stdin", "stdout", "stderr", "tokio::signal", "println", "eprintln"];
/// They read the kubeconfig and `-f -`.
const MAY_READ_THE_PROCESS: [&str; 3] = ["cluster/connect.rs", "source/files/mod.rs", "source/files/tail.rs"];

/// The table of modules in the architecture page, from the top, each with whether it may do I/O.
fn layers() -> Vec<(String, bool)> {
    let page = std::fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Module |")).skip(2);
    let layer = |row: &str| (row.split('`').nth(1).unwrap().to_owned(), row.ends_with("| Yes |"));
    rows.take_while(|row| row.starts_with('|')).map(layer).collect()
}

/// Every path in a file's code other than its tests, with `super` resolved.
struct Paths {
    module: Vec<String>,
    found: BTreeSet<String>,
}

impl Paths {
    fn of(file: &str, source: &str) -> BTreeSet<String> {
        let segments = file.trim_end_matches(".rs").split('/').filter(|segment| *segment != "mod");
        let mut paths = Self { module: segments.map(str::to_owned).collect(), found: BTreeSet::new() };
        paths.visit_file(&syn::parse_file(source).unwrap());
        paths.found
    }

    fn add(&mut self, segments: Vec<String>) {
        let ups = segments.iter().take_while(|segment| *segment == "super").count();
        let base = [&["crate".to_owned()], &self.module[..self.module.len().saturating_sub(ups)]].concat();
        self.found.insert(if ups == 0 { segments } else { [&base, &segments[ups..]].concat() }.join("::"));
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(prefix, tree)),
            UseTree::Name(name) => self.add(with(&name.ident)),
            UseTree::Rename(rename) => self.add(with(&rename.ident)),
            UseTree::Glob(_) => self.add(prefix.to_vec()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.ident == "tests" => {}
            Item::Use(import) => self.add_tree(&[], &import.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    /// A macro's arguments are not parsed, so their paths are picked from the text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let text = call.tokens.to_string().replace(" :: ", "::");
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).filter(|word| word.contains("::"));
        words.for_each(|path| self.add(path.split("::").map(str::to_owned).collect()));
        visit::visit_macro(self, call);
    }
}

fn violations(layers: &[(String, bool)], file: &str, source: &str) -> Vec<String> {
    let position = |module: &str| layers.iter().position(|(name, _)| name == module);
    let module = file.split(['/', '.']).next().unwrap();
    let Some(own) = position(module) else { return vec![format!("{module} is in no layer")] };
    let is_front_end = module == "cli" || MAY_READ_THE_PROCESS.contains(&file);
    let barred = [(NO_IO, layers[own].1), (NO_FRONT_END, is_front_end)].into_iter().filter(|(_, may)| !may);
    let barred: Vec<&str> = barred.flat_map(|(names, _)| names.iter().copied()).collect();
    let is_wrong = |path: &String| {
        let imported = path.strip_prefix("crate::").and_then(|rest| position(rest.split("::").next()?));
        imported.is_some_and(|other| other > own || layers[other].1 && !layers[own].1)
            || barred.iter().any(|name| format!("::{path}::").contains(&format!("::{name}::")))
    };
    Paths::of(file, source).into_iter().filter(is_wrong).map(|path| format!("{file} uses {path}")).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|end| end == "rs").then(|| path.to_owned())),
    }
}

#[test]
fn a_module_uses_only_the_layers_above_it() {
    const NOT_LAYERED: [&str; 6] = ["lib", "main", "tests", "fuzzing", "benchmark", "generated"];
    let (layers, root, mut found, mut modules) = (layers(), repository("src"), Vec::new(), BTreeSet::new());
    for path in sources(&root) {
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        if !file.split(['/', '.']).any(|part| NOT_LAYERED.contains(&part)) {
            found.extend(violations(&layers, file, &std::fs::read_to_string(&path).unwrap()));
            modules.insert(file.split(['/', '.']).next().unwrap().to_owned());
        }
    }
    assert!(found.is_empty(), "{found:#?}");
    assert_eq!(modules, layers.into_iter().map(|(name, _)| name).collect());
}

#[test]
fn a_backward_import_is_found_however_it_is_written() {
    let layers = layers();
    for (file, source) in [
        ("rules/log.rs", "use crate::analysis::Analyzer;"),
        ("rules/log.rs", "use crate::{text, report::{self, Format}};"),
        ("rules/causes/git.rs", "use super::super::super::gang::Group as Gang;"),
        ("rules/mod.rs", "fn f() { super::strategy::cloning_container(); }"),
        ("k8s/pod.rs", "fn f() { format!(\"{}\", crate::rules::SCHEMA_VERSION); }"),
        ("analysis/pod.rs", "fn f() { jiff::Timestamp::now(); }"),
        ("report/mod.rs", "use crate::cluster::Cluster;"),
        ("execute/mod.rs", "fn f() { eprintln!(); }"),
        ("app/mod.rs", "use std::env;"),
        ("unlisted/mod.rs", ""),
    ] {
        assert!(!violations(&layers, file, source).is_empty(), "{file}: {source}");
    }
    let sound = "use crate::{k8s::Pod, text}; #[cfg(test)] mod tests { use crate::cli; }";
    assert_eq!(violations(&layers, "rules/log.rs", sound), [""; 0]);
}
