//! Which cluster to talk to and as whom, with kubectl's flags.

use std::path::PathBuf;
use std::time::Duration;

use super::{LONGEST_DURATION, parse_duration};
use crate::backoff::Backoff;
use crate::cluster::{Cluster, ConnectOptions};
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ConnectionFlags {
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
}

impl ConnectionFlags {
    pub async fn connect(self, backoff: Backoff) -> Result<Cluster, Failure> {
        Cluster::connect(ConnectOptions {
            kubeconfig: self.kubeconfig,
            context: self.context,
            as_user: self.as_user,
            as_groups: self.as_groups,
            request_timeout: if self.request_timeout.is_zero() { LONGEST_DURATION } else { self.request_timeout },
            backoff,
        })
        .await
    }
}
