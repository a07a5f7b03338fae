//! Finds credentials as kubectl does: `--kubeconfig`, `KUBECONFIG`, the home folder, then the pod.

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Context, ExecAuthCluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::error::root_cause;
use super::overrides::{Overrides, given};
use super::proxy::{Proxy, without_login};
use super::{Cluster, credentials};
use crate::backoff::Backoff;
use crate::failure::{Failure, closest};

const OFFLINE_HINT: &str = "or diagnose saved output with -f FILE";
const VIEW_HINT: &str = "check it with `kubectl config view`";

pub struct ConnectOptions {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    pub overrides: Overrides,
    /// Whether a credential plugin may run although it might ask the user to log in.
    pub may_prompt: bool,
    pub request_timeout: Duration,
    pub backoff: Backoff,
}

/// What a kubeconfig has under a name.
#[derive(Clone, Copy)]
pub enum Entry {
    Context,
    Cluster,
    User,
}

impl Entry {
    /// `file` is that of `--kubeconfig`.
    pub fn names(self, file: Option<&Path>) -> Result<Vec<String>, Failure> {
        Ok(self.names_in(&read_kubeconfig(file)?.unwrap_or_default()))
    }

    fn names_in(self, kubeconfig: &Kubeconfig) -> Vec<String> {
        match self {
            Self::Context => kubeconfig.contexts.iter().map(|it| it.name.clone()).collect(),
            Self::Cluster => kubeconfig.clusters.iter().map(|it| it.name.clone()).collect(),
            Self::User => kubeconfig.auth_infos.iter().map(|it| it.name.clone()).collect(),
        }
    }

    fn missing(self, wanted: &str, kubeconfig: &Kubeconfig) -> Failure {
        let noun = match self {
            Self::Context => "context",
            Self::Cluster => "cluster",
            Self::User => "user",
        };
        let message = match wanted {
            "" => format!("the kubeconfig has no current {noun}"),
            _ => format!("the kubeconfig has no {noun} {wanted}"),
        };
        let names = self.names_in(kubeconfig);
        let next_step = match closest(wanted, names.iter().map(String::as_str)) {
            _ if names.is_empty() => format!("log in to a cluster, {OFFLINE_HINT}"),
            Some(close) if !wanted.is_empty() => format!("did you mean --{noun} {close}?"),
            _ => format!("pass --{noun} with one of: {}", names.join(", ")),
        };
        Failure::cannot_check(message, next_step)
    }
}

impl Cluster {
    /// Sends no request.
    pub async fn connect(options: ConnectOptions) -> Result<Self, Failure> {
        let Choice { mut config, context, proxy } = choose(&options)?;
        if !options.may_prompt && credentials::may_log_in(&config.auth_info) {
            return Err(Failure::cannot_check("the credential plugin might ask for a login", VIEW_HINT));
        }
        let server = without_login(&config.cluster_url);
        config.proxy_url = proxy.as_ref().map(|proxy| proxy.url.clone());
        let client = build_client(config, options.request_timeout).await?;
        Ok(Self {
            request_timeout: options.request_timeout,
            context,
            context_is_named: options.context.is_some(),
            is_redirected: options.overrides.redirects(),
            connection_flags: options.overrides.to_repeat(options.kubeconfig.as_deref(), &server),
            proxy,
            ..Self::new(client, server, options.backoff, jiff::Timestamp::now())
        })
    }

    /// Where a write would land, for someone who is asked to agree to it. `None` on a pod's own credentials.
    pub fn place(&self) -> Option<String> {
        match self.is_redirected {
            true => Some(format!("server {}", self.server)),
            false => self.context.as_ref().map(|context| format!("context {context}")),
        }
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
        format!("cannot use the credentials: {why}"),
        "log in again, and check that `kubectl get pods` works",
    ))
}

struct Choice {
    config: Config,
    context: Option<String>,
    proxy: Option<Proxy>,
}

fn variable(name: &str) -> Option<String> {
    given(&std::env::var(name).ok()?)
}

fn choose(options: &ConnectOptions) -> Result<Choice, Failure> {
    let (found, flags) = (read_kubeconfig(options.kubeconfig.as_deref())?, &options.overrides);
    let (has_file, kubeconfig) = (found.is_some(), found.unwrap_or_default());
    let pod = Config::incluster().ok().map(|mut pod| {
        pod.default_namespace = variable("POD_NAMESPACE").unwrap_or(pod.default_namespace.trim().to_owned());
        pod
    });
    let name = options.context.clone().or(kubeconfig.current_context.clone());
    let entry = kubeconfig.contexts.iter().find(|it| Some(&it.name) == name.as_ref());
    let context = match (entry, &name, &pod) {
        (Some(entry), ..) => entry.context.clone().unwrap_or_default(),
        (None, None, _) if flags.redirects() => Context::default(),
        (None, None, Some(pod)) if flags.user.is_empty() => return as_service_account(pod.clone(), flags),
        (None, _, None) if !has_file => {
            let next_step = format!("log in to a cluster, pass --kubeconfig FILE or --server URL, {OFFLINE_HINT}");
            return Err(Failure::cannot_check("found no kubeconfig, and nbv is not running in a pod", next_step));
        }
        (None, ..) => return Err(Entry::Context.missing(&name.unwrap_or_default(), &kubeconfig)),
    };
    let (cluster, user) = cluster_and_user(&kubeconfig, &context, flags)?;
    let mut config = config_of(&cluster, user, flags)?;
    // In a pod, kubectl falls back on the pod's namespace even if the server comes from elsewhere.
    let namespace = context.namespace.as_deref().and_then(given).or(pod.map(|pod| pod.default_namespace));
    config.default_namespace = namespace.unwrap_or(config.default_namespace);
    let proxy = Proxy::for_server(&config.cluster_url, cluster.proxy_url.as_deref().and_then(given), variable)?;
    Ok(Choice { config, context: name, proxy })
}

/// The address is the cluster's own Service, which no proxy is asked for.
fn as_service_account(pod: Config, flags: &Overrides) -> Result<Choice, Failure> {
    let mut cluster = kube::config::Cluster {
        server: Some(pod.cluster_url.to_string()),
        certificate_authority: pod.root_cert_file.as_ref().map(|path| path.display().to_string()),
        ..Default::default()
    };
    flags.apply_to_cluster(&mut cluster);
    let mut config = config_of(&cluster, pod.auth_info, flags)?;
    config.root_cert_file = pod.root_cert_file.filter(|_| flags.certificate_authority.is_empty());
    config.default_namespace = pod.default_namespace;
    Ok(Choice { config, context: None, proxy: None })
}

fn cluster_and_user(
    kubeconfig: &Kubeconfig,
    context: &Context,
    flags: &Overrides,
) -> Result<(kube::config::Cluster, AuthInfo), Failure> {
    let name = given(&flags.cluster).unwrap_or(context.cluster.clone());
    let mut cluster = match kubeconfig.clusters.iter().find(|it| it.name == name) {
        Some(entry) => entry.cluster.clone().unwrap_or_default(),
        None if flags.cluster.is_empty() && !flags.server.is_empty() => Default::default(),
        None => return Err(Entry::Cluster.missing(&name, kubeconfig)),
    };
    cluster.certificate_authority.take_if(credentials::is_no_file);
    cluster.certificate_authority_data.take_if(|data| data.is_empty());
    flags.apply_to_cluster(&mut cluster);
    let name = given(&flags.user).or(context.user.clone());
    match kubeconfig.auth_infos.iter().find(|it| Some(&it.name) == name.as_ref()) {
        None if !flags.user.is_empty() => Err(Entry::User.missing(&flags.user, kubeconfig)),
        entry => Ok((cluster, entry.and_then(|it| it.auth_info.clone()).unwrap_or_default())),
    }
}

/// kube's own loader reads the proxy variables by other rules, and fails on a `NO_PROXY` that Go accepts.
fn config_of(cluster: &kube::config::Cluster, mut user: AuthInfo, flags: &Overrides) -> Result<Config, Failure> {
    let address = cluster.server.clone().unwrap_or_default();
    let has_scheme = address.contains("://");
    let address = if has_scheme { address } else { format!("http://{address}") };
    let url = address.parse().ok().filter(|url: &Uri| matches!(url.scheme_str(), Some("http" | "https")));
    let mut config =
        Config::new(url.ok_or_else(|| {
            Failure::cannot_check("the server's address is not a URL", "write it as https://HOST:PORT")
        })?);
    let bad_authority = |why: String| {
        let next_step = "check --certificate-authority, or the cluster's entry in the kubeconfig";
        Failure::cannot_check(format!("cannot use the certificate authority: {why}"), next_step)
    };
    let details = ExecAuthCluster::try_from(cluster).map_err(|error| bad_authority(error.to_string()))?;
    if let Some(pem) = &details.certificate_authority_data {
        if cluster.insecure_skip_tls_verify == Some(true) && config.cluster_url.scheme_str() == Some("https") {
            return Err(bad_authority("the cluster's entry also has insecure-skip-tls-verify".to_owned()));
        }
        let certificates = CertificateDer::pem_slice_iter(pem).map(|it| it.map(|certificate| certificate.to_vec()));
        let certificates: Result<_, _> = certificates.collect();
        config.root_cert = Some(certificates.map_err(|_| bad_authority("it is not PEM".to_owned()))?);
    }
    if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some(details);
    }
    // kubectl sends no credentials in the clear. nbv does only where the kubeconfig itself pairs the two.
    let is_paired = has_scheme && !flags.redirects() && flags.user.is_empty() && flags.token.is_empty();
    flags.apply_to_user(&mut user);
    if config.cluster_url.scheme_str() == Some("http") && !is_paired {
        let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
        user =
            AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, ..Default::default() };
    }
    config.auth_info = credentials::as_kubectl_reads(user)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name.as_deref().and_then(given);
    Ok(config)
}

fn read_kubeconfig(file: Option<&Path>) -> Result<Option<Kubeconfig>, Failure> {
    let listed = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
    let paths: Vec<PathBuf> = match (file, listed) {
        (Some(path), _) => vec![path.to_owned()],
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
        let next = Kubeconfig::read_from(&path).and_then(|mut next| {
            // kubectl writes `current-context: ""`, and takes the first that is not empty.
            next.current_context.take_if(|name| name.is_empty());
            merged.take().unwrap_or_default().merge(next)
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
