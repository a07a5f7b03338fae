//! How a clone container authenticates. Only references are read, never values.

use serde_json::Value;

use super::shell;
use crate::redact;
use crate::strategy::manifest::{items, text};
use crate::strategy::source::{GitSecret, split_userinfo};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Username,
    Password,
    SshKey,
}

/// What a variable holds, going by its name.
fn role(name: &str) -> Option<Role> {
    let name = name.to_uppercase();
    let has = |words: &[&str]| name.split('_').any(|part| words.iter().any(|word| part.ends_with(word)));
    if has(&["FILE", "PATH"]) {
        None
    } else if has(&["USER", "USERNAME", "LOGIN"]) {
        Some(Role::Username)
    } else if has(&["SSH", "PRIVATE", "DEPLOY"]) && has(&["KEY"]) {
        Some(Role::SshKey)
    } else {
        has(&["TOKEN", "PASS", "PASSWORD", "PAT", "SECRET"]).then_some(Role::Password)
    }
}

/// Whether an entry of `env` has a credential as its literal value, by its name or by its look.
pub fn holds_a_credential(entry: &Value) -> bool {
    let (name, value) = (text(&entry["name"]), text(&entry["value"]));
    let is_named_so = matches!(role(name), Some(Role::Password | Role::SshKey));
    !value.is_empty() && (is_named_so || redact::text(&format!("{name}={value}")).contains(redact::MARK))
}

/// The Secret that the container takes its credentials from: by a variable, a mount or `envFrom`.
pub fn secret(pod: &Value, container: &Value, url: &str) -> Option<GitSecret> {
    let variable = |wanted: Role| items(&container["env"]).find(|entry| role(text(&entry["name"])) == Some(wanted));
    let reference = |wanted: Role| variable(wanted)?.pointer("/valueFrom/secretKeyRef");
    let key = |wanted: Role| Some(text(&reference(wanted)?["key"]).to_owned());
    // Beside a literal password, such as `x-oauth-basic`, the user may be the token.
    let literal_user = split_userinfo(url)
        .0
        .and_then(|userinfo| userinfo.split_once(':'))
        .filter(|(_, password)| !shell::is_known(password))
        .map(|(user, _)| user);
    let username =
        literal_user.filter(|user| shell::is_known(user)).or_else(|| variable(Role::Username)?["value"].as_str());
    let by_variable = reference(Role::Password).or_else(|| reference(Role::SshKey)).map(|reference| &reference["name"]);
    let by_mount = || {
        let is_mounted =
            |volume: &&Value| items(&container["volumeMounts"]).any(|mount| mount["name"] == volume["name"]);
        items(&pod["spec"]["volumes"]).filter(is_mounted).find_map(|volume| volume.pointer("/secret/secretName"))
    };
    let name = by_variable
        .or_else(by_mount)
        .or_else(|| items(&container["envFrom"]).find_map(|from| from.pointer("/secretRef/name")))?;
    Some(GitSecret {
        name: text(name).to_owned(),
        username: username.map(str::to_owned),
        username_key: key(Role::Username),
        password_key: key(Role::Password),
        ssh_key: key(Role::SshKey),
    })
}

/// Whether a credential is written out in the container's own spec.
pub fn are_inline(container: &Value, url: &str) -> bool {
    // A user without a password is how tokens are often written.
    let in_url = split_userinfo(url).0.and_then(|userinfo| userinfo.rsplit(':').next()).is_some_and(shell::is_known);
    // A script can also put one in a header or a file.
    let values = items(&container["env"]).map(|entry| &entry["value"]);
    let mut words = items(&container["command"]).chain(items(&container["args"])).chain(values);
    in_url
        || items(&container["env"]).any(holds_a_credential)
        || words.any(|word| redact::text(text(word)).contains(redact::MARK))
}
