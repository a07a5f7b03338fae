//! `nbv podgroup explain`.

use super::Verdict;
use super::flags::{DeadlineFlag, OutputFlags, Source, SourceFlags};
use crate::failure::Failure;
use crate::gang;
use crate::gang::report::GangReport;
use crate::gather::gather_groups;
use crate::model::Kind;
use crate::progress::Progress;
use crate::snapshot::{Selection, Snapshot, Target};
use crate::wait::{self, WaitEnd};

/// Explain gangs: the PodGroups of Volcano and of the coscheduling plugin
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
    /// A PodGroup, its job or a member pod [default: every group in the namespace]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Wait until the gang runs, or is blocked in a way that cannot clear
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    deadline: DeadlineFlag,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(Args { command: Command::Explain(args) }: Args) -> Result<Verdict, Failure> {
    let deadline = args.deadline.start();
    let output = args.output.resolve()?;
    let (source, selection) = args.source.resolve(args.names.iter().map(|name| target(name)).collect()).await?;
    let (ending, snapshot) = if args.wait {
        let (cluster, progress) = (source.cluster_for("--wait")?, Progress::hidden());
        let gather = async || gather_groups(cluster, &selection, &progress).await;
        let judge = |snapshot: &Snapshot| Ok(wait::gangs::outlook(snapshot, &examine(snapshot)?));
        let (ending, snapshot) = wait::wait(cluster, &selection, deadline, gather, judge).await?;
        (Some(ending), snapshot)
    } else {
        (None, read(&source, selection).await?)
    };
    let report = GangReport { interruption: ending.as_ref().and_then(WaitEnd::interruption), ..examine(&snapshot)? };
    output.write(&report)?;
    let findings = report.groups.iter().flat_map(|group| group.obstacles.iter().chain(&group.failures));
    Ok(Verdict::of(findings, &report.gaps, ending.as_ref(), output.fail_on))
}

fn examine(snapshot: &Snapshot) -> Result<GangReport, Failure> {
    gang::check_selection(snapshot)?;
    Ok(gang::explain(snapshot))
}

/// `train`, or `vcjob/train` as kubectl prints it.
pub fn target(word: &str) -> Target {
    Target { kind: Kind::VOLCANO_GROUP, name: word.rsplit('/').next().map(str::to_owned) }
}

pub async fn read(source: &Source, selection: Selection) -> Result<Snapshot, Failure> {
    match source {
        Source::Cluster(cluster) => {
            let progress = Progress::hidden();
            progress.show_during(gather_groups(cluster, &selection, &progress)).await
        }
        Source::Files { .. } => source.read(selection).await,
    }
}
