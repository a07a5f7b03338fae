//! `nbv diagnose`.

use super::flags::{DeadlineFlag, OutputFlags, RecoveryFlags, SourceFlags, parse_targets};
use super::{Verdict, builders, retry};
use crate::diagnose::diagnose;
use crate::failure::Failure;
use crate::gather::gather;
use crate::recovery;
use crate::report::DiagnosisReport;
use crate::snapshot::Snapshot;
use crate::wait::{self, WaitEnd};

const EXAMPLES: &str = "\
Examples:
  nbv diagnose pod train-0 -n ml          why is this pod failing?
  nbv diagnose -n ml                      what is failing in this namespace?
  nbv diagnose job/validate --wait        a CI step: wait for success or a lasting failure
  nbv diagnose pod train-0 --fix          recover it, if that can work
  kubectl describe pod train-0 | nbv diagnose -f -";

/// Say why a workload is failing, and whether a retry will help
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// KIND [NAME...] or KIND/NAME... [default: the whole namespace]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    /// Wait until it succeeds or is Ready, or fails in a way that cannot clear
    #[arg(long)]
    wait: bool,
    /// Recover what is failing, where running it again can help
    #[arg(long)]
    fix: bool,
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
    if let Some(flag) = args.recovery.one_that_needs_a_recovery().filter(|_| !args.fix) {
        return Err(Failure::usage(format!("{flag} is about a recovery"), "add --fix, or use `nbv retry`"));
    }
    let (options, policy) = (args.recovery.options(), args.source.backoff.policy());
    let examine = |snapshot: &Snapshot| {
        let mut diagnosis = diagnose(snapshot);
        diagnosis.check_selection(snapshot)?;
        recovery::review(snapshot, &mut diagnosis, &options, &policy);
        Ok::<_, Failure>(diagnosis)
    };
    let (source, selection) = args.source.resolve(parse_targets(&args.targets)?).await?;
    let request =
        || Ok::<_, Failure>(retry::request(source.cluster_for("--fix")?, &selection, &args.recovery, deadline));
    let fix = async || retry::recover(request()?, &args.recovery, &output).await;
    // An unfinished recovery may have deleted the very pod that a wait would look for.
    if args.fix && (!args.wait || request()?.has_unfinished().await?) {
        return fix().await;
    }
    let (ending, snapshot) = if args.wait {
        let cluster = source.cluster_for("--wait")?;
        let judge = |snapshot: &Snapshot| Ok(wait::outlook::of_diagnosis(snapshot, &examine(snapshot)?));
        let (ending, snapshot) =
            wait::wait(cluster, &selection, deadline, async || gather(cluster, &selection).await, judge).await?;
        (Some(ending), snapshot)
    } else {
        (None, source.read(selection.clone()).await?)
    };
    if args.fix && matches!(ending, Some(WaitEnd::Failed)) {
        return fix().await;
    }
    let diagnosis = examine(&snapshot)?;
    let (snapshot, has_changed) = builders::add(&source, snapshot, &diagnosis.findings, &options.build).await;
    let mut report = DiagnosisReport::from(if has_changed { examine(&snapshot)? } else { diagnosis });
    report.findings.iter_mut().for_each(|finding| recovery::recommend(&snapshot, finding, &options.build));
    report.interruption = ending.as_ref().and_then(WaitEnd::interruption);
    report.recoveries = args.fix.then(Vec::new);
    output.write(&report)?;
    Ok(Verdict::of(&report.findings, &report.gaps, ending.as_ref(), output.fail_on))
}
