//! What `nbv check` says of nodes, queues, claims and devices. Whatever can be is in the input, and is never created.

use serde_json::{Value, json};

use crate::support::gangs::*;
use crate::support::namespace::{self, Namespace, job, pod_spec, replicated};
use crate::support::nbv::Outcome;
use crate::support::proxy::{Fault, Proxy};
use crate::support::{api, devices};

const POOL: &str = "nbv.test/pool";
const KUEUE: &str = "kueue.x-k8s.io/v1beta2";
const GPU: &str = "nvidia.com/gpu";
const NONE: [&str; 0] = [];

/// A namespace with two fake nodes of 8 cpu and 4 GPUs, `NS-a` and `NS-b`, which only its own pods can use. In any
/// object, `NS` stands for its name.
struct Site(Namespace);

struct Checked(Outcome);

impl Site {
    fn new() -> Self {
        let site = Self(Namespace::new());
        for name in ["NS-a", "NS-b"] {
            let node = node(name, json!({GPU: "4"})).with(labels(json!({POOL: "NS"}))).with(taint(POOL, "NS"));
            api::create("", &site.own(&node));
        }
        site
    }

    fn own(&self, object: &Value) -> Value {
        serde_json::from_str(&object.to_string().replace("NS", &self.0.name)).unwrap()
    }

    fn create(&self, object: Value) {
        self.0.create(&self.own(&object));
    }

    fn check(&self, objects: &[Value]) -> Checked {
        self.check_with(&api::kubeconfig(), objects)
    }

    fn check_with(&self, kubeconfig: &std::path::Path, objects: &[Value]) -> Checked {
        let input: Vec<String> = objects.iter().map(|object| format!("---\n{}\n", self.own(object))).collect();
        let nbv = self.0.nbv("check -f - --no-registry -o json").env("KUBECONFIG", kubeconfig);
        Checked(nbv.run_with_input(input.concat()))
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        api::request("DELETE", &api::collection("v1", "Pod", &self.0.name), None);
        for node in ["a", "b"] {
            api::request("DELETE", &format!("/api/v1/nodes/{}-{node}", self.0.name), None);
        }
    }
}

impl Checked {
    /// Each as `cause` or `cause/detail`, in any order.
    #[track_caller]
    fn gives<const F: usize, const W: usize>(self, mut findings: [&str; F], mut warnings: [&str; W]) -> Self {
        let report = self.0.json();
        let name = |it: &Value| {
            [&it["cause"], &it["detail"]].map(Value::as_str).into_iter().flatten().collect::<Vec<_>>().join("/")
        };
        let names = |list: &str| {
            let mut names: Vec<String> = report[list].as_array().into_iter().flatten().map(name).collect();
            names.sort();
            names
        };
        findings.sort();
        warnings.sort();
        assert!(names("findings") == findings && names("warnings") == warnings, "{report:#}");
        Self(self.0.exits(i32::from(F > 0)))
    }

    #[track_caller]
    fn at(self, field: &str) -> Self {
        assert_eq!(self.0.json()["findings"][0]["location"]["field"], field);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        Self(self.0.says(words))
    }

    #[track_caller]
    fn omits(self, words: &str) -> Self {
        assert!(!self.0.json().to_string().contains(words), "{:#}", self.0.json());
        self
    }
}

/// The spec of a pod for a site's nodes, which send no heartbeats.
fn asking(limits: Value) -> Value {
    let tolerations = json!([
        {"key": POOL, "value": "NS"},
        {"key": "node.kubernetes.io/not-ready", "operator": "Exists"},
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists"},
    ]);
    let mut spec = pod_spec("true");
    spec["containers"][0]["resources"] = json!({"limits": limits});
    spec.with(json!({"nodeSelector": {POOL: "NS"}, "tolerations": tolerations, "terminationGracePeriodSeconds": 0}))
}

fn small(patch: Value) -> Value {
    asking(json!({"cpu": "1"})).with(patch)
}

fn parallel(pods: u32, limits: Value) -> Value {
    job("train", asking(limits)).with(spec(json!({"parallelism": pods, "completions": pods})))
}

fn web(replicas: u32, spec: Value) -> Value {
    replicated("Deployment", "web", replicas, spec)
}

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).with(rest)
}

fn claim(name: &str, patch: Value) -> Value {
    let terms = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, spec(terms.with(patch)))
}

fn volume(name: &str, patch: Value) -> Value {
    let terms = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "storageClassName": "NS",
        "hostPath": {"path": "/tmp/unused"}});
    object("v1", "PersistentVolume", name, spec(terms.with(patch)))
}

fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_no_node_can_ever_take_is_a_finding_on_its_field() {
    let site = Site::new();
    site.check(&[parallel(2, json!({GPU: 4}))]).gives(NONE, NONE).says("room for 1 workload");
    site.check(&[job("train", asking(json!({GPU: 8})).with(mounting("absent")))])
        .gives(["schedule.insufficient-resources/nvidia.com/gpu", "volume.unbound-claim/missing"], NONE)
        .says("spec.template.spec.containers[main].resources.limits[nvidia.com/gpu]")
        .says("from 8 to 4")
        .omits("new pods");
    site.check(&[job("train", small(json!({"nodeSelector": {"nbv.test/disk": "ssd"}})))])
        .gives(["schedule.affinity/node-selector"], NONE)
        .at("spec.template.spec.nodeSelector");
    let mut intolerant = small(json!({}));
    intolerant["tolerations"].as_array_mut().unwrap().remove(0);
    site.check(&[namespace::pod("solo", intolerant.clone())])
        .gives(["schedule.taint"], NONE)
        .at("spec.tolerations")
        .omits("patch pod");
    site.check(&[web(0, intolerant.clone())]).gives(NONE, ["schedule.taint"]);

    let tolerations = json!([{"key": POOL, "value": "NS"}]);
    let terms = json!({"handler": "runc", "scheduling": {"tolerations": tolerations}});
    let class = object("node.k8s.io/v1", "RuntimeClass", "NS", terms);
    let sandboxed = job("train", intolerant.clone().with(json!({"runtimeClassName": "NS"})));
    site.check(&[class.clone(), sandboxed.clone()]).gives(NONE, NONE);
    site.check(&[class.with(json!({"overhead": {"podFixed": {"cpu": "8"}}})), sandboxed])
        .gives(["schedule.insufficient-resources/cpu"], NONE);

    site.check(&[job("train", intolerant.with(json!({"nodeName": "NS-a"})))]).gives(NONE, NONE);
    site.check(&[job("train", small(json!({"nodeName": "NS-c"})))])
        .gives(["schedule.affinity"], NONE)
        .at("spec.template.spec.nodeName");
    site.check(&[job("train", small(json!({"schedulerName": "other"})))]).gives(NONE, NONE);
    api::kubectl(&format!("cordon {0}-a {0}-b", site.0.name));
    site.check(&[job("train", small(json!({})))]).gives(["schedule.cordoned"], NONE).says("uncordon");
}

#[test]
#[ignore = "needs a cluster"]
fn replicas_must_fit_together_unless_they_can_take_turns() {
    let site = Site::new();
    let short = "schedule.insufficient-resources/nvidia.com/gpu";
    site.check(&[web(3, asking(json!({GPU: 4})))]).gives([short], NONE).says("2 of 3 pods");
    site.check(&[web(4, asking(json!({"cpu": "5"})))]).gives(["schedule.fragmented"], NONE);
    site.check(&[parallel(3, json!({GPU: 4}))]).gives(NONE, [short]);
    let nightly = json!({"schedule": "0 0 * * *", "jobTemplate": spec(parallel(3, json!({GPU: 4}))["spec"].clone())});
    site.check(&[object("batch/v1", "CronJob", "nightly", spec(nightly))]).gives(NONE, NONE);

    let apart = small(pod_rule("podAntiAffinity", HOSTNAME, json!({"app": "web"}))["spec"].clone());
    site.check(&[web(2, apart.clone())]).gives(NONE, NONE);
    site.check(&[web(3, apart)]).gives(["schedule.affinity/pod-anti-affinity"], NONE);
    let beside = web(1, small(pod_rule("podAffinity", HOSTNAME, json!({"app": "cache"}))["spec"].clone()));
    site.check(&[beside.clone(), replicated("Deployment", "cache", 1, small(json!({})))]).gives(NONE, NONE);
    site.check(&[beside]).gives(["schedule.affinity/pod-affinity"], NONE);
    let mut listening = small(json!({}));
    listening["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 8080}]);
    site.check(&[web(3, listening)]).gives(["schedule.host-port"], NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn room_that_others_hold_is_a_warning_and_an_update_frees_its_own() {
    let (site, short) = (Site::new(), "schedule.insufficient-resources/nvidia.com/gpu");
    let (server, train) = (web(2, asking(json!({GPU: 4}))), parallel(1, json!({GPU: 4})));
    site.check(&[server.clone(), train.clone()]).gives(NONE, [short]);
    site.create(server.clone());
    crate::support::eventually("both replicas to have a node", || {
        let placed = site.0.list("v1", "Pod").iter().filter(|pod| pod["spec"]["nodeName"].is_string()).count();
        if placed == 2 { Ok(()) } else { Err(format!("{placed} have")) }
    });
    site.check(&[train]).gives(NONE, [short]).omits("delete pod");
    site.check(&[server]).gives(NONE, NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn a_daemon_set_must_fit_only_the_nodes_that_it_matches() {
    let site = Site::new();
    let agent = |spec: Value| {
        let mut set = replicated("DaemonSet", "agent", 1, spec);
        set["spec"].as_object_mut().unwrap().remove("replicas");
        [set]
    };
    api::kubectl(&format!("cordon {}-a", site.0.name));
    site.check(&agent(small(json!({})))).gives(NONE, NONE);
    site.check(&agent(small(json!({"nodeSelector": {"nbv.test/disk": "ssd"}}))))
        .gives(NONE, ["schedule.affinity/node-selector"]);
    site.check(&agent(asking(json!({"cpu": "9"}))))
        .gives(["schedule.insufficient-resources/cpu"], NONE)
        .omits("add 1 node");
}

#[test]
#[ignore = "needs a cluster"]
fn what_an_autoscaler_may_solve_is_a_warning() {
    let site = Site::new();
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let terms = json!({"group": "karpenter.sh", "scope": "Cluster", "names": {"kind": "NodePool", "plural": "nodepools"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]});
    let definition =
        object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh", spec(terms));
    let check = |label: &str| {
        let template = labels(json!({POOL: label})).with(spec(json!({"requirements": []})));
        let pool = object("karpenter.sh/v1", "NodePool", "NS", spec(json!({"template": template})));
        site.check(&[definition.clone(), pool, parallel(1, json!({"cpu": "64"}))])
    };
    check("NS").gives(NONE, ["schedule.insufficient-resources/cpu"]).says("may add a node");
    check("other").gives(["schedule.insufficient-resources/cpu"], NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn claims_need_a_class_or_a_volume() {
    let site = Site::new();
    let (train, by_hand) = (job("train", small(mounting("data"))), claim("data", json!({"storageClassName": "NS"})));
    let class =
        |provisioner: &str| object("storage.k8s.io/v1", "StorageClass", "NS", json!({"provisioner": provisioner}));
    site.check(&[claim("date", json!({"storageClassName": "NS"})), class("example.com/disk"), train.clone()])
        .gives(["volume.unbound-claim/missing"], NONE)
        .at("spec.template.spec.volumes[data].persistentVolumeClaim.claimName")
        .says("if claim date was meant");
    site.check(&[claim("data", json!({"storageClassName": "NS-x"})), class("example.com/disk"), train.clone()])
        .gives(["volume.unbound-claim/storage-class"], NONE)
        .at("spec.storageClassName")
        .omits("delete claim");
    let default = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}});
    site.check(&[claim("data", json!({})), class("example.com/disk").with(default), train.clone()]).gives(NONE, NONE);
    site.check(&[by_hand.clone(), volume("NS", json!({})), train.clone()]).gives(NONE, NONE);
    site.check(&[by_hand.clone(), volume("NS", json!({"capacity": {"storage": "1Mi"}}))])
        .gives(["volume.unbound-claim/capacity"], NONE);
    let term = json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": ["NS-c"]}]});
    let elsewhere = volume("NS", json!({"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}));
    site.check(&[by_hand.clone(), elsewhere, train.clone()]).gives(["schedule.affinity/node-affinity"], NONE);

    let set = |replicas| {
        let templates = json!({"serviceName": "db", "volumeClaimTemplates": [by_hand]});
        replicated("StatefulSet", "db", replicas, small(json!({}))).with(spec(templates))
    };
    site.check(&[set(1)])
        .gives(["volume.unbound-claim/storage-class"], NONE)
        .at("spec.volumeClaimTemplates[0].spec.storageClassName");
    site.check(&[set(1), volume("NS", json!({}))]).gives(NONE, NONE);
    site.check(&[set(2), volume("NS", json!({}))]).gives(["volume.unbound-claim/volume-taken"], NONE);
    let scratch =
        json!({"volumes": [{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": by_hand["spec"]}}}]});
    site.check(&[job("train", small(scratch))]).gives(["volume.unbound-claim/storage-class"], NONE);

    site.create(by_hand);
    site.check(std::slice::from_ref(&train)).gives(["volume.unbound-claim/storage-class"], NONE);
    site.check(&[class("example.com/disk"), train]).gives(NONE, NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn device_claims_need_their_template_class_and_devices() {
    let site = Site::new();
    let (template, pods) = (devices::template("gpu", devices::asking(json!({}))), small(devices::from_template("gpu")));
    let train = job("train", pods.clone());
    site.check(std::slice::from_ref(&train))
        .gives(["device.missing-claim"], NONE)
        .at("spec.template.spec.resourceClaims[gpu]");
    site.check(&[train.clone(), template.clone()]).gives(["device.missing-class"], NONE);
    site.check(&[train, template.clone(), devices::class()]).gives(["device.unavailable/no-driver"], NONE);
    let check = |replicas| {
        site.check(&[web(replicas, pods.clone()), template.clone(), devices::class(), devices::slice("NS-a", 2)])
    };
    check(2).gives(NONE, NONE);
    check(3).gives(["device.unavailable/taken"], NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn a_gang_must_fit_as_a_whole_and_within_its_queue() {
    api::define_kind(VOLCANO, "PodGroup", "Namespaced", false);
    api::define_kind(VOLCANO, "Queue", "Cluster", false);
    api::define_kind("batch.volcano.sh/v1alpha1", "Job", "Namespaced", false);
    api::define_kind(COSCHEDULING, "PodGroup", "Namespaced", false);
    let (site, short) = (Site::new(), "schedule.insufficient-resources/nvidia.com/gpu");
    let train = |least: u32, queue: &str| {
        let tasks = json!([{"name": "worker", "replicas": 3, "template": spec(asking(json!({GPU: 4})))}]);
        object(
            "batch.volcano.sh/v1alpha1",
            "Job",
            "train",
            spec(json!({"minAvailable": least, "queue": queue, "tasks": tasks})),
        )
    };
    site.check(&[train(3, "NS"), queue("NS")]).gives([short], NONE);
    site.check(&[train(2, "NS"), queue("NS")]).gives(NONE, [short]);
    site.check(&[train(3, "NS-x"), queue("NS")]).gives(["queue.missing", short], NONE).says("submit to queue");
    site.check(&[train(2, "NS"), queue("NS").with(spec(json!({"capability": {GPU: 4}})))])
        .gives(["queue.capability/over-max"], [short])
        .at("spec.capability")
        .omits("kubectl patch");

    let member =
        labels(json!({"scheduling.x-k8s.io/pod-group": "ring"})).with(spec(json!({"schedulerName": "plugins"})));
    let ring = |pods| parallel(pods, json!({GPU: 4})).with(spec(json!({"template": member})));
    site.check(&[ring(2), group(COSCHEDULING, "ring", 2)]).gives(NONE, NONE);
    site.check(&[ring(3), group(COSCHEDULING, "ring", 3)]).gives([short], NONE);
    site.check(&[ring(2), group(COSCHEDULING, "ring", 3)]).gives(["gang.missing-members"], NONE).omits("kubectl patch");
    site.check(&[ring(2), group(COSCHEDULING, "rings", 2)]).gives(["gang.missing-group"], NONE).says("name rings");
}

#[test]
#[ignore = "needs a cluster"]
fn a_kai_queue_must_exist_and_allow_the_pod() {
    api::define_kind(KAI, "PodGroup", "Namespaced", false);
    api::define_kind(KAI_QUEUES, "Queue", "Cluster", false);
    let site = Site::new();
    let train = job("train", asking(json!({GPU: 4})).with(json!({"schedulerName": "kai-scheduler"})));
    let train = train.with(labels(json!({"kai.scheduler/queue": "NS"})));
    site.check(&[train.clone(), kai_queue("NS", 0, 4)]).gives(NONE, NONE);
    site.check(&[train.clone(), kai_queue("NS", 0, 2)]).gives(["queue.capability/over-max"], NONE);
    site.check(&[train]).gives(["queue.missing"], NONE).at("metadata.labels[kai.scheduler/queue]");
}

#[test]
#[ignore = "needs a cluster"]
fn kueue_must_admit_the_job_and_its_flavor_decides_the_nodes() {
    for (kind, scope) in [("Workload", "Namespaced"), ("LocalQueue", "Namespaced"), ("ClusterQueue", "Cluster")] {
        api::define_kind(KUEUE, kind, scope, true);
    }
    api::define_kind(KUEUE, "ResourceFlavor", "Cluster", false);
    let site = Site::new();
    let check = |queue: &str, gpus: u32, of_queue: Value, of_flavor: Value| {
        let mut train = parallel(2, json!({GPU: gpus})).with(spec(json!({"suspend": true})));
        train["spec"]["template"]["spec"]["tolerations"].as_array_mut().unwrap().remove(0);
        let flavors = json!([{"name": "NS", "resources": [{"name": GPU, "nominalQuota": 4}]}]);
        let terms =
            json!({"namespaceSelector": {}, "resourceGroups": [{"coveredResources": [GPU], "flavors": flavors}]});
        let flavor = json!({"tolerations": [{"key": POOL, "value": "NS"}]}).with(of_flavor);
        site.check(&[
            train.with(labels(json!({"kueue.x-k8s.io/queue-name": queue}))),
            object(KUEUE, "LocalQueue", "research", spec(json!({"clusterQueue": "NS"}))),
            object(KUEUE, "ClusterQueue", "NS", spec(terms.with(of_queue))),
            object(KUEUE, "ResourceFlavor", "NS", spec(flavor)),
        ])
    };
    let plain = || json!({});
    check("research", 2, plain(), plain()).gives(NONE, NONE);
    check("reserch", 2, plain(), plain())
        .gives(["queue.missing"], ["schedule.taint"])
        .at("metadata.labels[kueue.x-k8s.io/queue-name]")
        .says("move it to LocalQueue research")
        .omits("kubectl label job");
    check("research", 4, plain(), plain()).gives(["queue.capability/over-max"], NONE).omits("kubectl patch");
    check("research", 2, json!({"stopPolicy": "Hold"}), plain()).gives(["queue.closed/held"], NONE);
    check("research", 2, json!({"namespaceSelector": {"matchLabels": {"team": "other"}}}), plain())
        .gives(["queue.not-allowed"], NONE);
    let tainted = json!({"nodeTaints": [{"key": "spot", "effect": "NoSchedule"}]});
    check("research", 2, plain(), tainted).gives(["queue.no-flavor/taint"], NONE).says("let its pods tolerate");
    check("research", 2, plain(), json!({"nodeLabels": {"nbv.test/disk": "ssd"}}))
        .gives(["schedule.affinity/node-selector"], NONE);
}

#[test]
#[ignore = "needs a cluster"]
fn a_lack_of_rights_is_named_and_a_failing_server_rules_out_a_pass() {
    let site = Site::new();
    let input = [claim("data", json!({})), job("train", asking(json!({GPU: 8})).with(mounting("data")))];
    site.check_with(&site.0.kubeconfig_with_role("view"), &input)
        .gives(NONE, NONE)
        .says("whether any node can take the pods")
        .says("storage class can provision it")
        .omits("room for");
    let failing = Proxy::start(|seen| match seen.path.starts_with("/api/v1/pods") {
        true => Fault::status(400, "BadRequest", "out of order"),
        false => Fault::Pass,
    });
    site.check_with(&failing.kubeconfig(), &[parallel(1, json!({GPU: 4}))]).0.exits(3).says("out of order");
}
