//! How a clone container authenticates. Only references are read, never values.

use serde_json::Value;

use super::shell;
use crate::redact;
use crate::strategy::manifest::{items, text};
use crate::strategy::path;
use crate::strategy::source::{GitSecret, split_userinfo};

const SSH_KEY_FILES: [&str; 5] = ["ssh-privatekey", "ssh", "id_rsa", "id_ecdsa", "id_ed25519"];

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
        redact::mentions_a_password(&name).then_some(Role::Password)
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
    let is_mounted = |volume: &&Value| items(&container["volumeMounts"]).any(|mount| mount["name"] == volume["name"]);
    let volume = items(&pod["spec"]["volumes"]).filter(is_mounted).find(|volume| volume.get("secret").is_some());
    let Some(name) = by_variable.or(volume.map(|volume| &volume["secret"]["secretName"])) else {
        return of_env_from(container, url).map(|secret| GitSecret { username: username.map(str::to_owned), ..secret });
    };
    let files =
        volume.filter(|_| by_variable.is_none()).map(|volume| files(volume, container, url)).unwrap_or_default();
    let in_file =
        |is_wanted: fn(&str) -> bool| files.iter().find(|(_, file)| is_wanted(file)).map(|&(key, _)| key.to_owned());
    Some(GitSecret {
        name: text(name).to_owned(),
        username: username.map(str::to_owned),
        username_key: key(Role::Username).or_else(|| in_file(|file| role(file) == Some(Role::Username))),
        password_key: key(Role::Password).or_else(|| in_file(|file| role(file) == Some(Role::Password))),
        ssh_key: key(Role::SshKey)
            .or_else(|| in_file(|file| SSH_KEY_FILES.contains(&file) || role(file) == Some(Role::SshKey))),
        is_credential_store: in_file(|file| file == ".git-credentials").is_some(),
    })
}

/// With `envFrom`, the variables in the URL are named after the Secret's keys.
fn of_env_from(container: &Value, url: &str) -> Option<GitSecret> {
    let from = items(&container["envFrom"]).find(|from| from.get("secretRef").is_some())?;
    let key = |part: &str| {
        let variable = part.strip_prefix('$')?.trim_matches(['{', '}', '(', ')']);
        variable.strip_prefix(text(&from["prefix"])).map(str::to_owned)
    };
    let userinfo = split_userinfo(url).0.unwrap_or_default();
    let (user, password) = userinfo.split_once(':').unwrap_or(("", userinfo));
    Some(GitSecret {
        username_key: key(user),
        password_key: key(password),
        ..GitSecret::named(text(&from["secretRef"]["name"]))
    })
}

/// The keys of a Secret's volume that the container's spec names, each with the name of its file.
fn files<'a>(volume: &'a Value, container: &'a Value, url: &str) -> Vec<(&'a str, &'a str)> {
    let listed = || items(&volume["secret"]["items"]).map(|item| (text(&item["key"]), text(&item["path"])));
    let key_at = |file: &'a str| listed().find(|&(_, path)| path == file).map_or(file, |(key, _)| key);
    let mut files: Vec<_> = listed().map(|(key, file)| (key, path::file_name(file))).collect();
    for mount in items(&container["volumeMounts"]).filter(|mount| mount["name"] == volume["name"]) {
        let place = text(&mount["mountPath"]);
        files.extend(mount["subPath"].as_str().map(|file| (key_at(file), path::file_name(place))));
        let folder = format!("{}/", place.trim_end_matches('/'));
        let is_in_key = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        let mentions = words(container).flat_map(|word| word.split(folder.as_str()).skip(1));
        let named = mentions.filter_map(|rest| rest.split(|c| !is_in_key(c)).next());
        // git-sync reads its SSH key there unless it is told otherwise.
        let implied = (place == "/etc/git-secret" && !url.starts_with("http")).then_some("ssh");
        files.extend(named.chain(implied).map(|file| (key_at(file), file)));
    }
    files
}

/// The container's command, its arguments and the values of its variables.
fn words(container: &Value) -> impl Iterator<Item = &str> {
    let values = items(&container["env"]).map(|entry| &entry["value"]);
    items(&container["command"]).chain(items(&container["args"])).chain(values).map(text)
}

/// Whether a credential is written out in the container's own spec.
pub fn are_inline(container: &Value, url: &str) -> bool {
    // A user without a password is how tokens are often written.
    let in_url = split_userinfo(url).0.and_then(|userinfo| userinfo.rsplit(':').next()).is_some_and(shell::is_known);
    // A script can also put one in a header or a file.
    in_url
        || items(&container["env"]).any(holds_a_credential)
        || words(container).any(|word| redact::text(word).contains(redact::MARK))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_a_password_by_its_name() {
        for name in ["GIT_TOKEN_RO", "GITPASS", "GH_PAT", "GIT_SECRET", "GIT_PASSWD", "GIT_PWD", "password"] {
            assert!(role(name) == Some(Role::Password), "{name}");
        }
        for name in ["PWD", "TOKEN_FILE", "WANDB_APIKEY", "SSH_PASSPHRASE"] {
            assert!(role(name).is_none(), "{name}");
        }
    }
}
