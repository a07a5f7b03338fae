//! A Build that is redone by Tekton.

use std::process::Command;

use serde_json::json;

use super::*;

fn tags(bench: &Bench) -> Vec<String> {
    let url = format!("http://{}v2/{}/churn/tags/list", lab::image(""), bench.namespace.name);
    let list: Value =
        serde_json::from_str(&lab::run(Command::new("curl").args(["-s", "--noproxy", "*", &url]))).unwrap();
    serde_json::from_value(list["tags"].clone()).unwrap()
}

fn labels(bench: &Bench, tag: &str) -> Value {
    let read = |path: &str| -> Value {
        let url = format!("http://{}v2/{}/churn/{path}", lab::image(""), bench.namespace.name);
        let accept = "Accept: application/vnd.oci.image.manifest.v1+json";
        serde_json::from_str(&lab::run(Command::new("curl").args(["-s", "--noproxy", "*", "-H", accept, &url])))
            .unwrap()
    };
    let digest = read(&format!("manifests/{tag}"))["config"]["digest"].as_str().unwrap().to_owned();
    read(&format!("blobs/{digest}"))["config"]["Labels"].clone()
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_nbv_redoes_by_itself_goes_to_a_new_tag() {
    let bench = Bench::serving(&[DATA]);
    let mut build = bench.build(images::plain());
    build["spec"]["output"]["imageLabels"] = json!([{"name": "team", "value": "ml, ops"}]);
    bench.fails(&build, "build.s2i-incompatible");

    let outcome = bench.nbv("retry build/churn -o json").run().exits(0);

    assert_attempts(&outcome, &["tekton rerun after build.s2i-incompatible"]);
    let [tag] = tags(&bench).try_into().unwrap();
    assert!(tag.starts_with("v1-nbv-"), "{tag}");
    let image = format!("{}:{tag}", bench.output());
    outcome.says(&format!("{}:v1 is unchanged, and Tekton built {image}", bench.output()));
    assert_eq!(bench.run_on(&image, "cat /opt/app-root/src/data.txt; echo \" $STAGE\""), "first a b\n");
    assert_eq!(labels(&bench, &tag)["team"], "ml, ops");
    assert_eq!(bench.namespace.list(OPENSHIFT, "Build").len(), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_docker_build_that_is_redone_on_request_makes_the_same_image_under_its_own_tag() {
    const NOTE: &str = r#"say "hi" \ 'there'"#;
    let dockerfile = format!(
        "FROM {} AS first\nARG WHO\nUSER 0\nRUN echo \"$(greet) $WHO at $STAGE\" >/made\n\nFROM {}\nCOPY --from=first /made /made\n",
        images::with_greet(),
        lab::image("absent"),
    );
    let bench = Bench::serving(&[("Dockerfile", dockerfile.as_bytes())]);
    let mut build = evicted(bench.build(""));
    build["spec"]["strategy"] = json!({"dockerStrategy": {
        "from": {"kind": "DockerImage", "name": images::plain()},
        "env": [{"name": "STAGE", "value": "a b"}, {"name": "NOTE", "value": NOTE}],
        "buildArgs": [{"name": "WHO", "value": "you"}],
    }});
    build["spec"]["output"]["imageLabels"] = json!([{"name": "team", "value": "ml, ops"}]);
    bench.namespace.create(&build);

    bench.nbv("retry build/churn --strategy tekton").run().exits(0);

    assert_eq!(tags(&bench), ["v1"]);
    let script = r#"cat /made; printf '%s\n' "$STAGE" "$NOTE" "${WHO:-no argument}"; which greet || echo no greet"#;
    let printed = bench.run_on(&format!("{}:v1", bench.output()), script);
    assert_eq!(printed, format!("hello you at a b\na b\n{NOTE}\nno argument\nno greet\n"));
    assert_eq!(labels(&bench, "v1")["team"], "ml, ops");
}

#[test]
#[ignore = "needs a cluster"]
fn asking_again_redoes_the_build_with_the_new_flags() {
    let bench = Bench::serving(&[DATA]);
    bench.namespace.create(&evicted(bench.build(images::plain())));
    bench.nbv("retry build/churn --strategy tekton --git-ref mian").run().exits(1).says("git.ref-not-found");

    bench.nbv("retry build/churn --strategy tekton").run().exits(0);

    assert_eq!(tags(&bench), ["v1"]);
}
