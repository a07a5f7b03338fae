//! A planned pod as a scheduler would first see it.

use serde::Deserialize;
use serde_json::Value;

use crate::check::plan::Submitted;
use crate::check::pods::{PlannedPod, Timing};
use crate::check::references::RUNTIME_CLASS;
use crate::check::{Plan, field};
use crate::gang::requests_of;
use crate::k8s::{Kind, Labels, Pod, Resources, Subject, Toleration, UNSUBMITTED};
use crate::workloads;

const PLACING: [&str; 6] =
    ["nodeName", "nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "resourceClaims"];
/// The controller adds these, each after `node.kubernetes.io/`.
const OF_DAEMON_SETS: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

pub struct Pending<'p> {
    pub planned: &'p PlannedPod,
    pub owner: &'p Submitted<'p>,
    /// Its name is its own among the planned pods.
    pub pod: Pod,
    /// Something will look at it before a scheduler does.
    pub is_gated: bool,
    /// Its namespace does not exist, and so lacks everything. That has its own finding.
    pub is_nowhere: bool,
}

impl<'p> Pending<'p> {
    pub fn all(plan: &'p Plan<'p>) -> Vec<Self> {
        let to_come = plan.pods.iter().enumerate().filter(|(_, it)| it.timing != Timing::Started);
        to_come.map(|(position, planned)| Self::of(plan, planned, position)).collect()
    }

    fn of(plan: &'p Plan<'p>, planned: &'p PlannedPod, position: usize) -> Self {
        let (owner, mut pod) = (plan.owner(planned), planned.view());
        let meta = &mut pod.metadata;
        (meta.name, meta.uid) = (format!("{} {position}", owner.subject.name), UNSUBMITTED.to_owned());
        planned.namespace().clone_into(&mut meta.namespace);
        meta.owner_references.clear();
        meta.labels.extend(
            workloads::row(owner.subject.kind).name_label.map(|it| (it.to_owned(), owner.subject.name.clone())),
        );
        "Pending".clone_into(&mut pod.status.phase);
        // Claims are judged apart, so that one which is missing hides nothing.
        pod.spec.volumes.clear();
        let is_gated = std::mem::take(&mut pod.spec.scheduling_gates).iter().any(|it| !it.name.starts_with("kueue."));
        add_runtime_class(plan, planned, &mut pod);
        add_tolerations(planned, owner.subject.kind, &mut pod);
        drop_rules_met_elsewhere(plan, position, &mut pod);
        let is_nowhere = plan.namespace(planned.namespace()).is_err_and(|reply| reply.is_absent());
        Self { planned, owner, pod, is_gated, is_nowhere }
    }

    /// Whether it is known what it asks of a node.
    pub fn is_clear(&self) -> bool {
        let is_open = |key: &&str| self.planned.is_placeholder(&self.planned.json["spec"][key].to_string());
        !self.pod.spec.containers.is_empty() && !PLACING.iter().any(is_open)
    }

    /// A label or an annotation of the owner or of its pods, with its field in the owner.
    pub fn marked(&self, key: &str) -> Option<(&'p str, String)> {
        ["labels", "annotations"].iter().find_map(|map| {
            let path = field::join(&format!("metadata.{map}"), key);
            let of_owner = |path: String| Some((field::text(&self.owner.json, &path)?, path));
            let of_pod = || Some((field::text(&self.planned.json, &path)?, self.planned.field_in_owner(&path)));
            of_owner(format!("spec.jobTemplate.{path}")).or_else(|| of_owner(path.clone())).or_else(of_pod)
        })
    }
}

/// Admission adds these, unless the class is yet to be created or the pod was not dry-run.
fn add_runtime_class(plan: &Plan, planned: &PlannedPod, pod: &mut Pod) {
    let Some(name) = field::text(&planned.json, "spec.runtimeClassName") else { return };
    let Ok(class) = plan.find(&Subject::new(RUNTIME_CLASS, "", name)) else { return };
    let at = |path| -> &Value { field::get(class, path) };
    pod.spec.node_selector.extend(Labels::deserialize(at("scheduling.nodeSelector")).unwrap_or_default());
    pod.spec.tolerations.extend(Vec::<Toleration>::deserialize(at("scheduling.tolerations")).unwrap_or_default());
    pod.spec.overhead = Resources::deserialize(at("overhead.podFixed")).unwrap_or_default();
}

fn add_tolerations(planned: &PlannedPod, owner: Kind, pod: &mut Pod) {
    let mut added: Vec<(String, &str)> = Vec::new();
    if owner == Kind::DAEMON_SET {
        let of_network = pod.spec.host_network.then_some(("network-unavailable", "NoSchedule"));
        added.extend(
            OF_DAEMON_SETS.into_iter().chain(of_network).map(|(key, it)| (format!("node.kubernetes.io/{key}"), it)),
        );
    } else if !pod.spec.node_name.is_empty() {
        // Only a scheduler heeds these.
        added.push((String::new(), "NoSchedule"));
        pod.spec.topology_spread_constraints.clear();
        for affinity in pod.spec.affinity.iter_mut() {
            affinity.pod_affinity.required.clear();
            affinity.pod_anti_affinity.required.clear();
        }
    }
    // Many clusters let a pod tolerate the taint that is named after its device, and only a dry run shows which.
    if !planned.admission.is_judged {
        added.extend(requests_of(pod).keys().filter(|it| it.contains('/')).map(|it| (it.clone(), "NoSchedule")));
    }
    let toleration = |(key, effect): (String, &str)| Toleration {
        key,
        operator: "Exists".to_owned(),
        value: String::new(),
        effect: effect.to_owned(),
    };
    pod.spec.tolerations.extend(added.into_iter().map(toleration));
}

/// Where the other pods of the input go is not known, so a rule to be near them is taken to be met.
fn drop_rules_met_elsewhere(plan: &Plan, position: usize, pod: &mut Pod) {
    let others = || plan.pods.iter().enumerate().filter(|(other, _)| *other != position);
    let labels = || others().map(|(_, it)| Labels::deserialize(&it.json["metadata"]["labels"]).unwrap_or_default());
    for affinity in pod.spec.affinity.iter_mut() {
        let terms = &mut affinity.pod_affinity.required;
        terms.retain(|term| term.label_selector.as_ref().is_none_or(|it| !labels().any(|labels| it.matches(&labels))));
    }
}
