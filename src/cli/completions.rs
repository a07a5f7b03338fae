//! `nbv completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, output};
use crate::app::Verdict;
use crate::failure::Failure;

/// Print the script that completes commands, flags and the cluster's names in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nbv completions bash > ~/.local/share/bash-completion/completions/nbv
  nbv completions zsh > \"${fpath[1]}/_nbv\"
  nbv completions fish > ~/.config/fish/completions/nbv.fish
  nbv completions powershell >> $PROFILE")]
pub struct Args {
    /// The shell that will read it
    shell: Shell,
}

pub fn run(args: &Args) -> Result<Verdict, Failure> {
    output::print(&script(args.shell))?;
    Ok(Verdict::Fine)
}

pub fn script(shell: Shell) -> String {
    match shell {
        Shell::Bash => include_str!("shells/nbv.bash").to_owned(),
        Shell::Zsh => include_str!("shells/nbv.zsh").to_owned(),
        Shell::Fish => include_str!("shells/nbv.fish").to_owned(),
        _ => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "nbv", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
    }
}
