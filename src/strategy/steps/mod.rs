//! The containers that clone, build and push. Their scripts are fixed; whatever varies is a variable.

#[cfg(all(test, unix))]
mod tests;

use serde_json::{Value, json};

use super::recipe::{Dockerfile, Pair, Recipe};
use super::source::GitSource;

pub const URL: &str = "NBV_GIT_URL";
pub const REF: &str = "NBV_GIT_REF";
pub const SOURCES: &str = "NBV_SOURCES";
pub const SUBMODULES: &str = "NBV_SUBMODULES";
/// Makes the clone's files writable by any user.
pub const SHARED: &str = "NBV_SHARED";
const BUILD_SCRIPT: &str = concat!(include_str!("dockerfile.sh"), include_str!("build.sh"));
const GIT_SECRET: &str = "nbv-git-secret";

/// Kubernetes expands `$(NAME)` in variables and arguments, and reads `$$` as `$`.
pub fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

pub fn variable(name: &str, value: &str) -> Value {
    json!({"name": name, "value": literal(value)})
}

fn variables(pairs: &[(&str, Option<&str>)]) -> Vec<Value> {
    pairs.iter().filter_map(|&(name, value)| Some(variable(name, value?))).collect()
}

/// A container that checks `source` out into `folder`. It needs [`secret_volume`] beside it.
pub fn clone(name: &str, image: &str, source: &GitSource, folder: &str) -> Value {
    let secret = source.secret.clone().unwrap_or_default();
    let env = variables(&[
        (URL, Some(&source.url)),
        (REF, source.git_ref.as_deref()),
        (SOURCES, Some(folder)),
        (SUBMODULES, source.submodules.then_some("true")),
        ("NBV_USERNAME", secret.username.as_deref()),
        ("NBV_USERNAME_ENTRY", secret.username_key.as_deref()),
        ("NBV_HTTP_ENTRY", secret.password_key.as_deref()),
        ("NBV_SSH_ENTRY", secret.ssh_key.as_deref()),
    ]);
    let mount = |_| json!({"name": GIT_SECRET, "mountPath": format!("/{GIT_SECRET}"), "readOnly": true});
    let mounts: Vec<Value> = source.secret.iter().map(mount).collect();
    json!({"name": name, "image": image, "command": ["sh", "-c", include_str!("clone.sh")], "env": env, "volumeMounts": mounts})
}

pub fn secret_volume(source: &GitSource) -> Option<Value> {
    source.secret.as_ref().map(|secret| json!({"name": GIT_SECRET, "secret": {"secretName": secret.name}}))
}

pub fn build(recipe: &Recipe, sources: &str) -> Value {
    let (path, text) = match &recipe.dockerfile {
        Some(Dockerfile::Path(path)) => (Some(path.as_str()), None),
        Some(Dockerfile::Text(text)) => (None, Some(text.as_str())),
        None => (None, None),
    };
    let destination = recipe.destination.as_ref();
    let has_dockerfile = recipe.dockerfile.is_some();
    let instruction = (has_dockerfile && !recipe.env.is_empty()).then(|| env_instruction(&recipe.env));
    let search = (!recipe.search_registries.is_empty()).then(|| json!(recipe.search_registries).to_string());
    let env = variables(&[
        (SOURCES, Some(sources)),
        ("NBV_CONTEXT", recipe.context_dir.as_deref()),
        ("NBV_BASE_IMAGE", recipe.base_image.as_deref()),
        ("NBV_LAST_STAGE", recipe.is_base_of_last_stage.then_some("true")),
        ("NBV_SEARCH_REGISTRIES", search.as_deref()),
        ("NBV_ENV_INSTRUCTION", instruction.as_deref()),
        ("NBV_DOCKERFILE", path),
        ("NBV_DOCKERFILE_TEXT", text),
        ("NBV_DESTINATION", destination.map(|destination| destination.sources.as_str())),
        ("NBV_WRITABLE", destination.map(|destination| destination.writable.as_str())),
        ("NBV_TLS_VERIFY", Some(&(!recipe.is_insecure).to_string())),
    ]);
    let command = json!(["sh", "-c", BUILD_SCRIPT, "build"]);
    let settings = if has_dockerfile { ("--build-arg", &recipe.build_args) } else { ("--env", &recipe.env) };
    let args: Vec<String> = [settings, ("--label", &recipe.labels)]
        .into_iter()
        .flat_map(|(flag, pairs)| pairs.iter().map(move |(name, value)| literal(&format!("{flag}={name}={value}"))))
        .collect();
    json!({"name": "build", "image": recipe.buildah_image, "command": command, "args": args, "env": env})
}

/// Quoted, so that no value ends the line. As in an OpenShift Build, `$NAME` in a value is expanded.
fn env_instruction(env: &[Pair]) -> String {
    let assignments: Vec<String> =
        env.iter().map(|(name, value)| format!("{}={}", json!(name), json!(value))).collect();
    format!("ENV {}", assignments.join(" "))
}

pub fn push(recipe: &Recipe, digest_file: &str) -> Value {
    let command = ["buildah", "--storage-driver=vfs", "--root=/nbv/storage", "--runroot=/nbv/run", "push"];
    let args = [
        format!("--tls-verify={}", !recipe.is_insecure),
        format!("--digestfile={digest_file}"),
        "localhost/built".to_owned(),
        format!("docker://{}", recipe.output),
    ];
    json!({"name": "push", "image": recipe.buildah_image, "command": command, "args": args})
}
