//! An OpenShift Build as a recipe for Tekton, or the reason that Tekton would make another image.

use serde_json::Value;

use super::manifest::{items, text};
use super::recipe::{Destination, Dockerfile, Pair, Recipe};
use super::source::{GitSecret, GitSource, split_userinfo};
use super::{BuildOptions, Refusal, image, rerun};
use crate::k8s::Object;
use crate::redact;
use crate::snapshot::Builders;

/// The image that a Build starts from, as a reference that can be pulled.
pub fn base_image(build: &Object) -> Option<String> {
    reference(&strategy_of(build)["from"], &build.metadata.namespace, Some(image::INTERNAL_REGISTRY))
}

/// A recipe with the Build's own source and output.
pub fn recipe(build: &Object, builders: &Builders, options: &BuildOptions) -> Result<Recipe, Refusal> {
    let (spec, strategy) = (&build.spec, strategy_of(build));
    refuse_extras(build)?;
    let resolve = |object: &Value| reference(object, &build.metadata.namespace, builders.registry_host.as_deref());
    let own_output = || owned(&build.status["outputDockerImageReference"]).or_else(|| resolve(&spec["output"]["to"]));
    let output = options.output_image.clone().or_else(own_output);
    let output = output.ok_or_else(|| Refusal::missing("the build names no registry to push to", "--output-image"))?;
    let given = Recipe::new(source(spec, options)?, output, options);
    let dockerfile = given.dockerfile.clone().or_else(|| own_dockerfile(spec));
    let own_base = base_image(build).filter(|_| options.dockerfile.is_none());
    let base_image = options.base_image.clone().or(own_base);
    base_image.as_deref().map(image::qualified).transpose()?;
    if base_image.is_none() && dockerfile.is_none() {
        return Err(Refusal::missing("the build names no base image", "--base-image"));
    }
    Ok(Recipe {
        context_dir: owned(&spec["source"]["contextDir"]),
        clone_env: proxy_env(&spec["source"]["git"])?,
        base_image,
        is_base_of_last_stage: options.dockerfile.is_none(),
        search_registries: image::BUILDER_SEARCH,
        destination: dockerfile.is_none().then(Destination::usual),
        dockerfile,
        env: pairs(&strategy["env"]),
        build_args: pairs(&strategy["buildArgs"]),
        labels: pairs(&spec["output"]["imageLabels"]),
        pull_secrets: options
            .pull_secret
            .clone()
            .or_else(|| owned(&strategy["pullSecret"]["name"]))
            .into_iter()
            .collect(),
        push_secret: given
            .push_secret
            .clone()
            .or_else(|| owned(&spec["output"]["pushSecret"]["name"]))
            .filter(|name| !name.contains("-dockercfg-")),
        architecture: owned(&spec["nodeSelector"]["kubernetes.io/arch"]),
        ..given
    })
}

fn owned(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn pairs(list: &Value) -> Vec<Pair> {
    items(list).map(|entry| (text(&entry["name"]).to_owned(), text(&entry["value"]).to_owned())).collect()
}

fn strategy_of(build: &Object) -> &Value {
    let strategy = &build.spec["strategy"];
    strategy.get("sourceStrategy").or(strategy.get("dockerStrategy")).unwrap_or(&Value::Null)
}

/// The builder saves an inline Dockerfile as `Dockerfile`, so another path wins over it.
fn own_dockerfile(spec: &Value) -> Option<Dockerfile> {
    let path = owned(&spec["strategy"].get("dockerStrategy")?["dockerfilePath"]).unwrap_or_else(|| "Dockerfile".into());
    let inline = owned(&spec["source"]["dockerfile"]).filter(|_| path.trim_start_matches("./") == "Dockerfile");
    Some(inline.map_or(Dockerfile::Path(path), Dockerfile::Text))
}

fn source(spec: &Value, options: &BuildOptions) -> Result<GitSource, Refusal> {
    if rerun::is_binary(spec) && options.git_url.is_none() {
        return Err(Refusal::missing("it is a binary build, whose uploaded files are not kept", "--git-url"));
    }
    let git = &spec["source"]["git"];
    let (credentials, url) = split_userinfo(text(&git["uri"]));
    // Beside a Secret, the URL may give the user name.
    let username = credentials.filter(|user| !user.contains(':') && !redact::text(user).contains(redact::MARK));
    let secret = |name| GitSecret { username: username.map(percent_decoded), ..GitSecret::named(name) };
    let source = options.applied_to(GitSource {
        url,
        git_ref: owned(&spec["revision"]["git"]["commit"]).or_else(|| owned(&git["ref"])),
        submodules: true,
        secret: spec["source"]["sourceSecret"]["name"].as_str().map(secret),
    });
    if source.url.is_empty() {
        return Err(Refusal::missing("the build's source is not a git repository", "--git-url"));
    }
    if credentials.is_some() && source.secret.is_none() && options.git_url.is_none() {
        return Err(Refusal::inline_credentials("the build's git URL"));
    }
    Ok(source)
}

fn percent_decoded(text: &str) -> String {
    let escaped = text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    form_urlencoded::parse(escaped.as_bytes()).map(|(decoded, _)| decoded).collect()
}

/// The builder makes `httpProxy` git's `http.proxy`, which also serves HTTPS.
fn proxy_env(git: &Value) -> Result<Vec<Pair>, Refusal> {
    let (http, https) = (owned(&git["httpProxy"]), owned(&git["httpsProxy"]));
    if http.iter().chain(&https).any(|proxy| proxy.contains('@')) {
        return Err(Refusal::new("the build's git proxy has credentials in clear text, and nbv copies none"));
    }
    let env = [("https_proxy", https.or(http.clone())), ("http_proxy", http), ("no_proxy", owned(&git["noProxy"]))];
    Ok(env.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
}

/// Leaving any of these out would give another image under the same name, or skip a test.
fn refuse_extras(build: &Object) -> Result<(), Refusal> {
    let (spec, strategy) = (&build.spec, strategy_of(build));
    let has_entries = |list: &Value| items(list).next().is_some();
    let is_secret = |entry: &Value| entry.get("valueFrom").is_some() || super::checkout::holds_a_credential(entry);
    let variables = || items(&strategy["env"]).chain(items(&strategy["buildArgs"]));
    let extras = [
        (strategy.is_null(), "a custom strategy"),
        (["images", "secrets", "configMaps"].iter().any(|key| has_entries(&spec["source"][key])), "inputs besides git"),
        (has_entries(&strategy["volumes"]), "build volumes"),
        (variables().any(is_secret), "secret variables"),
        (items(&strategy["env"]).any(|entry| text(&entry["value"]).contains("$(")), "variables that refer to others"),
        (spec["postCommit"].as_object().is_some_and(|hook| !hook.is_empty()), "a post-commit hook"),
    ];
    match extras.into_iter().find(|&(is_used, _)| is_used) {
        Some((_, extra)) => Err(Refusal::new(format!("the build uses {extra}, which nbv's pipeline cannot reproduce"))),
        None => Ok(()),
    }
}

/// An ImageStream's image is in the internal `registry`, if there is one.
fn reference(object: &Value, namespace: &str, registry: Option<&str>) -> Option<String> {
    let name = object["name"].as_str()?;
    let namespace = object["namespace"].as_str().unwrap_or(namespace);
    Some(if object["kind"] == "DockerImage" { name.to_owned() } else { format!("{}/{namespace}/{name}", registry?) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The recipe of a Docker build, after an edit of its spec.
    fn redo(edit: impl FnOnce(&mut Value)) -> Result<Recipe, Refusal> {
        let mut spec = json!({
            "source": {"git": {"uri": "https://h/r", "ref": "main"}, "contextDir": "app", "dockerfile": "FROM x"},
            "revision": {"git": {"commit": "4f2c9e1"}},
            "strategy": {"dockerStrategy": {"buildArgs": [{"name": "A", "value": "1"}]}},
            "output": {"to": {"kind": "ImageStreamTag", "name": "app:latest"}},
        });
        edit(&mut spec);
        let build = serde_json::from_value(json!({"metadata": {"namespace": "ml"}, "spec": spec})).unwrap();
        let builders = Builders { registry_host: Some("registry:5000".into()), ..Builders::default() };
        recipe(&build, &builders, &BuildOptions::default())
    }

    fn pair(name: &str, value: &str) -> Pair {
        (name.to_owned(), value.to_owned())
    }

    #[test]
    fn a_docker_build_keeps_its_commit_dockerfile_and_output() {
        let recipe = redo(|_| {}).unwrap();
        assert_eq!(recipe.source.to_string(), "https://h/r at 4f2c9e1");
        assert_eq!((recipe.dockerfile, recipe.destination), (Some(Dockerfile::Text("FROM x".into())), None));
        assert_eq!((recipe.output.as_str(), recipe.build_args), ("registry:5000/ml/app:latest", vec![pair("A", "1")]));
    }

    #[test]
    fn a_dockerfile_path_wins_over_an_inline_dockerfile() {
        let recipe = redo(|spec| spec["strategy"]["dockerStrategy"]["dockerfilePath"] = json!("ci/Dockerfile"));
        assert_eq!(recipe.unwrap().dockerfile, Some(Dockerfile::Path("ci/Dockerfile".into())));
    }

    #[test]
    fn the_clone_keeps_its_proxy_and_its_user_name() {
        let git = json!({"uri": "https://ci+bot%40acme@h/r", "httpProxy": "http://proxy:3128", "noProxy": ".svc"});
        let recipe = redo(|spec| spec["source"] = json!({"git": git, "sourceSecret": {"name": "forge"}})).unwrap();
        let proxy = |name| pair(name, "http://proxy:3128");
        assert_eq!(recipe.clone_env, [proxy("https_proxy"), proxy("http_proxy"), pair("no_proxy", ".svc")]);
        assert_eq!(recipe.source.url_with_username(), "https://ci%2Bbot%40acme@h/r");
        assert_eq!(recipe.source.secret.unwrap().username.unwrap(), "ci+bot@acme");
    }

    #[test]
    fn a_build_that_the_pipeline_cannot_reproduce_is_not_redone() {
        let env = json!([{"name": "B", "value": "$(A)"}]);
        for (path, value, why) in [
            (&["postCommit"][..], json!({"script": "pytest"}), "post-commit hook"),
            (&["source", "binary"], json!({}), "binary build"),
            (&["source", "git", "httpsProxy"], json!("http://bot:s3cr3t@proxy"), "proxy has credentials"),
            (&["strategy", "dockerStrategy", "env"], env, "refer to others"),
        ] {
            let refusal = redo(|spec| crate::k8s::set_at(spec, path, value)).unwrap_err();
            assert!(refusal.why.contains(why), "{refusal:?}");
        }
    }
}
