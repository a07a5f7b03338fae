//! `nbv diagnose`.

use super::Verdict;
use super::flags::{SourceFlags, parse_targets};
use crate::failure::Failure;

/// Say why a workload is failing, and whether a retry will help
#[derive(clap::Args)]
pub struct Args {
    /// KIND [NAME...] or KIND/NAME... [default: the whole namespace]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    source: SourceFlags,
}

pub async fn run(args: Args) -> Result<Verdict, Failure> {
    args.source.resolve(parse_targets(&args.targets)?).await?;
    Ok(Verdict::Unchecked)
}
