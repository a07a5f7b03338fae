//! A repository and the reference to its credentials.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GitSource {
    /// Never holds a credential.
    pub url: String,
    /// A branch, tag or commit. `None` is the default branch.
    pub git_ref: Option<String>,
    pub submodules: bool,
    pub secret: Option<GitSecret>,
}

/// A Secret by name. Each key is `None` where the usual ones are to be tried.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GitSecret {
    pub name: String,
    /// For a Secret that holds only a token.
    pub username: Option<String>,
    pub username_key: Option<String>,
    pub password_key: Option<String>,
    pub ssh_key: Option<String>,
    /// The pod reads it as a `.git-credentials` file.
    pub is_credential_store: bool,
}

impl GitSecret {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// Whether OpenShift's builder would find the credentials, which it looks up under fixed keys.
    pub fn has_usual_keys(&self) -> bool {
        let is_usual = |key: &Option<String>, usual: &[&str]| key.as_deref().is_none_or(|key| usual.contains(&key));
        !self.is_credential_store
            && is_usual(&self.username_key, &["username"])
            && is_usual(&self.password_key, &["password", "token"])
            && is_usual(&self.ssh_key, &["ssh-privatekey"])
    }
}

impl GitSource {
    pub fn ref_name(&self) -> &str {
        self.git_ref.as_deref().unwrap_or("the default branch")
    }

    /// OpenShift's builder logs in with the Secret's user name, else with the URL's, else as `builder`.
    pub fn url_with_username(&self) -> String {
        let username = self.secret.as_ref().and_then(|secret| secret.username.as_deref());
        match self.url.split_once("://").filter(|(scheme, _)| scheme.starts_with("http")).zip(username) {
            Some(((scheme, rest), username)) if !username.is_empty() => {
                let encoded: String = form_urlencoded::byte_serialize(username.as_bytes()).collect();
                format!("{scheme}://{}@{rest}", encoded.replace('+', "%20"))
            }
            _ => self.url.clone(),
        }
    }
}

impl fmt::Display for GitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.url, self.ref_name())
    }
}

/// The `USER:PASSWORD` of a URL, and the URL without it. An SSH login name is no credential, and stays.
pub fn split_userinfo(url: &str) -> (Option<&str>, String) {
    let split = url.split_once("://").and_then(|(scheme, rest)| {
        let (userinfo, _) = rest.split('/').next()?.rsplit_once('@')?;
        let is_credential = scheme.starts_with("http") || userinfo.contains(':');
        is_credential.then(|| (Some(userinfo), format!("{scheme}://{}", &rest[userinfo.len() + 1..])))
    });
    split.unwrap_or_else(|| (None, url.to_owned()))
}
