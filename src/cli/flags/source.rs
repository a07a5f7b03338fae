//! Where the snapshot comes from: a cluster, with kubectl's flags, or files.

use std::path::PathBuf;
use std::time::Duration;

use super::{BackoffFlags, LONGEST_DURATION, parse_duration};
use crate::cluster::{Cluster, ConnectOptions};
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
    /// The kubeconfig context
    #[arg(long, env = "NBV_CONTEXT")]
    context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// How long one request may take; 0 for no limit
    #[arg(long, env = "NBV_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    request_timeout: Duration,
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
        let cluster = Cluster::connect(ConnectOptions {
            kubeconfig: self.kubeconfig,
            context: self.context,
            as_user: self.as_user,
            as_groups: self.as_groups,
            request_timeout: if self.request_timeout.is_zero() { LONGEST_DURATION } else { self.request_timeout },
            backoff: self.backoff.policy(),
        })
        .await
        .map_err(|failure| spelling::unresolved(&selection, &failure.message).unwrap_or(failure))?;
        spelling::resolve_in_cluster(&mut selection, &cluster).await?;
        if !self.all_namespaces {
            selection.namespace.get_or_insert_with(|| cluster.default_namespace.clone());
        }
        Ok((Source::Cluster(Box::new(cluster)), selection))
    }
}
