//! `nbv podgroup explain`.

use super::Verdict;
use super::flags::{DeadlineFlag, FailOn, OutputFlags, Source, SourceFlags};

use crate::failure::{Failure, closest};
use crate::gang::report::GangReport;
use crate::gang::{self, World};
use crate::gather::gather_groups;
use crate::model::Kind;
use crate::progress::Progress;
use crate::snapshot::{Selection, Snapshot, Target};
use crate::wait::{self, Ending};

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
    let report = GangReport { interruption: ending.as_ref().and_then(Ending::interruption), ..examine(&snapshot)? };
    output.write(&report)?;
    Ok(verdict(&report, ending.as_ref(), output.fail_on))
}

fn examine(snapshot: &Snapshot) -> Result<GangReport, Failure> {
    check_selection(snapshot)?;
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

/// Only a namespace that is known to hold no gangs may give an empty report.
pub fn check_selection(snapshot: &Snapshot) -> Result<(), Failure> {
    let (world, selection) = (World::new(snapshot), &snapshot.selection);
    let groups = || world.groups().filter(|group| selection.covers_namespace(&group.subject.namespace));
    let place = selection.namespace.as_ref().map(|name| format!(" in namespace {name}")).unwrap_or_default();
    let names = selection.targets.iter().filter_map(|target| target.name.as_deref());
    if let Some(name) = names.into_iter().find(|name| !groups().any(|group| group.answers_to(name, snapshot))) {
        let owners = groups().flat_map(|group| group.metadata()).filter_map(|meta| Some(meta.owner()?.name.as_str()));
        let next_step = match closest(name, groups().map(|group| group.subject.name.as_str()).chain(owners)) {
            _ if snapshot.pods.iter().any(|pod| pod.metadata.name == name) => {
                "that pod is in no gang; use `nbv diagnose pod`".to_owned()
            }
            Some(close) => format!("did you mean {close}?"),
            None => "run `nbv podgroup explain` without a name to list them, or check -n".to_owned(),
        };
        return Err(Failure::no_match(format!("no pod group, job or member pod is called {name}{place}"), next_step));
    }
    match snapshot.gaps.first() {
        _ if world.selected_groups().next().is_some() => Ok(()),
        _ if selection.labels.is_some() => {
            Err(Failure::no_match(format!("no pod group{place} has those labels"), "check -l and -n"))
        }
        _ if !snapshot.coverage.from_cluster => Err(Failure::no_match(
            format!("the input has no pod group{place}"),
            "save one with `kubectl get podgroups,pods,events,queues,nodes -A -o json`",
        )),
        Some(gap) if !world.knows_groups() => {
            Err(Failure::cannot_check(&gap.what, "ask for the right to list podgroups"))
        }
        _ => Ok(()),
    }
}

fn verdict(report: &GangReport, ending: Option<&Ending>, fail_on: FailOn) -> Verdict {
    let mut findings = report.groups.iter().flat_map(|group| group.obstacles.iter().chain(&group.failures));
    match ending {
        Some(Ending::TimedOut(_)) => Verdict::TimedOut,
        Some(Ending::Deleted(_)) if fail_on.counts(false) => Verdict::Failing,
        _ if findings.any(|finding| fail_on.counts(finding.is_transient)) => Verdict::Failing,
        _ if report.gaps.iter().any(|gap| gap.blinding) => Verdict::Unchecked,
        _ => Verdict::Fine,
    }
}
