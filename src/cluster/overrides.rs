//! kubectl's flags that override a kubeconfig's entries, and its rules for how they combine.

use std::path::Path;

use kube::config::{AuthInfo, Cluster};

/// An empty value is a flag that was not given, as in kubectl. There is no `Debug`, because of the token.
#[derive(Default)]
pub struct Overrides {
    pub cluster: String,
    pub user: String,
    pub server: String,
    pub certificate_authority: String,
    pub tls_server_name: String,
    pub insecure_skip_tls_verify: bool,
    pub disable_compression: bool,
    pub token: String,
    pub client_certificate: String,
    pub client_key: String,
    pub as_user: String,
    pub as_uid: String,
    pub as_groups: Vec<String>,
}

pub(super) fn given(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

impl Overrides {
    /// Whether the server may be another than the context's.
    pub(super) fn redirects(&self) -> bool {
        !self.server.is_empty() || !self.cluster.is_empty()
    }

    pub(super) fn apply_to_cluster(&self, cluster: &mut Cluster) {
        if !self.server.is_empty() || !self.tls_server_name.is_empty() {
            cluster.tls_server_name = given(&self.tls_server_name);
        }
        cluster.server = given(&self.server).or(cluster.server.take());
        if self.insecure_skip_tls_verify || !self.certificate_authority.is_empty() {
            cluster.insecure_skip_tls_verify = Some(self.insecure_skip_tls_verify);
            cluster.certificate_authority = given(&self.certificate_authority);
            cluster.certificate_authority_data = None;
        }
        if self.disable_compression {
            cluster.disable_compression = Some(true);
        }
    }

    pub(super) fn apply_to_user(&self, user: &mut AuthInfo) {
        if let Some(token) = given(self.token.trim()) {
            // kube would prefer the others to a token.
            (user.token, user.token_file, user.exec) = (Some(token.into()), None, None);
            (user.auth_provider, user.username, user.password) = (None, None, None);
        }
        if let Some(path) = given(&self.client_certificate) {
            (user.client_certificate, user.client_certificate_data) = (Some(path), None);
        }
        if let Some(path) = given(&self.client_key) {
            (user.client_key, user.client_key_data) = (Some(path), None);
        }
        user.impersonate = given(&self.as_user).or(user.impersonate.take());
        user.impersonate_uid = given(&self.as_uid).or(user.impersonate_uid.take());
        if !self.as_groups.is_empty() {
            user.impersonate_groups = Some(self.as_groups.clone());
        }
    }

    /// The words that take a suggested command to the same place. `server` is the address without a login.
    pub(super) fn to_repeat(&self, kubeconfig: Option<&Path>, server: &str) -> Vec<String> {
        let kubeconfig = kubeconfig.map(Path::to_string_lossy).unwrap_or_default();
        let flags = [
            ("--kubeconfig", kubeconfig.as_ref()),
            ("--cluster", &self.cluster),
            ("--user", &self.user),
            ("--server", if self.server.is_empty() { "" } else { server }),
            ("--certificate-authority", &self.certificate_authority),
            ("--tls-server-name", &self.tls_server_name),
            ("--client-certificate", &self.client_certificate),
            ("--client-key", &self.client_key),
            // Without a stand-in, a pasted command would send the kubeconfig's token to that server.
            ("--token", if self.token.is_empty() { "" } else { "TOKEN" }),
            ("--as", &self.as_user),
            ("--as-uid", &self.as_uid),
        ];
        let groups = self.as_groups.iter().map(|group| ("--as-group", group.as_str()));
        let words = flags.into_iter().chain(groups).filter(|(_, value)| !value.is_empty()).flat_map(<[&str; 2]>::from);
        words.chain(self.insecure_skip_tls_verify.then_some("--insecure-skip-tls-verify")).map(str::to_owned).collect()
    }
}
