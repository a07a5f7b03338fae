//! `nbv retry`, which is also what `nbv diagnose --fix` runs.

use tokio::time::Instant;

use super::Verdict;
use super::flags::{DeadlineFlag, FailOn, OutputFlags, RecoveryFlags, SourceFlags, parse_targets};
use super::output::{Output, print};
use crate::cluster::Cluster;
use crate::diagnose::diagnose;
use crate::failure::Failure;
use crate::model::Subject;
use crate::recovery::{self, Console, Ending, Intake, Outcome, Recovery, Session};
use crate::report::{DiagnosisReport, Format, Report, recovery_text};
use crate::snapshot::Selection;

const EXAMPLES: &str = "\
Examples:
  nbv retry -n ml                            recover the namespace's one failed workload
  nbv retry job/train --dry-run              print the plan, and change nothing
  nbv retry pod/churn --max-memory 8Gi       retry an OOM kill with a doubled limit
  nbv retry pod/churn --strategy same        run it again, even if that should not help
  nbv retry --all --yes --timeout 50s        from a cron job";

/// Recover failed workloads, where running them again can help
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// KIND/NAME... [default: the namespace's one failed workload]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    deadline: DeadlineFlag,
    #[command(flatten)]
    recovery: RecoveryFlags,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(args: Args) -> Result<Verdict, Failure> {
    let deadline = args.deadline.start();
    let output = args.output.resolve()?;
    let (source, selection) = args.source.resolve(parse_targets(&args.targets)?).await?;
    recover(source.cluster_for("nbv retry")?, &selection, &args.recovery, deadline, &output).await
}

pub async fn recover(
    cluster: &Cluster,
    selection: &Selection,
    flags: &RecoveryFlags,
    deadline: Instant,
    output: &Output,
) -> Result<Verdict, Failure> {
    let settings = flags.settings();
    let intake = Intake::read(cluster, selection);
    let (snapshot, missing) = intake.gather(cluster, selection).await?;
    let mut diagnosis = diagnose(&snapshot);
    if intake.is_empty() {
        diagnosis.check_selection(&snapshot)?;
    }
    recovery::review(&snapshot, &mut diagnosis, &settings.options, &cluster.backoff);
    let cases = recovery::pick(&snapshot, &diagnosis, &intake.own, &intake.adopted, flags.all)?;
    let covered = recovery::attribute(&snapshot, &diagnosis.findings, &cases);
    let mut report = DiagnosisReport::from(diagnosis);

    // Text streams: the cause comes before the plan, and the verdict after the steps.
    let is_streamed = output.format == Format::Text && !cases.is_empty();
    if is_streamed && !report.findings.is_empty() {
        print(&report.redacted().text(output.screen))?;
    }
    let console = Console::new(output.screen, flags.yes, cases.len());
    let endings = Session::new(cluster, settings, selection.clone(), deadline, console).recover(cases).await;
    if let Some(failure) = missing.filter(|_| endings.iter().all(|ending| matches!(ending, Ending::Vanished(_)))) {
        return Err(failure);
    }
    let verdict = verdict(&report, &endings, output.fail_on);
    let notes = add_endings(&mut report, endings.into_iter().zip(covered), intake.warnings);
    if is_streamed {
        print(&recovery_text::closing(&report.redacted(), notes, output.screen))?;
        output.write_except_text(&report)?;
    } else {
        output.write(&report)?;
    }
    Ok(verdict)
}

/// Returns how many notes it has added.
fn add_endings(
    report: &mut DiagnosisReport,
    endings: impl Iterator<Item = (Ending, Vec<Subject>)>,
    mut notes: Vec<String>,
) -> usize {
    let recoveries = report.recoveries.insert(Vec::new());
    for (ending, covers) in endings {
        match ending {
            Ending::Recovery { recovery, gap, .. } => {
                recoveries.push(Recovery { covers, ..*recovery });
                report.gaps.extend(gap);
            }
            Ending::Untouched(note) | Ending::Vanished(note) => notes.push(note),
        }
    }
    let added = notes.len();
    report.notes.append(&mut notes);
    added
}

fn verdict(before: &DiagnosisReport, endings: &[Ending], fail_on: FailOn) -> Verdict {
    let verdicts: Vec<Verdict> = (endings.iter())
        .filter_map(|ending| match ending {
            Ending::Recovery { gap: Some(_), .. } => Some(Verdict::Unchecked),
            Ending::Recovery { recovery, .. } if recovery.outcome == Outcome::TimedOut => Some(Verdict::TimedOut),
            Ending::Recovery { recovery, is_transient, .. } => {
                (!recovery.outcome.is_success() && fail_on.counts(*is_transient)).then_some(Verdict::Failing)
            }
            Ending::Untouched(_) | Ending::Vanished(_) => None,
        })
        .chain(before.gaps.iter().any(|gap| gap.blinding).then_some(Verdict::Unchecked))
        .collect();
    let worst = [Verdict::TimedOut, Verdict::Failing, Verdict::Unchecked].into_iter().find(|it| verdicts.contains(it));
    worst.unwrap_or(Verdict::Fine)
}
