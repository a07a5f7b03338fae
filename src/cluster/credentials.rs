//! Which of a kubeconfig user's credentials count. Where kube and kubectl choose differently, kubectl's choice holds.

use std::path::Path;

use kube::config::{AuthInfo, ExecInteractiveMode};
use secrecy::ExposeSecret;

use crate::failure::Failure;

/// An empty path is no path. kube has by now made it the kubeconfig's folder.
pub fn is_no_file(path: &mut String) -> bool {
    path.is_empty() || path.ends_with(std::path::is_separator) && Path::new(path).is_dir()
}

pub fn as_kubectl_reads(mut user: AuthInfo) -> Result<AuthInfo, Failure> {
    for path in [&mut user.token_file, &mut user.client_certificate, &mut user.client_key] {
        path.take_if(is_no_file);
    }
    for text in
        [&mut user.username, &mut user.client_certificate_data, &mut user.impersonate, &mut user.impersonate_uid]
    {
        text.take_if(|text| text.is_empty());
    }
    for secret in [&mut user.token, &mut user.client_key_data] {
        secret.take_if(|secret| secret.expose_secret().is_empty());
    }
    if let Some(saved) = user.token_file.as_ref().and_then(|path| std::fs::read_to_string(path).ok()) {
        // kube reads the file again as it rotates, but would send the line's end too.
        user.token = (saved.trim() != saved).then(|| saved.trim().into());
    }
    if user.token.as_ref().is_some_and(|token| token.expose_secret().contains(char::is_control)) {
        return Err(Failure::cannot_check("the kubeconfig's token is not a token", "write it on one line"));
    }
    if user.client_certificate.is_some() || user.client_certificate_data.is_some() {
        user.exec = None;
    }
    Ok(user)
}

/// Whether using it may ask for a login, or spend a refresh token.
pub fn may_log_in(user: &AuthInfo) -> bool {
    user.auth_provider.is_some()
        || user.exec.as_ref().is_some_and(|exec| exec.interactive_mode != Some(ExecInteractiveMode::Never))
}
