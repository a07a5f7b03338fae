//! The command line: one thin file a subcommand, and the one place that picks the exit code.

mod causes;
mod diagnose;
mod flags;
mod output;
mod podgroup;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::{Failure, FailureKind};

/// Names the root cause of failing Kubernetes and OpenShift workloads, and recovers them
#[derive(Parser)]
#[command(name = "nbv", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Diagnose(Box<diagnose::Args>),
    Podgroup(Box<podgroup::Args>),
    Causes(causes::Args),
}

/// What a command that ran to its end found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Fine,
    Failing,
    /// Too little evidence to call it fine.
    Unchecked,
    TimedOut,
}

/// Runs nbv on a command line, whose first word is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    // kube and the registry client must agree on one TLS provider. An earlier choice is as good.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = match Cli::try_parse_from(arguments) {
        Ok(cli) => block_on(cli.command),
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

fn block_on(command: Command) -> Result<Verdict, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
        Failure::cannot_check(format!("cannot start: {error}"), "check the limits on open files and threads")
    })?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Diagnose(args) => diagnose::run(*args).await,
            Command::Podgroup(args) => podgroup::run(*args).await,
            Command::Causes(args) => causes::run(&args),
        }
    });
    // A stuck credential plugin or DNS lookup must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
