//! `nbv podgroup explain`.

use super::flags::{DeadlineFlag, Lookup, OutputFlags, SourceFlags, WaitFlags};
use super::progress;
use crate::app::Verdict;
use crate::app::gangs::{Request, explain};
use crate::failure::Failure;
use crate::gang::schedulers;
use crate::snapshot::KindOrName;

/// Explain gangs: those of Volcano, coscheduling, KAI and Kubernetes, and Kueue's Workloads
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Explain(ExplainArgs),
}

const EXAMPLES: &str = "\
Examples:
  nbv podgroup explain                    every gang in the namespace
  nbv podgroup explain train              by its own name, its job's or a member pod's
  nbv podgroup explain train --wait       a CI step: wait until it runs or cannot
  nbv podgroup explain -f dump.json       from a file, with no cluster
  nbv podgroup explain train -o json      every task and remedy, for a script";

/// Say which tasks block a gang, and the smallest change that would unblock it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
struct ExplainArgs {
    /// A PodGroup or a Workload, its job or a member pod [default: every group in the namespace]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Wait until the gang runs, or is blocked in a way that cannot clear
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    deadline: DeadlineFlag,
    #[command(flatten)]
    waiting: WaitFlags,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(Args { command: Command::Explain(args) }: Args) -> Result<Verdict, Failure> {
    let wait = args.wait.then(|| args.waiting.start(args.deadline.start()));
    let output = args.output.resolve()?;
    let (source, selection) =
        args.source.resolve(args.names.iter().map(|name| target(name)).collect(), Lookup::default()).await?;
    let request = Request { source: &source, selection: &selection, wait, fail_on: output.fail_on };
    let (report, verdict) = progress::showing(args.wait, async |progress| explain(request, progress).await).await?;
    output.write(&report)?;
    Ok(verdict)
}

/// `train`, or `vcjob/train` as kubectl prints it.
pub fn target(word: &str) -> KindOrName {
    let name = word.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(word);
    KindOrName::new(schedulers::any_group_kind(), Some(name))
}
