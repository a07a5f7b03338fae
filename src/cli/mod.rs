//! The command line: one thin file a subcommand, and the one place that picks the exit code.

mod causes;
mod check;
mod complete;
mod completions;
mod diagnose;
mod flags;
#[cfg(test)]
mod generated;
mod output;
mod podgroup;
mod progress;
mod retry;
mod signals;
mod snapshot;
mod terminal;
mod words;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::app::Verdict;
use crate::failure::{Failure, FailureKind};

const EXAMPLES: &str = "\
Examples:
  nbv diagnose pod train-0            why is this pod failing?
  nbv diagnose job/validate --wait    a CI step: wait for success or a lasting failure
  nbv check -f job.yaml               would it fail if it were submitted?
  nbv podgroup explain train          which task blocks this gang?
  nbv diagnose -f ticket.txt          from saved JSON, YAML or `kubectl describe` text

Exit codes:
  0  nothing is failing, or it recovered
  1  something is failing or blocked, or would fail
  2  wrong usage
  3  could not check
  4  a wait or a recovery reached its deadline";

/// Names the root cause of failing Kubernetes and OpenShift workloads, and recovers them
#[derive(Parser)]
#[command(name = "nbv", version, max_term_width = 100, args_override_self = true, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diagnose(Box<diagnose::Args>),
    Check(Box<check::Args>),
    Podgroup(Box<podgroup::Args>),
    Snapshot(Box<snapshot::Args>),
    Retry(Box<retry::Args>),
    Causes(causes::Args),
    Completions(completions::Args),
}

/// Runs nbv on a command line, whose first word is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    // kube and the registry client must agree on one TLS provider. An earlier choice is as good.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let arguments: Vec<OsString> = as_typed(arguments).collect();
    // Not a subcommand, so that neither the help nor a "did you mean" can offer it.
    if let [_, word, before, after] = &arguments[..]
        && word == "__complete"
    {
        let _ = block_on(complete::run(&before.to_string_lossy(), &after.to_string_lossy()));
        return ExitCode::SUCCESS;
    }
    let root = Cli::command();
    let arguments = words::subcommand_first(&root, arguments);
    let outcome = match root.try_get_matches_from(arguments).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => block_on(dispatch(cli.command)),
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { 2 } else { 0 });
        }
    };
    ExitCode::from(match outcome {
        Ok(Verdict::Fine) => 0,
        Ok(Verdict::Failing) => 1,
        Ok(Verdict::Unchecked) => 3,
        Ok(Verdict::TimedOut) => 4,
        Err(failure) => {
            output::print_failure(&failure);
            if failure.kind == FailureKind::Usage { 2 } else { 3 }
        }
    })
}

/// kubectl and oc run a plugin by its file's name, `kubectl-nbv`. Help should show what the user typed.
fn as_typed(arguments: impl IntoIterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut arguments = arguments.into_iter();
    let program = arguments.next().map(|program| match Path::new(&program).file_stem().and_then(OsStr::to_str) {
        Some(plugin @ ("kubectl-nbv" | "oc-nbv")) => plugin.replace('-', " ").into(),
        _ => program,
    });
    program.into_iter().chain(arguments)
}

async fn dispatch(command: Command) -> Result<Verdict, Failure> {
    // Redaction builds its tables on first use, which can happen while the cluster answers.
    let _ = std::thread::Builder::new().spawn(|| _ = crate::redact::text("any text"));
    match command {
        Command::Diagnose(args) => diagnose::run(*args).await,
        Command::Check(args) => check::run(*args).await,
        Command::Podgroup(args) => podgroup::run(*args).await,
        Command::Snapshot(args) => snapshot::run(*args).await,
        Command::Retry(args) => retry::run(*args).await,
        Command::Causes(args) => causes::run(&args),
        Command::Completions(args) => completions::run(&args),
    }
}

fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
        Failure::cannot_check(format!("cannot start: {error}"), "check the limits on open files and threads")
    })?;
    let outcome = runtime.block_on(work);
    // A stuck credential plugin or DNS lookup must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
