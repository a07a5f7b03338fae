//! `nbv check`.

use std::path::PathBuf;

use super::flags::{BackoffFlags, ConnectionFlags, OutputFlags};
use super::progress;
use crate::app::Verdict;
use crate::app::check::{Request, check};
use crate::cluster::registry::Registries;
use crate::failure::Failure;
use crate::source::files::manifests;

const EXAMPLES: &str = "\
Examples:
  nbv check -f job.yaml -n ml             would this job start?
  nbv check -f manifests/                 every manifest in a folder
  helm template train ./chart | nbv check -f -
  kustomize build overlays/prod | nbv check -f - --fail-on warning";

/// Say what would fail if manifests were submitted, and change nothing
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file or a folder of manifests; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Folders are always read to their depth, so this only keeps kubectl's habit working
    #[arg(short = 'R', long, hide = true)]
    recursive: bool,
    /// The namespace of the objects that name none [default: the context's]
    #[arg(short, long, env = "NBV_NAMESPACE")]
    namespace: Option<String>,
    /// Accept plain HTTP and unverified certificates from the registries of the images
    #[arg(long)]
    insecure_registry: bool,
    /// Ask no registry about the images
    #[arg(long, env = "NBV_NO_REGISTRY", value_parser = clap::builder::FalseyValueParser::new())]
    no_registry: bool,
    #[command(flatten, next_help_heading = "Cluster")]
    connection: ConnectionFlags,
    #[command(flatten)]
    backoff: BackoffFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub async fn run(args: Args) -> Result<Verdict, Failure> {
    let output = args.output.resolve()?;
    let manifests = manifests::load(&args.files)?;
    let cluster = args.connection.connect(args.backoff.policy()).await?;
    let request = Request {
        cluster: &cluster,
        manifests,
        namespace: args.namespace.filter(|it| !it.is_empty()).unwrap_or_else(|| cluster.default_namespace.clone()),
        registries: (!args.no_registry).then(|| Registries::new(args.insecure_registry)),
        fail_on: output.fail_on,
    };
    let answer = progress::showing(false, async |progress| check(request, progress).await).await?;
    output.write(&answer.report)?;
    Ok(answer.verdict)
}
