//! What a check sends, what it gets to see, and what it says where it gets no answer.

use serde_json::{Value, json};

use super::{apply, check, command, core, sorted_causes, texts};
use crate::support::lab;
use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::proxy::{Fault, Proxy};
use crate::support::saved::list;

const STORED: &str = "stored-Xk29fmQp";
const WRITTEN: &str = "written-Zr83bnLw";

fn using_keys(secret: &str, keys: &[&str]) -> Value {
    let mut spec = pod_spec("true");
    let variable = |key: &&str| json!({"name": key, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}});
    spec["containers"][0]["env"] = keys.iter().map(variable).collect();
    spec
}

#[test]
#[ignore = "needs the lab"]
fn every_write_is_a_dry_run_and_no_reply_holds_a_secrets_value() {
    let (namespace, proxy) = (Namespace::new(), Proxy::passing());
    for (name, is_immutable) in [("database", false), ("fixed", true), ("updated", false)] {
        let mut secret = core("Secret", name, "stringData", json!({"user": STORED}));
        secret["immutable"] = json!(is_immutable);
        apply(&namespace, &secret);
    }
    namespace.create(&replicated("Deployment", "web", 0, pod_spec("true")));
    let mut misspelt = core("Secret", "updated", "stringData", json!({"other": WRITTEN}));
    misspelt["typo"] = json!(1);
    let objects = [
        misspelt,
        core("Secret", "new", "stringData", json!({"user": WRITTEN})),
        replicated("Deployment", "web", 1, using_keys("database", &["user", "role"])),
        job("fixed", using_keys("fixed", &["user"])),
        pod("near", using_keys("databse", &["user"])),
    ];
    let versions = || {
        namespace.kubectl("get secrets,deployments,jobs,pods -o custom-columns=:.metadata.name,:.metadata.generation,:.data.user,:.data.other")
    };
    let before = versions();

    let outcome =
        command(&namespace, "").env("KUBECONFIG", proxy.kubeconfig()).run_with_input(list(&objects).to_string());

    let outcome = outcome.exits(1).says("Secret database has no key role").says("did you mean database?");
    assert_eq!(sorted_causes(&outcome), ["config.invalid", "config.missing-key", "config.missing-secret"]);
    assert_eq!(versions(), before);
    let requests = proxy.requests();
    assert!(["POST", "PATCH", "PUT"].iter().all(|method| requests.iter().any(|it| it.method == *method)));
    assert!(requests.iter().all(|it| it.method == "GET" || it.path.contains("dryRun=All")), "{requests:?}");
    let forms = [STORED, WRITTEN, "c3RvcmVkLVhrMjlmbVFw"];
    for reply in
        requests.iter().filter(|it| it.path.contains("/secrets")).map(|it| it.replay()).chain([outcome.to_string()])
    {
        assert!(forms.iter().all(|secret| !reply.contains(secret)), "{reply}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_refusal_does_not_repeat_a_secret_of_the_manifest() {
    let namespace = Namespace::new();
    let with = |password: &str| {
        let mut spec = pod_spec("true");
        spec["containers"][0]["env"] = json!([{"name": "DB_PASSWORD", "value": password}]);
        spec
    };
    let suspended = |spec: Value| {
        let mut job = job("train", spec);
        job["spec"]["suspend"] = json!(true);
        job
    };
    namespace.create(&suspended(with(STORED)));
    namespace.create(&pod("bare", with(STORED)));
    let mut labelled = pod("labelled", with(&format!("{WRITTEN}!")));
    labelled["metadata"]["labels"] = json!({"a": format!("{WRITTEN}!")});
    let outcome = check(&namespace, "", &[suspended(with(WRITTEN)), pod("bare", with(WRITTEN)), labelled]).exits(1);
    assert_eq!(outcome.causes(), ["config.invalid"; 3]);
    let glued = core("Secret", "glued", "stringData", json!({format!("pin:{WRITTEN}"): ""}));
    assert!(!check(&namespace, "", &[glued]).exits(1).stdout.contains(WRITTEN));
    assert!(!outcome.stdout.contains(STORED) && !outcome.stdout.contains(WRITTEN), "{outcome}");
}

#[test]
#[ignore = "needs the lab"]
fn the_view_role_checks_what_it_can_and_names_the_rest() {
    let namespace = Namespace::labelled(json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    let kubeconfig = namespace.kubeconfig_with_role("view");
    namespace.create(&core("ResourceQuota", "q", "spec", json!({"hard": {"pods": 2}})));
    let run = |object: Value| command(&namespace, "").env("KUBECONFIG", &kubeconfig).run_with_input(object.to_string());

    let outcome = run(job("train", using_keys("unseen", &["a"]))).exits(0);
    let gaps = texts(&outcome, "gaps", "/what").join("\n");
    for named in ["cannot dry-run job", "cannot dry-run the pods of job", "cannot look up secret", "nodes"] {
        assert!(gaps.contains(named), "{outcome}");
    }
    assert!(!outcome.stdout.contains("by dry run"), "{outcome}");

    let mut spec = pod_spec("true");
    (spec["serviceAccountName"], spec["hostNetwork"]) = (json!("gone"), json!(true));
    spec["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "gone"}}]);
    spec["containers"][0]["image"] = json!(lab::image("busybox:nope"));
    let wanted = [
        "config.missing-configmap",
        "config.missing-service-account",
        "image.not-found",
        "quota.exceeded",
        "security.admission-denied",
    ];
    assert_eq!(sorted_causes(&run(replicated("Deployment", "web", 3, spec)).exits(1)), wanted);
}

#[test]
#[ignore = "needs the lab"]
fn the_edit_role_learns_of_a_missing_class_from_the_dry_run() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("true");
    spec["runtimeClassName"] = json!("gone");
    let command = command(&namespace, "").env("KUBECONFIG", namespace.kubeconfig_with_role("edit"));
    let outcome = command.run_with_input(job("train", spec).to_string()).exits(1);
    assert_eq!(texts(&outcome, "findings", "/location/field"), ["spec.template.spec.runtimeClassName"]);
}

#[test]
#[ignore = "needs the lab"]
fn a_server_that_fails_is_no_pass() {
    let namespace = Namespace::new();
    namespace.create(&core("Secret", "database", "stringData", json!({"user": "a"})));
    let input = job("train", using_keys("database", &["user"])).to_string();
    command(&namespace, "").run_with_input(&input).exits(0);
    for part in ["/jobs?", "/pods?f", "/secrets/", "/resourcequotas", "/apis/batch/v1"] {
        let proxy =
            Proxy::start(
                move |it| if it.path.contains(part) { Fault::status(500, "", "etcd is down") } else { Fault::Pass },
            );
        let command = command(&namespace, "--max-retries 0").env("KUBECONFIG", proxy.kubeconfig());
        command.run_with_input(&input).exits(3).says("etcd is down");
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_registry_that_cannot_be_asked_is_a_gap() {
    let namespace = Namespace::new();
    for (image, flags, why) in [
        (lab::faulty_image("denied", "busybox"), "--insecure-registry", "asks for a login"),
        (lab::faulty_image("limited", "busybox"), "--insecure-registry", "5001 says: pull rate limit"),
        (format!("{}:1/busybox", lab::NODE_IP), "--insecure-registry", "refused"),
        (lab::image("busybox:nope"), "", "5000 cannot be asked"),
    ] {
        let mut spec = pod_spec("true");
        spec["containers"][0]["image"] = json!(image);
        let outcome =
            namespace.nbv(&format!("check -f - -o json {flags}")).run_with_input(job("train", spec).to_string());
        assert!(
            texts(&outcome.exits(0), "gaps", "/what").iter().any(|gap| gap.contains(&image) && gap.contains(why)),
            "{image}"
        );
    }
}
