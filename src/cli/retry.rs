//! `nbv retry`, which is also what `nbv diagnose --fix` runs.

use std::path::PathBuf;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::flags::{DeadlineFlag, Lookup, OutputFlags, RecoveryFlags, SourceFlags, parse_targets};
use super::output::{Output, print};
use super::signals;
use super::terminal::Terminal;
use crate::app::Verdict;
use crate::app::diagnose::Diagnosed;
use crate::app::recover::{Recovered, Request};
use crate::cluster::Cluster;
use crate::execute::Environment;
use crate::failure::Failure;
use crate::report::{Format, Report, recovery_text};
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
    /// NAME or KIND/NAME... [default: the namespace's one failed workload]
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
    let (source, selection) =
        args.source.resolve(parse_targets(&args.targets)?, Lookup { is_for_recovery: true, until: None }).await?;
    recover(
        request(source.cluster_for("nbv retry")?, &selection, &args.recovery, deadline, &output),
        &args.recovery,
        &output,
        async || None,
    )
    .await
}

pub fn request<'a>(
    cluster: &'a Cluster,
    selection: &'a Selection,
    flags: &RecoveryFlags,
    deadline: Instant,
    output: &Output,
) -> Request<'a> {
    Request {
        cluster,
        selection,
        settings: flags.settings(),
        takes_all: flags.all,
        deadline,
        fail_on: output.fail_on,
        state_folder: state_folder(),
    }
}

pub fn state_folder() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))
}

/// `then` runs after a recovery that went well. What it finds, if anything, joins the report.
pub async fn recover(
    request: Request<'_>,
    flags: &RecoveryFlags,
    output: &Output,
    then: impl AsyncFnOnce() -> Option<Diagnosed>,
) -> Result<Verdict, Failure> {
    let diagnosed = request.diagnose().await?;
    // Text streams: the cause comes before the plan, and the verdict after the steps.
    let is_streamed = output.format == Format::Text && !diagnosed.targets.is_empty();
    if is_streamed && !diagnosed.report.findings.is_empty() {
        print(&diagnosed.report.redacted().text(output.screen))?;
    }
    let terminal = Terminal::new(output.screen, flags.yes, diagnosed.targets.len());
    let (stop, abort) = (CancellationToken::new(), CancellationToken::new());
    signals::listen(stop.clone(), abort.clone());
    let environment = Environment { observer: &terminal, approver: &terminal, stop, abort };
    let Recovered { mut report, new_notes, mut verdict } = diagnosed.recover(&environment).await?;
    let mut printed = Ok(());
    if is_streamed {
        printed = print(&recovery_text::closing(&report.redacted(), new_notes, output.screen));
    }
    if verdict == Verdict::Fine
        && !environment.stop.is_cancelled()
        && let Some(later) = environment
            .stop
            .run_until_cancelled(then())
            .await
            .unwrap_or_else(|| Some(Diagnosed::stopped("interrupted".to_owned(), Verdict::Unchecked)))
        && later.verdict != Verdict::Fine
    {
        if is_streamed {
            printed = printed.and(print(&later.report.redacted().text(output.screen)));
        }
        report.append(later.report);
        verdict = later.verdict;
    }
    if !is_streamed {
        printed = print(&output.format.render(&report.redacted(), output.screen));
    }
    output.write_files(&report.redacted())?;
    // A hangup takes the terminal away, and the exit code must still say that the recovery was interrupted.
    if !environment.stop.is_cancelled() {
        printed?;
    }
    Ok(verdict)
}
