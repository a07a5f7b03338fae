//! A Build or a Tekton run that the user named: run again, or a Build redone as Tekton.

use serde_json::Value;

use super::manifest::{items, remove, text};
use super::recipe::{Destination, Dockerfile, Recipe};
use super::source::{GitSecret, GitSource, split_userinfo};
use super::{BuildOptions, Obstacle, image};
use crate::model::Object;

/// The spec without what only concerned the earlier run: its cancellation, and what triggered it.
pub fn unchanged_spec(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for key in ["status", "statusMessage", "triggeredBy"] {
        remove(&mut spec, key);
    }
    spec
}

/// Whether a label or annotation ties an object to its controller's records of one run, or makes the
/// notebook operator act on other objects.
pub fn belongs_to_one_run(key: &str) -> bool {
    let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
    key == "buildconfig"
        || key.starts_with("openshift.io/build")
        || prefix.ends_with("tekton.dev")
        || prefix == "mlops.dev"
}

/// The image that a Build starts from, as a reference that can be pulled.
pub fn base_image(build: &Object) -> Option<String> {
    reference(&strategy_of(build)["from"], &build.metadata.namespace)
}

/// A recipe with the Build's own source and output.
pub fn as_recipe(build: &Object, options: &BuildOptions) -> Result<Recipe, Obstacle> {
    let (spec, strategy) = (&build.spec, strategy_of(build));
    refuse_extras(build)?;
    let owned = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    let own_output = owned(&build.status["outputDockerImageReference"])
        .or_else(|| reference(&spec["output"]["to"], &build.metadata.namespace));
    let output = options.output_image.clone().or(own_output);
    let output = output.ok_or_else(|| Obstacle::missing("the build names no output", "--output-image"))?;
    let given = Recipe::new(source(spec, options)?, output, options);
    let own_dockerfile =
        spec["strategy"].get("dockerStrategy").map(|docker| match owned(&spec["source"]["dockerfile"]) {
            Some(text) => Dockerfile::Text(text),
            None => Dockerfile::Path(owned(&docker["dockerfilePath"]).unwrap_or_else(|| "Dockerfile".to_owned())),
        });
    let dockerfile = given.dockerfile.clone().or(own_dockerfile);
    let own_base = base_image(build).filter(|_| options.dockerfile.is_none());
    let base_image = options.base_image.clone().or(own_base).as_deref().map(image::qualified).transpose()?;
    if base_image.is_none() && dockerfile.is_none() {
        return Err(Obstacle::missing("the build names no base image", "--base-image"));
    }
    let variables = items(&strategy["env"]).chain(items(&strategy["buildArgs"]));
    Ok(Recipe {
        context_dir: owned(&spec["source"]["contextDir"]),
        base_image,
        destination: dockerfile.is_none().then(Destination::usual),
        dockerfile,
        variables: variables.map(|entry| format!("{}={}", text(&entry["name"]), text(&entry["value"]))).collect(),
        pull_secret: owned(&strategy["pullSecret"]["name"]),
        push_secret: given
            .push_secret
            .clone()
            .or_else(|| owned(&spec["output"]["pushSecret"]["name"]))
            .filter(|name| !name.contains("-dockercfg-")),
        architecture: owned(&spec["nodeSelector"]["kubernetes.io/arch"]),
        ..given
    })
}

fn strategy_of(build: &Object) -> &Value {
    let strategy = &build.spec["strategy"];
    strategy.get("sourceStrategy").or(strategy.get("dockerStrategy")).unwrap_or(&Value::Null)
}

fn source(spec: &Value, options: &BuildOptions) -> Result<GitSource, Obstacle> {
    let git = &spec["source"]["git"];
    let (credentials, url) = split_userinfo(text(&git["uri"]));
    let source = options.applied_to(GitSource {
        url,
        git_ref: spec["revision"]["git"]["commit"].as_str().or(git["ref"].as_str()).map(str::to_owned),
        submodules: true,
        secret: spec["source"]["sourceSecret"]["name"].as_str().map(GitSecret::named),
    });
    if source.url.is_empty() {
        return Err(Obstacle::missing("the build's source is not a git repository", "--git-url"));
    }
    if credentials.is_some() && source.secret.is_none() && options.git_url.is_none() {
        return Err(Obstacle::inline_credentials("the build's git URL"));
    }
    Ok(source)
}

/// Leaving any of these out would give another image under the same name, or skip a test.
fn refuse_extras(build: &Object) -> Result<(), Obstacle> {
    let (spec, strategy) = (&build.spec, strategy_of(build));
    let has_entries = |list: &Value| items(list).next().is_some();
    let is_secret = |entry: &Value| entry.get("valueFrom").is_some() || super::checkout::holds_a_credential(entry);
    let extras = [
        (strategy.is_null(), "a custom strategy"),
        (["images", "secrets", "configMaps"].iter().any(|key| has_entries(&spec["source"][key])), "inputs besides git"),
        (has_entries(&strategy["volumes"]), "build volumes"),
        (items(&strategy["env"]).chain(items(&strategy["buildArgs"])).any(is_secret), "secret variables"),
        (spec["postCommit"].as_object().is_some_and(|hook| !hook.is_empty()), "a post-commit hook"),
    ];
    match extras.into_iter().find(|&(is_used, _)| is_used) {
        Some((_, extra)) => {
            Err(Obstacle::new(format!("the build uses {extra}, which nbv's pipeline cannot reproduce")))
        }
        None => Ok(()),
    }
}

fn reference(object: &Value, namespace: &str) -> Option<String> {
    let name = object["name"].as_str()?;
    let namespace = object["namespace"].as_str().unwrap_or(namespace);
    Some(if object["kind"] == "DockerImage" {
        name.to_owned()
    } else {
        format!("{}/{namespace}/{name}", image::INTERNAL_REGISTRY)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn docker_build() -> Object {
        let spec = json!({
            "source": {"git": {"uri": "https://h/r", "ref": "main"}, "contextDir": "app", "dockerfile": "FROM x"},
            "revision": {"git": {"commit": "4f2c9e1"}},
            "strategy": {"dockerStrategy": {"buildArgs": [{"name": "A", "value": "1"}]}},
            "output": {"to": {"kind": "ImageStreamTag", "name": "app:latest"}},
        });
        serde_json::from_value(json!({"metadata": {"namespace": "ml"}, "spec": spec})).unwrap()
    }

    #[test]
    fn a_docker_build_keeps_its_commit_dockerfile_and_output() {
        let recipe = as_recipe(&docker_build(), &BuildOptions::default()).unwrap();
        assert_eq!(recipe.source.to_string(), "https://h/r at 4f2c9e1");
        assert_eq!((recipe.dockerfile, recipe.destination), (Some(Dockerfile::Text("FROM x".into())), None));
        assert_eq!(recipe.output, format!("{}/ml/app:latest", image::INTERNAL_REGISTRY));
        assert_eq!(recipe.variables, ["A=1"]);
    }

    #[test]
    fn a_build_whose_tests_would_be_skipped_is_not_redone() {
        let mut build = docker_build();
        build.spec["postCommit"] = json!({"script": "pytest"});
        assert!(as_recipe(&build, &BuildOptions::default()).unwrap_err().why.contains("post-commit hook"));
    }
}
