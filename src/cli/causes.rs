//! `nbv causes`.

use clap::ColorChoice;

use super::flags::screen;
use super::output;
use crate::app::Verdict;
use crate::failure::{Failure, closest};
use crate::report::catalogue::Catalogue;
use crate::rules::Cause;

/// List the causes that nbv can name, or explain one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nbv causes\n  nbv causes image.auth\n  nbv causes git")]
pub struct Args {
    /// A cause such as image.auth, or a family such as image
    id: Option<String>,
    /// The format of standard output
    #[arg(short, long, value_name = "FORMAT", default_value = "text", value_parser = ["text", "json", "yaml", "markdown"])]
    output: String,
    /// When to colour text; auto honours NO_COLOR
    #[arg(long, env = "NBV_COLOR", value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

pub fn run(args: &Args) -> Result<Verdict, Failure> {
    let wanted = args.id.as_deref().map(|id| id.trim_end_matches('.'));
    let causes: Vec<Cause> =
        Cause::all().filter(|cause| wanted.is_none_or(|id| id == cause.id || id == cause.family())).collect();
    if let Some(id) = wanted.filter(|_| causes.is_empty()) {
        let close = closest(id, Cause::all().map(|cause| cause.id));
        let next_step =
            close.map_or("run `nbv causes` for the list".to_owned(), |close| format!("did you mean {close}?"));
        return Err(Failure::usage(format!("there is no cause {id}"), next_step));
    }
    let catalogue = Catalogue::of(&causes);
    output::print(&match args.output.as_str() {
        "json" => serde_json::to_string_pretty(&catalogue).expect("the catalogue is plain data") + "\n",
        "yaml" => serde_saphyr::to_string(&catalogue).expect("the catalogue is plain data"),
        "markdown" => catalogue.markdown(),
        _ => catalogue.text(screen(args.color)),
    })?;
    Ok(Verdict::Fine)
}
