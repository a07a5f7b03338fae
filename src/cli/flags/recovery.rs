//! The flags that `nbv retry` and `nbv diagnose --fix` share.

use std::num::NonZeroUsize;

use super::build::BuildFlags;
use crate::execute::Settings;
use crate::k8s::Quantity;
use crate::recovery::{RecoveryOptions, Strategy};

#[derive(clap::Args)]
#[command(next_help_heading = "Recovery")]
pub struct RecoveryFlags {
    /// How to run it again; `same` retries even a lasting failure unchanged [default: auto]
    #[arg(long, value_name = "STRATEGY")]
    strategy: Option<StrategyChoice>,
    /// Recover every failed workload, without naming each
    #[arg(long)]
    pub all: bool,
    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before acting
    #[arg(short, long, env = "NBV_YES", value_parser = clap::builder::FalseyValueParser::new())]
    pub yes: bool,
    /// Never change to another strategy
    #[arg(long, env = "NBV_NO_FALLBACK", value_parser = clap::builder::FalseyValueParser::new())]
    no_fallback: bool,
    /// Forget the earlier attempts, and start a new count
    #[arg(long)]
    reset: bool,
    /// Retry an OOM kill with a doubled memory limit, up to this much, such as 8Gi
    #[arg(long, env = "NBV_MAX_MEMORY", value_name = "QUANTITY", value_parser = parse_memory)]
    max_memory: Option<Quantity>,
    /// On OpenShift, recreate a pod under this SCC [default: the one that it ran under]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    scc: Option<String>,
    /// How many workloads are recovered at a time
    #[arg(long, env = "NBV_CONCURRENCY", value_name = "N", default_value = "4")]
    concurrency: NonZeroUsize,
    #[command(flatten)]
    build: BuildFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum StrategyChoice {
    Auto,
    Same,
    S2i,
    Tekton,
    Prebuilt,
}

impl RecoveryFlags {
    /// A given flag that means nothing without a recovery. Those that a CI may set once for every step do not count.
    pub fn one_that_needs_a_recovery(&self) -> Option<&'static str> {
        let flags = [
            ("--strategy", self.strategy.is_some()),
            ("--all", self.all),
            ("--dry-run", self.dry_run),
            ("--reset", self.reset),
            ("--scc", self.scc.is_some()),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    pub fn options(&self) -> RecoveryOptions {
        let strategy = self.strategy.and_then(|choice| match choice {
            StrategyChoice::Auto => None,
            StrategyChoice::Same => Some(Strategy::Same),
            StrategyChoice::S2i => Some(Strategy::S2i),
            StrategyChoice::Tekton => Some(Strategy::Tekton),
            StrategyChoice::Prebuilt => Some(Strategy::Prebuilt),
        });
        RecoveryOptions {
            strategy,
            may_fall_back: !self.no_fallback,
            max_memory: self.max_memory,
            scc: self.scc.clone(),
            build: self.build.options(),
        }
    }

    pub fn settings(&self) -> Settings {
        Settings {
            options: self.options(),
            dry_run: self.dry_run,
            reset: self.reset,
            concurrency: self.concurrency.get(),
        }
    }
}

/// `512m` is half a byte, and `512` is bytes: both are slips for `512Mi`.
fn parse_memory(text: &str) -> Result<Quantity, String> {
    let amount = text.parse().ok().filter(|amount| *amount >= Quantity::whole(1_000_000));
    amount.ok_or_else(|| "write an amount of memory such as 512Mi or 8Gi".to_owned())
}
