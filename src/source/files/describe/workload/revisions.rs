//! Works out a workload's revisions from its pods. People seldom describe ReplicaSets, and never ControllerRevisions.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::super::{Description, fields};
use super::object;
use crate::k8s::{Container, Kind, Meta, Object, Pod, PodSpec, Subject};
use crate::source::files::item::Item;
use crate::text::pattern;

/// What the pods of one revision tell.
struct Sample {
    spec: PodSpec,
    started: Option<jiff::Timestamp>,
}

/// By owner, and then by the label that names the revision.
type Samples = HashMap<Subject, BTreeMap<String, Sample>>;

pub fn fill_in(descriptions: &mut [Description]) {
    let (mut samples, mut described) = (Samples::new(), HashSet::new());
    for description in descriptions.iter() {
        match &description.item {
            Item::Pod(pod) => add_sample(pod, &mut samples),
            Item::Object(object) => _ = described.insert(object.subject()),
            _ => {}
        }
    }
    for Description { item, mentioned, .. } in descriptions {
        let Item::Object(workload) = item else { continue };
        match (workload.kind(), samples.get(&workload.subject())) {
            (Kind::DEPLOYMENT, _) => fill_replica_sets(mentioned, &samples, &described),
            (Kind::STATEFUL_SET | Kind::DAEMON_SET, Some(samples)) => mentioned.extend(revisions(workload, samples)),
            // A ReplicationController is described just like a ReplicaSet.
            (Kind::REPLICA_SET, None) => {
                let controller = Subject { kind: Kind::new("", "ReplicationController"), ..workload.subject() };
                if samples.contains_key(&controller) {
                    (workload.api_version, workload.kind) = ("v1".to_owned(), controller.kind.name.to_owned());
                }
            }
            _ => {}
        }
    }
}

fn add_sample(pod: &Pod, samples: &mut Samples) {
    let meta = &pod.metadata;
    let Some(owner) = meta.owner() else { return };
    let of_owner = samples.entry(owner.subject(&meta.namespace)).or_default();
    let hash = meta.label("controller-revision-hash").unwrap_or_default();
    let sample = of_owner.entry(hash.to_owned()).or_insert_with(|| Sample { spec: shared(&pod.spec), started: None });
    // A pod that has no node yet has no start time, and is the newest.
    sample.started = sample.started.max(meta.creation_timestamp.or(Some(jiff::Timestamp::MAX)));
}

/// The part of a spec that all the pods of a revision have in common.
fn shared(spec: &PodSpec) -> PodSpec {
    let containers = |containers: &[Container]| {
        let mut containers = containers.to_vec();
        for container in &mut containers {
            // A pod shows the value that the downward API gave it, as in `web-0 (v1:metadata.name)`.
            container.env.retain(|it| !pattern!(r"\((v1:|:|limits\.|requests\.)[^ ]+\)$").is_match(&it.value));
            container.restart_policy.clear();
        }
        containers
    };
    PodSpec {
        init_containers: containers(&spec.init_containers),
        containers: containers(&spec.containers),
        volumes: spec.volumes.iter().filter(|volume| volume.config_map.is_some()).cloned().collect(),
        node_selector: spec.node_selector.clone(),
        ..PodSpec::default()
    }
}

/// A template from a pod has what admission added, so it cannot be compared with one that was described.
fn fill_replica_sets(mentioned: &mut [Item], samples: &Samples, described: &HashSet<Subject>) {
    let sets = mentioned.iter_mut().filter_map(|item| if let Item::Object(set) = item { Some(set) } else { None });
    let sets: Vec<_> = sets.collect();
    if sets.iter().all(|set| !described.contains(&set.subject())) {
        for set in sets {
            if let Some(sample) = samples.get(&set.subject()).and_then(|of_set| of_set.values().next()) {
                set.spec["template"] = json!({"spec": sample.spec});
            }
        }
    }
}

/// Also notes in the workload's status which of them is the current one.
fn revisions(workload: &mut Object, samples: &BTreeMap<String, Sample>) -> Vec<Item> {
    let Some(template) = workload.read::<PodSpec>("/spec/template/spec").map(|spec| shared(&spec)) else {
        return Vec::new();
    };
    let (kind, Meta { name: owner, namespace, .. }) = (workload.kind(), workload.metadata.clone());
    let name_of = |hash: &str| if kind == Kind::DAEMON_SET { format!("{owner}-{hash}") } else { hash.to_owned() };
    let fitting = samples.iter().filter(|(_, sample)| is_made_from(&sample.spec, &template));
    let current = fitting.max_by_key(|(_, sample)| (sample.spec == template, sample.started));
    if samples.contains_key("") || samples.len() == 1 && current.is_some() {
        return Vec::new();
    }
    let target = current.map_or(format!("{owner}-current"), |(hash, _)| name_of(hash));
    workload.status["updateRevision"] = target.clone().into();
    let of_pods = samples.iter().map(|(hash, sample)| (name_of(hash), &sample.spec));
    let record = |(name, spec): (String, &PodSpec)| {
        let owner_references = fields::owner(&format!("{}/{owner}", kind.name), &Meta::default()).into_iter().collect();
        let metadata = Meta { name, namespace: namespace.clone(), owner_references, ..Meta::default() };
        let spec = json!({"data": {"spec": {"template": {"spec": spec}}}});
        Item::Object(object(Kind::CONTROLLER_REVISION, metadata, spec, Value::Null).into())
    };
    of_pods.chain(current.is_none().then_some((target, &template))).map(record).collect()
}

/// Admission may add containers, variables, resources and selectors, and put a mirror before an image.
fn is_made_from(pod: &PodSpec, template: &PodSpec) -> bool {
    let fits = |wanted: &Container| {
        pod.container(&wanted.name).is_some_and(|it| {
            let amounts = [
                (&wanted.resources.limits, &it.resources.limits),
                (&wanted.resources.requests, &it.resources.requests),
            ];
            (it.image.ends_with(&wanted.image) || it.image.contains('@') && !wanted.image.contains('@'))
                && (&it.command, &it.args) == (&wanted.command, &wanted.args)
                && wanted.env.iter().all(|variable| variable.value.contains("$(") || it.env.contains(variable))
                && (pod.all_containers().count() > template.all_containers().count() || it.probes().eq(wanted.probes()))
                && amounts.iter().all(|(wanted, has)| wanted.iter().all(|(name, amount)| has.get(name) == Some(amount)))
        })
    };
    template.all_containers().all(fits)
        && template.volumes.iter().all(|volume| pod.volumes.contains(volume))
        && template.node_selector.iter().all(|(key, value)| pod.node_selector.get(key) == Some(value))
}
