//! Finds credentials as kubectl does: `--kubeconfig`, `KUBECONFIG`, the home folder, then the pod.

use std::path::PathBuf;
use std::time::Duration;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use super::Cluster;
use super::error::root_cause;
use crate::backoff::Backoff;
use crate::failure::{Failure, closest};

const OFFLINE_HINT: &str = "or diagnose saved output with -f FILE";

pub struct ConnectOptions {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub as_user: Option<String>,
    pub as_groups: Vec<String>,
    pub request_timeout: Duration,
    pub backoff: Backoff,
}

impl Cluster {
    /// Sends no request.
    pub async fn connect(options: ConnectOptions) -> Result<Self, Failure> {
        let (mut config, context) = load_config(&options).await?;
        if options.as_user.is_some() {
            config.auth_info.impersonate = options.as_user;
            config.auth_info.impersonate_groups = Some(options.as_groups);
        }
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = build_client(config, options.request_timeout).await?;
        Ok(Self {
            request_timeout: options.request_timeout,
            context,
            context_is_named: options.context.is_some(),
            ..Self::new(client, server, options.backoff, jiff::Timestamp::now())
        })
    }
}

/// A credential plugin runs here, and it can block or wait for a browser login.
async fn build_client(config: Config, patience: Duration) -> Result<kube::Client, Failure> {
    const LOGIN_TIME: Duration = Duration::from_secs(120);
    let is_attended = std::io::IsTerminal::is_terminal(&std::io::stdin());
    let patience = if is_attended { patience.max(LOGIN_TIME) } else { patience };
    let building = tokio::task::spawn_blocking(|| super::client::build(config));
    let why = match tokio::time::timeout(patience, building).await {
        Ok(Ok(Ok(client))) => return Ok(client),
        Ok(Ok(Err(error))) => root_cause(&error),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the credential plugin did not finish".to_owned(),
    };
    Err(Failure::cannot_check(
        format!("cannot use the kubeconfig's credentials: {why}"),
        "log in again, and check that `kubectl get pods` works",
    ))
}

async fn load_config(options: &ConnectOptions) -> Result<(Config, Option<String>), Failure> {
    let Some(kubeconfig) = read_kubeconfig(options)? else {
        let no_credentials = || {
            let next_step = format!("log in to a cluster, pass --kubeconfig FILE, {OFFLINE_HINT}");
            Failure::cannot_check("found no kubeconfig, and nbv is not running in a pod", next_step)
        };
        let in_cluster = Config::incluster().ok().filter(|_| options.context.is_none());
        return in_cluster.map(|config| (config, None)).ok_or_else(no_credentials);
    };
    let names: Vec<&str> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let wanted = options.context.clone().or(kubeconfig.current_context.clone()).unwrap_or_default();
    if !names.contains(&wanted.as_str()) {
        let message = match wanted.as_str() {
            "" => "the kubeconfig has no current context".to_owned(),
            _ => format!("the kubeconfig has no context {wanted}"),
        };
        let next_step = match closest(&wanted, names.iter().copied()) {
            _ if names.is_empty() => format!("log in to a cluster, {OFFLINE_HINT}"),
            Some(close) if !wanted.is_empty() => format!("did you mean --context {close}?"),
            _ => format!("pass --context with one of: {}", names.join(", ")),
        };
        return Err(Failure::cannot_check(message, next_step));
    }
    let choice = KubeConfigOptions { context: Some(wanted.clone()), ..KubeConfigOptions::default() };
    let config = Config::from_custom_kubeconfig(kubeconfig, &choice).await.map_err(|error| {
        Failure::cannot_check(format!("cannot use context {wanted}: {error}"), "check it with `kubectl config view`")
    })?;
    Ok((config, Some(wanted)))
}

fn read_kubeconfig(options: &ConnectOptions) -> Result<Option<Kubeconfig>, Failure> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let paths: Vec<PathBuf> = match (&options.kubeconfig, listed) {
        (Some(path), _) => vec![path.clone()],
        // kubectl passes over the listed files that do not exist.
        (None, Some(list)) => std::env::split_paths(&list).filter(|path| path.exists()).collect(),
        (None, None) => std::env::home_dir()
            .map(|home| home.join(".kube/config"))
            .into_iter()
            .filter(|path| path.exists())
            .collect(),
    };
    let mut merged: Option<Kubeconfig> = None;
    for path in paths {
        let next = Kubeconfig::read_from(&path).and_then(|next| match merged.take() {
            Some(earlier) => earlier.merge(next),
            None => Ok(next),
        });
        merged = Some(next.map_err(|error| {
            // A YAML error goes on to quote the file, which holds credentials.
            let why = root_cause(&error).lines().next().unwrap_or_default().to_owned();
            let message = format!("cannot read the kubeconfig {}: {why}", path.display());
            Failure::cannot_check(message, format!("pass another with --kubeconfig, {OFFLINE_HINT}"))
        })?);
    }
    Ok(merged)
}
