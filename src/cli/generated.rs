//! Checks the committed files that are generated from the code.
//!
//! `NBV_REGENERATE=1 cargo test --lib generated` rewrites them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::{Cli, completions};
use crate::report::catalogue::Catalogue;
use crate::report::v1;
use crate::rules::Cause;

/// The folder must hold exactly these files.
fn assert_current(folder: &str, wanted: impl IntoIterator<Item = (String, String)>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let wanted: BTreeMap<String, String> = wanted.into_iter().collect();
    if std::env::var_os("NBV_REGENERATE").is_some() {
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(&path).unwrap();
        wanted.iter().for_each(|(name, content)| fs::write(path.join(name), content).unwrap());
    }
    let files = fs::read_dir(&path).unwrap().map(Result::unwrap);
    let found = files.map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()));
    assert!(wanted == found.collect(), "{folder}/ is stale: run `NBV_REGENERATE=1 cargo test --lib generated`");
}

fn all_commands() -> Vec<Command> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let mut commands = vec![root];
    let mut next = 0;
    while let Some(command) = commands.get(next).cloned() {
        commands.extend(command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help").cloned());
        next += 1;
    }
    commands
}

#[test]
fn completions_are_current() {
    let shells = [Shell::Bash, Shell::Zsh, Shell::Fish, Shell::PowerShell];
    assert_current("completions", shells.map(|shell| (shell.file_name("nbv"), completions::script(shell))));
}

#[test]
fn the_page_of_causes_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/causes.md");
    let wanted = Catalogue::of(&Cause::all().collect::<Vec<_>>()).markdown();
    if std::env::var_os("NBV_REGENERATE").is_some() {
        fs::write(&path, &wanted).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == wanted, "run `NBV_REGENERATE=1 cargo test --lib generated`");
}

#[test]
fn man_pages_are_current() {
    assert_current("man", all_commands().into_iter().map(man_page));
}

/// The help's closing paragraphs, such as its examples, become sections that keep their line breaks.
fn man_page(command: Command) -> (String, String) {
    let closing = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let man =
        clap_mangen::Man::new(command.after_help(None::<&str>)).source(concat!("nbv ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page).unwrap();
    let mut page = String::from_utf8(page).unwrap();
    for (heading, body) in closing.split("\n\n").filter_map(|paragraph| paragraph.split_once(":\n")) {
        let body = textwrap::dedent(body).replace('\\', r"\e").replace('-', r"\-");
        page += &format!(".SH \"{}\"\n.nf\n{}\n.fi\n", heading.to_uppercase(), body.trim_end());
    }
    (man.get_filename(), page)
}

#[test]
fn json_schemas_are_current() {
    fn schema<T: JsonSchema>(name: &str) -> (String, String) {
        let schema = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<T>();
        (format!("{name}.schema.json"), serde_json::to_string_pretty(&schema).unwrap() + "\n")
    }
    assert_current("docs/schema", [schema::<v1::DiagnosisReport>("diagnose"), schema::<v1::GangReport>("podgroup")]);
}

#[test]
fn every_help_has_examples_that_parse() {
    for command in all_commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples: Vec<Vec<String>> = help
            .lines()
            .filter(|line| line.contains("  nbv ") || line.contains("| nbv "))
            .filter_map(|line| shlex::split(line.trim_start().split("  ").next()?))
            .collect();
        assert!(!examples.is_empty(), "the help of {} has no example", command.get_name());
        for example in examples {
            let words =
                example.iter().skip_while(|word| *word != "nbv").take_while(|word| !word.starts_with(['>', '|']));
            Cli::command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example:?}: {error}"));
        }
    }
}
