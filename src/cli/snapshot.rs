//! `nbv snapshot`.

use super::flags::{Lookup, SourceFlags, parse_targets};
use super::{output, podgroup, progress};
use crate::app::Verdict;
use crate::app::snapshot::{Request, snapshot};
use crate::failure::Failure;
use crate::snapshot::KindOrName;

const EXAMPLES: &str = "\
Examples:
  nbv snapshot job/validate > failed.json      save the evidence before the namespace is deleted
  nbv diagnose -f failed.json                  the same findings, with no cluster
  nbv snapshot podgroup/train > gang.json      a gang, for `nbv podgroup explain -f`
  nbv snapshot -f pods.yaml > shared.json      a redacted copy of what you saved earlier";

/// Write a redacted copy of the evidence to standard output, for -f to replay
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// KIND [NAME...] or KIND/NAME..., where KIND may also be podgroup [default: the whole namespace]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    source: SourceFlags,
}

pub async fn run(args: Args) -> Result<Verdict, Failure> {
    let (groups, policy) = (group_targets(&args.targets), args.source.backoff.policy());
    let is_of_gangs = groups.is_some();
    let (source, selection) =
        args.source.resolve(groups.map_or_else(|| parse_targets(&args.targets), Ok)?, Lookup::default()).await?;
    let request = Request { source: &source, selection: &selection, is_of_gangs, policy: &policy };
    output::print(&progress::showing(false, async |progress| snapshot(request, progress).await).await?)?;
    Ok(Verdict::Fine)
}

/// `podgroup [NAME...]` or `podgroup/NAME...`.
fn group_targets(words: &[String]) -> Option<Vec<KindOrName>> {
    let kind = words.first()?.split(['/', '.']).next()?.to_lowercase();
    let names = words.iter().skip(usize::from(!words.first()?.contains('/')));
    matches!(kind.as_str(), "podgroup" | "podgroups" | "pg").then(|| names.map(|name| podgroup::target(name)).collect())
}
