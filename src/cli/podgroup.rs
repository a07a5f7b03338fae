//! `nbv podgroup explain`.

use super::Verdict;
use super::flags::{OutputFlags, Source, SourceFlags};
use super::output::Output;
use crate::failure::{Failure, closest};
use crate::gang::report::{GangReport, GroupReport};
use crate::gang::{self, World};
use crate::gather::scheduling::gather_groups;
use crate::model::Kind;
use crate::snapshot::{Selection, Snapshot, Target};
use crate::{files, redact};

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
  nbv podgroup explain -f dump.json       from a file, with no cluster
  nbv podgroup explain train -o json      every task and remedy, for a script";

/// Say which tasks block a gang, and the smallest change that would unblock it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
struct ExplainArgs {
    /// A PodGroup, its job or a member pod [default: every group in the namespace]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(Args { command: Command::Explain(args) }: Args) -> Result<Verdict, Failure> {
    let output = args.output.resolve()?;
    let (source, selection) = args.source.resolve(args.names.iter().map(|name| target(name)).collect()).await?;
    let snapshot = read(&source, selection).await?;
    check_selection(&snapshot)?;
    let report = gang::explain(&snapshot);
    output.write(&report)?;
    Ok(verdict(&report, &output))
}

/// `train`, or `vcjob/train` as kubectl prints it.
pub fn target(word: &str) -> Target {
    Target { kind: Kind::VOLCANO_GROUP, name: word.rsplit('/').next().map(str::to_owned) }
}

pub async fn read(source: &Source, selection: Selection) -> Result<Snapshot, Failure> {
    match source {
        Source::Cluster(cluster) => gather_groups(cluster, &selection).await,
        Source::Files { paths, logs } => {
            let mut evidence = files::load(paths, logs, selection)?;
            redact::evidence(&mut evidence);
            Ok(Snapshot::new(evidence))
        }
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
        _ if groups().any(|group| group.is_selected(snapshot)) => Ok(()),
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

fn verdict(report: &GangReport, output: &Output) -> Verdict {
    let fails = |group: &GroupReport| {
        group.obstacles.iter().chain(&group.failures).any(|it| output.fail_on.counts(it.is_transient))
    };
    if report.groups.iter().any(fails) {
        Verdict::Failing
    } else if report.gaps.iter().any(|gap| gap.blinding) {
        Verdict::Unchecked
    } else {
        Verdict::Fine
    }
}
