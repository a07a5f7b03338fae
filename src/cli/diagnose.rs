//! `nbv diagnose`.

use super::flags::{DeadlineFlag, Lookup, OutputFlags, RecoveryFlags, SourceFlags, WaitFlags, parse_targets};
use super::{progress, retry};
use crate::app::Verdict;
use crate::app::diagnose::{Diagnosed, FailedInWait, Request, diagnose};
use crate::failure::Failure;
use crate::snapshot::Selection;

const EXAMPLES: &str = "\
Examples:
  nbv diagnose pod train-0 -n ml          why is this pod failing?
  nbv diagnose -n ml                      what is failing in this namespace?
  nbv diagnose job/validate --wait        a CI step: wait for success or a lasting failure
  nbv diagnose -f job.yaml --live --wait  the same for the objects that a manifest names
  nbv diagnose pod train-0 --fix          recover it, if that can work
  kubectl describe pod train-0 | nbv diagnose -f -";

/// Say why a workload is failing, and whether a retry will help
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// NAME, KIND [NAME...] or KIND/NAME... [default: the whole namespace]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Wait until it succeeds or is Ready, or fails in a way that cannot clear
    #[arg(long)]
    wait: bool,
    /// With --wait, go on while the workload's owner has retries left
    #[arg(long, requires = "wait")]
    until_final: bool,
    /// Recover what is failing, where running it again can help
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    deadline: DeadlineFlag,
    #[command(flatten)]
    waiting: WaitFlags,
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
    if let Some(flag) = args.recovery.one_that_needs_a_recovery().filter(|_| !args.fix) {
        return Err(Failure::usage(format!("{flag} only applies to a recovery"), "add --fix, or use `nbv retry`"));
    }
    let (options, policy) = (args.recovery.options(), args.source.backoff.policy());
    let wait = args.wait.then(|| args.waiting.start(deadline));
    let lookup = Lookup { is_for_recovery: args.fix, until: wait.map(|wait| wait.names_due) };
    let resolving = args.source.resolve(parse_targets(&args.targets)?, lookup);
    let resolved = match wait {
        Some(wait) => wait.within_deadline(resolving).await,
        None => Some(resolving.await),
    };
    let Some((source, selection)) = resolved.transpose()? else {
        let answer =
            Diagnosed::stopped("the wait timed out; the cluster has not answered".to_owned(), Verdict::TimedOut);
        return output.write(&answer.report).map(|()| answer.verdict);
    };
    let recovery = |selection| {
        Ok::<_, Failure>(retry::request(source.cluster_for("--fix")?, selection, &args.recovery, deadline, &output))
    };
    let look = async |selection: &Selection| {
        let request = Request {
            source: &source,
            selection,
            options: &options,
            policy: &policy,
            wait,
            until_final: args.until_final,
            fail_on: output.fail_on,
        };
        progress::showing(args.wait, async |progress| diagnose(request, progress).await).await
    };
    // An unfinished recovery may have deleted the very pod that a wait would look for.
    if args.fix && (!args.wait || recovery(&selection)?.has_unfinished().await?) {
        return retry::recover(recovery(&selection)?, &args.recovery, &output, async || None).await;
    }
    let mut answer = look(&selection).await?;
    let failed = answer.failed_in_wait.take().filter(|_| args.fix);
    if let Some(FailedInWait { selection, has_unfinished }) = &failed {
        let wait_for_the_rest = async || match *has_unfinished && !args.recovery.settings().dry_run {
            true => Some(look(selection).await.unwrap_or_else(|it| Diagnosed::stopped(it.message, Verdict::Unchecked))),
            false => None,
        };
        return retry::recover(recovery(selection)?, &args.recovery, &output, wait_for_the_rest).await;
    }
    answer.report.recoveries = args.fix.then(Vec::new);
    output.write(&answer.report)?;
    Ok(answer.verdict)
}
