//! `nbv snapshot`.

use super::flags::{Source, SourceFlags, parse_targets};
use super::{Verdict, builders, output, podgroup};
use crate::diagnose::diagnose;
use crate::failure::Failure;
use crate::gather::gather_with_groups;
use crate::progress::Progress;
use crate::snapshot::{Snapshot, Target};
use crate::strategy::BuildOptions;
use crate::{files, gang, redact};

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
    let snapshot = match group_targets(&args.targets) {
        Some(groups) => {
            let (source, selection) = args.source.resolve(groups).await?;
            let snapshot = podgroup::read(&source, selection).await?;
            gang::check_selection(&snapshot)?;
            snapshot
        }
        None => read_workloads(args).await?,
    };
    let mut findings = diagnose(&snapshot).findings;
    findings.extend(gang::explain(&snapshot).groups.into_iter().flat_map(|group| group.failures));
    let mut data = snapshot.into_data();
    data.taken_at = data.taken_at.or_else(|| data.newest_timestamp());
    redact::keep_only_what_replays(&mut data, &findings);
    output::print(&files::write_snapshot(&data))?;
    Ok(Verdict::Fine)
}

/// `podgroup [NAME...]` or `podgroup/NAME...`.
fn group_targets(words: &[String]) -> Option<Vec<Target>> {
    let kind = words.first()?.split(['/', '.']).next()?.to_lowercase();
    let names = words.iter().skip(usize::from(!words.first()?.contains('/')));
    matches!(kind.as_str(), "podgroup" | "podgroups" | "pg").then(|| names.map(|name| podgroup::target(name)).collect())
}

async fn read_workloads(args: Args) -> Result<Snapshot, Failure> {
    let (source, selection) = args.source.resolve(parse_targets(&args.targets)?).await?;
    let snapshot = match &source {
        Source::Cluster(cluster) => {
            let progress = Progress::hidden();
            progress.show_during(gather_with_groups(cluster, &selection, &progress)).await?
        }
        Source::Files { .. } => source.read(selection).await?,
    };
    let diagnosis = diagnose(&snapshot);
    if gang::explain(&snapshot).groups.is_empty() {
        diagnosis.check_selection(&snapshot)?;
    }
    Ok(builders::add(&source, snapshot, &diagnosis.findings, &BuildOptions::default()).await.0)
}
