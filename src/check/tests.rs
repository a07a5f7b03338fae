//! The checks against a cluster that is only described. `lab::check` and `lab::manifests` use a real one.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use super::{Document, Lines, Question, Reply, Results, field, stand_in};
use crate::k8s::Kind;
use crate::rules::Cause;

const KINDS: &str = include_str!("../../tests/cases/manifests/kinds.yaml");

fn documents(text: &str) -> Vec<Document> {
    let parsed = Lines::parse(text, serde_saphyr::Options::default()).unwrap().into_iter();
    parsed.map(|(json, lines)| Document { file: None, template: None, json, lines }).collect()
}

fn check(text: &str, answer: impl Fn(&Question) -> Option<Reply>) -> Results {
    stand_in::check(documents(text), answer)
}

fn summaries(findings: &[crate::rules::Finding]) -> Vec<&str> {
    findings.iter().map(|finding| finding.summary.as_str()).collect()
}

fn pod(spec: Value) -> String {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}).to_string()
}

#[test]
fn each_kind_gets_its_findings_at_the_marked_lines() {
    let mark = |(line, number): (&str, usize)| Some((number, Cause::from_id(line.rsplit_once(" # ")?.1)?.id));
    let marked: BTreeSet<_> = KINDS.lines().zip(1..).filter_map(mark).collect();
    let results = check(KINDS, |_| None);
    let found = results.findings.iter().map(|it| (it.location.as_ref().unwrap().line, it.cause.id));
    assert_eq!(found.collect::<BTreeSet<_>>(), marked);
    assert_eq!(summaries(&results.warnings), ["image r.example/b:nope does not exist"; 2]);
    assert!(results.all_gaps().iter().any(|gap| gap.what.contains("does not follow Tekton's resolvers")));
}

#[test]
fn a_secret_that_a_job_or_an_operator_of_the_input_may_create_is_a_warning() {
    let user =
        pod(json!({"containers": [{"name": "a", "image": "a", "envFrom": [{"secretRef": {"name": "db-app"}}]}]}));
    let job = |account: &str, argument: &str| {
        let spec =
            json!({"serviceAccountName": account, "containers": [{"name": "a", "image": "a", "args": [argument]}]});
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": {"template": {"spec": spec}}})
    };
    let cluster = |name: &str| json!({"apiVersion": "pg.example.io/v1", "kind": "Cluster", "metadata": {"name": name}});
    for (other, may_create) in [
        (job("default", "--secret-name=db-app"), true),
        (job("default", "--secret-name=db-app-2"), false),
        (job("", "--secret-name=db-app"), false),
        (cluster("db"), true),
        (cluster("d"), false),
    ] {
        let results = check(&format!("{user}\n---\n{other}"), |_| None);
        assert_eq!(
            (results.warnings.len(), results.findings.len()),
            (may_create.into(), (!may_create).into()),
            "{other}"
        );
    }
}

#[test]
fn an_image_is_held_against_the_nodes_that_the_pod_may_use() {
    let node = |arch: &str, taints: Value| {
        let labels = json!({"kubernetes.io/os": "linux", "kubernetes.io/arch": arch});
        json!({"metadata": {"name": arch, "labels": labels}, "spec": {"taints": taints},
            "status": {"images": [{"names": ["docker.io/library/loaded:nope"]}]}})
    };
    let run = |taints: Value, spec: Value| {
        let nodes = json!([node("amd64", json!([])), node("arm64", taints)]);
        let is_nodes = |it: &Question| matches!(it, Question::List { kind: Kind::NODE, .. });
        let results = check(&pod(spec), |it| is_nodes(it).then(|| Reply::Found(nodes.clone())));
        [results.findings, results.warnings].map(|all| all.iter().map(|it| it.cause.id).collect::<Vec<_>>().join(" "))
    };
    let of = |image: &str, policy: &str| json!([{"name": "a", "image": image, "imagePullPolicy": policy}]);
    let (none, tainted) = (json!([]), json!([{"key": "arm", "effect": "NoSchedule"}]));
    assert_eq!(run(none.clone(), json!({"containers": of("a", "")})), ["", "image.wrong-platform"]);
    let on_arm = json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}, "containers": of("a", "")});
    assert_eq!(run(none, on_arm), ["image.wrong-platform", ""]);
    for (image, policy, wanted) in [
        ("a", "", ["", ""]),
        ("loaded:nope", "", ["", "image.not-found"]),
        ("loaded:nope", "Always", ["image.not-found", ""]),
        ("loaded:nope", "Never", ["", ""]),
        ("unloaded:nope", "Never", ["image.never-pull", ""]),
    ] {
        assert_eq!(run(tainted.clone(), json!({"containers": of(image, policy)})), wanted, "{image} {policy}");
    }
}

#[test]
fn a_registry_that_may_hide_a_private_repository_proves_nothing() {
    let spec =
        json!({"imagePullSecrets": [{"name": "login"}], "containers": [{"name": "a", "image": "r.example/a:nope"}]});
    for (tags, findings) in [(json!([]), 0), (json!(["1"]), 1)] {
        let results =
            check(&pod(spec.clone()), |it| matches!(it, Question::Tags(_)).then(|| Reply::Found(tags.clone())));
        assert_eq!(results.findings.len(), findings);
    }
}

#[test]
fn openshift_gives_a_pod_its_user() {
    let spec = json!({"securityContext": {"runAsNonRoot": true}, "containers": [{"name": "a", "image": "a"}]});
    for (annotations, findings) in [(json!({}), 1), (json!({"openshift.io/sa.scc.uid-range": "1000/10"}), 0)] {
        let is_namespace = |it: &Question| matches!(it, Question::Get(it) if it.kind == Kind::NAMESPACE);
        let namespace = json!({"metadata": {"annotations": annotations}});
        let results = check(&pod(spec.clone()), |it| is_namespace(it).then(|| Reply::Found(namespace.clone())));
        assert_eq!(results.findings.len(), findings);
    }
}

#[test]
fn sparks_pods_count_their_overhead_and_steps_count_one_at_a_time() {
    let quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.memory: 4Gi}}}";
    let spark = "{apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: {name: s}, \
                 spec: {type: Scala, image: a, driver: {memory: 512m}, executor: {instances: 2, memory: 5g}}}";
    let wanted = "sparkapplication s needs 12160Mi of requests.memory for its 3 pods, and quota q has 4Gi left";
    assert_eq!(summaries(&check(&format!("{quota}\n---\n{spark}"), |_| None).findings), [wanted]);
    for (memory, findings) in [("3Gi", 0), ("5Gi", 1)] {
        let step =
            |name| json!({"name": name, "container": {"image": "a", "resources": {"limits": {"memory": memory}}}});
        let spec = json!({"entrypoint": "a", "onExit": "b", "templates": [step("a"), step("b")]});
        let workflow =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "w"}, "spec": spec});
        assert_eq!(check(&format!("{quota}\n---\n{workflow}"), |_| None).findings.len(), findings);
    }
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn a_value_of_any_type_in_any_field_is_no_panic(changes: [(Index, Index); 12]) {
        let values = [json!(null), json!(-1), json!(u64::MAX), json!("é[.]"), json!(""), json!([]), json!([1]), json!({}), json!(true)];
        let mut documents = documents(KINDS);
        for document in &mut documents {
            for (which, value) in &changes[..1 + document.lines.line % 12] {
                let paths: Vec<String> = field::all(&document.json).into_iter().skip(1).map(|(path, _)| path).collect();
                *field::at(&mut document.json, paths[which.index(paths.len())].as_str()) = value.get(&values).clone();
            }
        }
        let results = stand_in::check(documents, |_| None);
        prop_assert!(results.findings.iter().all(|it| it.location.as_ref().is_some_and(|at| at.line > 0)));
    }
}
