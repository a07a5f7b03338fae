//! Which cluster to talk to and as whom, with kubectl's flags.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, ValueHint};

use super::{LONGEST_DURATION, parse_duration};
use crate::backoff::Backoff;
use crate::cluster::{Cluster, ConnectOptions, Entry, Overrides};
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ConnectionFlags {
    /// The kubeconfig context
    #[arg(long, env = "NBV_CONTEXT")]
    context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod's service account]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    kubeconfig: Option<OsString>,
    /// The user to impersonate
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// A group to impersonate
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// The UID to impersonate
    #[arg(long, value_name = "UID", requires = "as_user")]
    as_uid: Option<String>,
    /// How long one request may take; 0 for no limit
    #[arg(long, env = "NBV_REQUEST_TIMEOUT", value_name = "DURATION", default_value = "20s", value_parser = parse_duration)]
    request_timeout: Duration,
    #[command(flatten)]
    overrides: OverrideFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Instead of the context's")]
struct OverrideFlags {
    /// The kubeconfig cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig user
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// A bearer token
    #[arg(long, allow_hyphen_values = true)]
    token: Option<String>,
    /// The certificate to log in with
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    client_certificate: Option<String>,
    /// Its key
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    client_key: Option<String>,
    /// The authority that signed the server's certificate
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    certificate_authority: Option<String>,
    /// The name that the server's certificate must have
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// Accept any certificate from the server
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    insecure_skip_tls_verify: Option<bool>,
    /// Ask for replies that are not compressed
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    disable_compression: Option<bool>,
}

impl ConnectionFlags {
    pub async fn connect(self, backoff: Backoff) -> Result<Cluster, Failure> {
        Cluster::connect(self.options(backoff)?).await
    }

    /// Fails where a credential plugin might ask for a login.
    pub async fn connect_unattended(self, backoff: Backoff) -> Result<Cluster, Failure> {
        Cluster::connect(ConnectOptions { may_prompt: false, ..self.options(backoff)? }).await
    }

    pub fn names_in_kubeconfig(&self, entry: Entry) -> Result<Vec<String>, Failure> {
        entry.names(self.kubeconfig().as_deref())
    }

    fn kubeconfig(&self) -> Option<PathBuf> {
        self.kubeconfig.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    fn options(self, backoff: Backoff) -> Result<ConnectOptions, Failure> {
        let (kubeconfig, flags) = (self.kubeconfig(), self.overrides);
        let overrides = Overrides {
            cluster: flags.cluster.unwrap_or_default(),
            user: flags.user.unwrap_or_default(),
            server: flags.server.unwrap_or_default(),
            certificate_authority: flags.certificate_authority.unwrap_or_default(),
            tls_server_name: flags.tls_server_name.unwrap_or_default(),
            insecure_skip_tls_verify: flags.insecure_skip_tls_verify.unwrap_or_default(),
            disable_compression: flags.disable_compression.unwrap_or_default(),
            token: flags.token.unwrap_or_default(),
            client_certificate: flags.client_certificate.unwrap_or_default(),
            client_key: flags.client_key.unwrap_or_default(),
            as_user: self.as_user.unwrap_or_default(),
            as_uid: self.as_uid.unwrap_or_default(),
            as_groups: self.as_groups,
        };
        if overrides.insecure_skip_tls_verify && !overrides.certificate_authority.is_empty() {
            let message = "--certificate-authority and --insecure-skip-tls-verify cannot be combined";
            return Err(Failure::usage(message, "give one or the other"));
        }
        // clap would quote the value in its own message. Blanks alone must not fall back on the kubeconfig's user.
        let token = overrides.token.trim();
        if token.contains(char::is_control) || token.is_empty() && !overrides.token.is_empty() {
            return Err(Failure::usage("the value of --token is not a token", "pass it on one line"));
        }
        Ok(ConnectOptions {
            kubeconfig,
            context: self.context.filter(|name| !name.is_empty()),
            overrides,
            may_prompt: true,
            request_timeout: if self.request_timeout.is_zero() { LONGEST_DURATION } else { self.request_timeout },
            backoff,
        })
    }
}
