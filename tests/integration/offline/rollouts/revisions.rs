//! What changed, when going back helps, and when it does not.

use serde_json::{Value, json};

use super::{NOW, causes, object, owned, pod, report};

/// Why each is not running.
type Pods<'a> = &'a [Option<&'a str>];

const CRASH: Option<&str> = Some("CrashLoopBackOff");
const NO_IMAGE: Option<&str> = Some("ErrImagePull");

/// `container` has the fields that differ from the usual ones.
fn template(container: Value) -> Value {
    let mut main = json!({"name": "main", "image": "app:1", "command": ["run", "unmarked"], "env": []});
    main.as_object_mut().unwrap().extend(container.as_object().unwrap().clone());
    main["env"].as_array_mut().unwrap().push(json!({"name": "OTHER", "value": "unmarked"}));
    json!({"spec": {"containers": [main]}})
}

/// Each revision is a template and its pods.
fn deployment(revisions: &[(Value, Pods)]) -> Vec<Value> {
    let numbered = |mut object: Value, number: usize| {
        object["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": number.to_string()});
        object
    };
    let top = numbered(object("Deployment", "web", json!({"replicas": 1}), json!({"replicas": 2})), revisions.len());
    let mut items = vec![top.clone()];
    for (number, (template, pods)) in (1..).zip(revisions) {
        let (spec, status) = (json!({"replicas": pods.len(), "template": template}), json!({"replicas": pods.len()}));
        let set = numbered(owned(object("ReplicaSet", &format!("web-{number}"), spec, status), &top), number);
        items.extend((0..).zip(*pods).map(|(index, state)| owned(pod(&format!("web-{number}-{index}"), *state), &set)));
        items.push(set);
    }
    items
}

fn first(items: &[Value]) -> Value {
    report(items)["findings"][0].clone()
}

#[test]
fn the_change_is_from_the_revision_that_works_and_not_from_the_one_before() {
    let images = ["app:1", "app:bad", "app:2"].map(|image| template(json!({"image": image})));
    let [good, bad, worse] = images;
    let finding = first(&deployment(&[(good, &[None]), (bad, &[]), (worse, &[NO_IMAGE])]));
    let field = json!({"path": "spec.template.spec.containers[main].image", "old": "app:1", "new": "app:2"});
    assert_eq!(finding["change"], json!({"from": 1, "to": 3, "fields": [field]}));
    assert!(finding.to_string().contains("kubectl rollout undo -n ml deployment/web --to-revision=1"), "{finding}");
}

#[test]
fn a_changed_secret_shows_as_changed_and_an_unchanged_one_does_not() {
    let with = |password: &str| {
        template(json!({"args": ["--token", password], "env": [{"name": "DB_PASSWORD", "value": password},
            {"name": "API_TOKEN", "value": "unmarked0"}, {"name": "URL", "value": format!("pg://u:{password}@db")}]}))
    };
    let finding = first(&deployment(&[(with("unmarked1"), &[None]), (with("unmarked2"), &[CRASH])]));
    let fields = finding["change"]["fields"].as_array().unwrap();
    let shown: Vec<_> = fields.iter().map(|it| it["path"].as_str().unwrap().rsplit('.').next().unwrap()).collect();
    assert_eq!(shown, ["args", "env[DB_PASSWORD]", "env[URL]"]);
    assert_eq!((&fields[1]["old"], &fields[1]["new"]), (&json!("REDACTED"), &json!("REDACTED")));
}

#[test]
fn a_generated_value_is_a_secret_whatever_its_name() {
    let with = |end: &str| {
        let random = format!("q7Zx2KunmarkedR4t9Bw3{end}");
        let headers = json!([{"name": "X-Health", "value": format!("unmarked{end}")}]);
        template(json!({"args": ["--seed", random, format!("--mix={random}")],
            "env": [{"name": "BLEND", "value": random}, {"name": "OPTS", "value": format!("-Xmx1g -Dblend={random}")}],
            "livenessProbe": {"exec": {"command": ["redis-cli", "-a", format!("unmarked{end}"), "ping"]}},
            "readinessProbe": {"httpGet": {"port": 80, "httpHeaders": headers}}}))
    };
    let finding = first(&deployment(&[(with("a"), &[None]), (with("b"), &[CRASH])]));
    let fields = finding["change"]["fields"].as_array().unwrap();
    assert!(fields.len() == 5 && fields.iter().all(|field| field["old"] == field["new"]), "{finding}");
}

#[test]
fn what_only_identifies_something_is_shown() {
    let commit = "9be1c07a4d2f8e6b3a5c7d9e1f0a2b4c6d8e0f1a";
    for (name, value) in [
        ("GIT_COMMIT", commit),
        ("SETUP", &format!("run --revision {commit}")),
        ("SIDECAR", &format!("team/app@sha256:{commit}")),
        ("IMAGE_TAG", "main-9be1c07a4d2f8e6b"),
        ("UPSTREAM", "a1b2c3d4e5f6a7b8.elb.example.com:443"),
        ("WEIGHTS", "/data/q7Zx2Kp0R4t9Bw3c/model"),
        ("MODEL", "meta-llama/Llama-3.1-8B-Instruct"),
        ("OPTS", "-XX:+UseContainerSupport -XX:MaxRAMPercentage=75"),
    ] {
        let new = template(json!({"env": [{"name": name, "value": value}]}));
        let finding = first(&deployment(&[(template(json!({})), &[None]), (new, &[CRASH])]));
        assert_eq!(finding["change"]["fields"][0]["new"], value);
    }
}

#[test]
fn no_undo_is_offered_where_it_is_not_known_to_help() {
    let (usual, tuned) = (template(json!({})), template(json!({"env": [{"name": "LEVEL", "value": "debug"}]})));
    let mut restarted = usual.clone();
    restarted["metadata"] = json!({"annotations": {"kubectl.kubernetes.io/restartedAt": "2027-01-04T11:00:00Z"}});
    let cases: [(Pods, &Value, Pods); 5] = [
        (&[CRASH], &tuned, &[CRASH]),
        (&[], &tuned, &[CRASH]),
        (&[None], &tuned, &[NO_IMAGE]),
        (&[None], &tuned, &[None, CRASH]),
        (&[None], &restarted, &[CRASH]),
    ];
    for (old_pods, new, new_pods) in cases {
        let finding = first(&deployment(&[(usual.clone(), old_pods), (new.clone(), new_pods)]));
        assert!(finding.is_object() && finding["change"].is_null(), "{finding}");
        assert!(!finding["actions"].to_string().contains("undo"), "{finding}");
    }
}

#[test]
fn a_missing_secret_is_undone_only_if_the_new_revision_brought_its_name() {
    let from = |secret: &str| template(json!({"envFrom": [{"secretRef": {"name": secret}}]}));
    for (missing, is_undone) in [("db-v2", true), ("other", false)] {
        let mut items = deployment(&[(from("db"), &[None]), (from("db-v2"), &[Some("CreateContainerConfigError")])]);
        items[3]["status"]["containerStatuses"][0]["state"]["waiting"]["message"] =
            json!(format!("secret \"{missing}\" not found"));
        let finding = first(&items);
        assert_eq!((&finding["cause"], finding["change"].is_object()), (&json!("config.missing-secret"), is_undone));
    }
}

#[test]
fn a_pod_that_is_ready_between_two_kills_does_not_clear_its_revision() {
    let tight = template(json!({"resources": {"limits": {"memory": "8Mi"}}}));
    let mut items = deployment(&[(template(json!({})), &[None]), (tight, &[None])]);
    let status = &mut items[3]["status"]["containerStatuses"][0];
    status["lastState"] = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled", "finishedAt": NOW}});
    status["restartCount"] = json!(1);
    assert_eq!(first(&items)["change"]["fields"][0]["new"], "8Mi");
}

#[test]
fn an_operators_workload_is_changed_back_in_its_own_resource() {
    let mut items = deployment(&[(template(json!({})), &[None]), (template(json!({"image": "app:2"})), &[NO_IMAGE])]);
    items[0] =
        owned(items[0].clone(), &json!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "a"}}));
    let actions = first(&items)["actions"].to_string();
    assert!(actions.contains("take that change back in shop a") && !actions.contains("--to-revision"), "{actions}");
}

#[test]
fn a_rollout_in_progress_is_no_finding() {
    let new = template(json!({"image": "app:2"}));
    let report = report(&deployment(&[(template(json!({})), &[None]), (new, &[None])]));
    assert_eq!(causes(&report["findings"]), [""; 0]);
}

/// Its pod `db-1` cannot pull the image of revision 1, and revision 2 has `mended`.
fn stateful_set(settings: Value, mended: Value) -> Vec<Value> {
    let set = object("StatefulSet", "db", settings, json!({"replicas": 1, "updateRevision": "db-new"}));
    let revision = |name: &str, number: i64, template: Value| {
        let spec = json!({"revision": number, "data": {"spec": {"template": template}}});
        owned(object("ControllerRevision", name, spec, Value::Null), &set)
    };
    let mut broken = owned(pod("db-1", NO_IMAGE), &set);
    broken["metadata"]["labels"] = json!({"controller-revision-hash": "db-old"});
    vec![
        revision("db-old", 1, template(json!({"image": "app:2"}))),
        revision("db-new", 2, template(mended)),
        broken,
        set,
    ]
}

#[test]
fn a_pod_is_stale_only_if_deleting_it_brings_a_template_that_can_help() {
    let partition = json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}});
    for (settings, mended, cause) in [
        (json!({}), json!({}), "rollout.stale-pod"),
        (json!({}), json!({"image": "app:2", "args": ["-v"]}), "image.not-found"),
        (json!({"podManagementPolicy": "Parallel"}), json!({}), "image.not-found"),
        (partition, json!({}), "image.not-found"),
    ] {
        assert_eq!(causes(&report(&stateful_set(settings, mended))["findings"]), [cause]);
    }
}

#[test]
fn an_unrelated_change_leaves_a_pod_its_own_failure() {
    let setting = |name: &str| json!({"image": "app:2", "env": [{"name": name, "value": "1"}]});
    let memory = json!({"image": "app:2", "resources": {"limits": {"memory": "1Gi"}}});
    for (reason, mended, has_sound_pod, cause) in [
        ("Error", setting("LEVEL"), false, "runtime.app-error"),
        ("Error", memory.clone(), false, "runtime.app-error"),
        ("Error", setting("LEVEL"), true, "rollout.stale-pod"),
        ("Error", setting("SHARDS"), false, "rollout.stale-pod"),
        ("Error", json!({"image": "app:3"}), false, "rollout.stale-pod"),
        ("OOMKilled", memory, false, "rollout.stale-pod"),
    ] {
        let mut items = stateful_set(json!({}), mended.clone());
        items[2]["status"] = pod("db-1", CRASH)["status"].clone();
        items[2]["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "8Mi"}});
        items[2]["status"]["containerStatuses"][0]["lastState"] =
            json!({"terminated": {"exitCode": 1, "reason": reason, "message": "too many SHARDS"}});
        let mut sound = owned(pod("db-0", None), &items[3]);
        sound["metadata"]["labels"] = json!({"controller-revision-hash": "db-new"});
        items.extend(has_sound_pod.then_some(sound));
        let finding = first(&items);
        assert_eq!(finding["cause"], cause, "{mended}");
        let is_stale = cause == "rollout.stale-pod";
        assert_eq!(finding["actions"].to_string().contains("delete pod"), is_stale, "{finding}");
        assert_eq!(finding["notes"].to_string().matches("has a new template").count(), usize::from(!is_stale));
    }
}
