//! Completions, plugin names and variables.

use std::process::Command;

use crate::support::lab::run;
use crate::support::nbv::{nbv, program};
use crate::support::saved::Folder;

#[test]
fn bash_completes_with_the_printed_script() {
    let script = Folder::new();
    let path = script.write("nbv.bash", nbv("completions bash").run().exits(0).stdout);
    let typed = "COMP_LINE='nbv diagnose --fail-on p'; COMP_POINT=${#COMP_LINE}; _nbv \"$1\" p; echo ${COMPREPLY[@]}";
    let mut bash = Command::new("bash");
    assert_eq!(run(bash.arg("-c").arg(format!("source \"$0\"; {typed}")).arg(path).arg(program())), "permanent");
}

#[test]
#[cfg(unix)]
fn help_shows_the_plugin_as_it_is_typed() {
    let folder = Folder::new();
    for client in ["kubectl", "oc"] {
        let plugin = folder.path(&format!("{client}-nbv"));
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_nbv"), &plugin).unwrap();
        assert!(run(Command::new(plugin).args(["snapshot", "-h"])).contains(&format!("Usage: {client} nbv snapshot")));
    }
}

#[test]
fn a_flag_wins_over_its_variable() {
    let shop =
        |flags: &str| nbv(&format!("diagnose -f tests/cases/files/shop.json {flags}")).env("NBV_OUTPUT", "junit");
    shop("").run().says("<testsuites");
    shop("-o markdown").run().says("## nbv diagnose");
    shop("").env("NBV_NAMESPACE", "other").run().exits(3).says("namespace other");
    shop("-A").env("NBV_NAMESPACE", "other").run().exits(1);
}
