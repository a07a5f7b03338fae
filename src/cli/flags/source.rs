//! Where the snapshot comes from: a cluster, with kubectl's flags, or files.

use std::path::PathBuf;

use super::{BackoffFlags, ConnectionFlags};
use crate::failure::Failure;
use crate::k8s::LabelSelector;
use crate::snapshot::{KindOrName, Selection};
use crate::source::{Source, spelling};

#[derive(clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    /// The namespace [default: the context's; with -f, every namespace]
    #[arg(short, long, env = "NBV_NAMESPACE")]
    namespace: Option<String>,
    /// Cover every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only objects with these labels, such as app=train
    #[arg(short = 'l', long)]
    selector: Option<LabelSelector>,
    /// Read saved or pasted text, a folder or an archive instead of a cluster; - is standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// With -f, a container's log
    #[arg(long = "log", value_name = "[POD/]CONTAINER=FILE", requires = "files")]
    logs: Vec<String>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    pub backoff: BackoffFlags,
}

impl SourceFlags {
    pub async fn resolve(self, targets: Vec<KindOrName>) -> Result<(Source, Selection), Failure> {
        let namespace = self.namespace.filter(|namespace| !namespace.is_empty() && !self.all_namespaces);
        let mut selection = Selection { namespace, targets, labels: self.selector };
        if selection.names_objects() && selection.labels.is_some() {
            return Err(Failure::usage("a name and -l cannot be combined", "give one or the other"));
        }
        if !self.files.is_empty() {
            return Ok((Source::Files { paths: self.files, logs: self.logs }, selection));
        }
        if selection.names_objects() && self.all_namespaces {
            return Err(Failure::usage(
                "a name cannot be looked up across all namespaces",
                "replace -A with -n NAMESPACE",
            ));
        }
        let cluster = self
            .connection
            .connect(self.backoff.policy())
            .await
            .map_err(|failure| spelling::unresolved(&selection, &failure.message).unwrap_or(failure))?;
        spelling::resolve_in_cluster(&mut selection, &cluster).await?;
        if !self.all_namespaces {
            selection.namespace.get_or_insert_with(|| cluster.default_namespace.clone());
        }
        Ok((Source::Cluster(Box::new(cluster)), selection))
    }
}
