//! What an object of the input would add to one quota.

use serde::Deserialize;
use serde_json::Value;

use crate::check::plan::{Submitted, name_of};
use crate::check::pods::{PlannedPod, Timing};
use crate::check::{Plan, field};
use crate::gang::quota_share;
use crate::k8s::{Kind, Pod, Quantity, Requirement, items};
use crate::workloads;

/// Whether the quota's scopes take the pod in.
pub fn covers(quota: &Value, pod: &Value) -> bool {
    let (spec, view) = (&pod["spec"], Pod::deserialize(pod).unwrap_or_default());
    let asks = |it: &crate::k8s::Container| {
        ["cpu", "memory"]
            .iter()
            .any(|name| it.resources.requests.contains_key(*name) || it.resources.limits.contains_key(*name))
    };
    let holds = |scope: &Value, operator: &Value, values: &Value| match scope.as_str().unwrap_or_default() {
        "Terminating" => !spec["activeDeadlineSeconds"].is_null(),
        "NotTerminating" => spec["activeDeadlineSeconds"].is_null(),
        "BestEffort" => !view.spec.all_containers().any(asks),
        "NotBestEffort" => view.spec.all_containers().any(asks),
        "PriorityClass" => {
            let (operator, values) = (operator.as_str().unwrap_or("Exists").to_owned(), Vec::deserialize(values));
            let rule = Requirement { key: String::new(), operator, values: values.unwrap_or_default() };
            rule.accepts(field::text(spec, "priorityClassName"))
        }
        _ => false,
    };
    let mut selected = items(&quota["spec"]["scopeSelector"]["matchExpressions"]);
    items(&quota["spec"]["scopes"]).all(|scope| holds(scope, &Value::Null, &Value::Null))
        && selected.all(|it| holds(&it["scopeName"], &it["operator"], &it["values"]))
}

pub struct Demand<'p> {
    pub object: &'p Submitted<'p>,
    /// Those that it would make.
    pub pods: Vec<&'p PlannedPod>,
    /// Those that it has now, which the new ones take the place of.
    replaced: Vec<&'p Value>,
    /// The claims that its replicas have already.
    claims: usize,
}

impl<'p> Demand<'p> {
    pub fn of(plan: &'p Plan, object: &'p Submitted, position: usize) -> Self {
        let pods: Vec<_> = plan
            .pods
            .iter()
            .filter(|pod| pod.owner == position && pod.timing != Timing::Started && !pod.is_patched)
            .collect();
        let mut demand = Self { object, pods, replaced: Vec::new(), claims: 0 };
        let Some(live) = object.live.filter(|_| demand.pods.iter().any(|pod| pod.timing == Timing::AtOnce)) else {
            return demand;
        };
        let (namespace, name) = (&object.subject.namespace, &object.subject.name);
        let selector = workloads::selector_below(&Deserialize::deserialize(live).unwrap_or_default());
        let listed = plan.facts.list(Kind::POD, namespace, selector.as_deref().unwrap_or_default()).items().iter();
        // An operator puts its object's name in a label of each pod.
        let is_labelled =
            |pod: &Value| pod["metadata"]["labels"].as_object().is_some_and(|it| it.values().any(|it| it == name));
        let is_its = |pod: &&Value| {
            let owner = field::text(pod, "metadata.ownerReferences[0].name");
            owner.is_some_and(|owner| owner.starts_with(name)) && (selector.is_some() || is_labelled(pod))
        };
        demand.replaced = listed.filter(is_its).collect();
        if let Some((_, template)) = demand.pods.iter().flat_map(|pod| &pod.claim_templates).next() {
            let start = name_of(template).trim_end_matches('0');
            let is_its =
                |claim: &&Value| name_of(claim).strip_prefix(start).is_some_and(|it| it.parse::<u32>().is_ok());
            demand.claims = plan.facts.list(Kind::PVC, namespace, "").items().iter().filter(is_its).count();
        }
        demand
    }

    /// What one replica takes.
    pub fn of_pod(quota: &Value, pod: &Value, resource: &str) -> Quantity {
        match covers(quota, pod) {
            true => quota_share(&Pod::deserialize(pod).unwrap_or_default(), resource),
            false => Quantity::ZERO,
        }
    }

    /// Negative if it gives more back than it takes.
    pub fn difference(&self, quota: &Value, resource: &str) -> Quantity {
        self.of_pods(quota, resource) + self.of_objects(quota, resource) - self.of_replaced(quota, resource)
    }

    /// What all its pods take at once.
    pub fn of_pods(&self, quota: &Value, resource: &str) -> Quantity {
        let of_role = |pod: &&PlannedPod| Self::of_pod(quota, &pod.json, resource) * pod.replicas.into();
        let (steps, others): (Vec<_>, Vec<_>) = self.pods.iter().copied().partition(|pod| pod.timing == Timing::InTurn);
        others.iter().map(of_role).fold(steps.iter().map(of_role).max().unwrap_or_default(), |sum, it| sum + it)
    }

    /// What it frees.
    pub fn of_replaced(&self, quota: &Value, resource: &str) -> Quantity {
        self.replaced.iter().fold(Quantity::ZERO, |sum, pod| sum + Self::of_pod(quota, pod, resource))
    }

    /// What the object itself and the claims of its replicas take.
    pub fn of_objects(&self, quota: &Value, resource: &str) -> Quantity {
        let Submitted { subject, json, plural, live, .. } = self.object;
        if !quota["spec"]["scopes"].is_null() || !quota["spec"]["scopeSelector"].is_null() || subject.kind == Kind::POD
        {
            return Quantity::ZERO;
        }
        let of = |json: &Value| share(subject.kind, plural.as_deref().unwrap_or_default(), json, resource);
        let of_claims = self.pods.iter().flat_map(|pod| {
            let lacking = i64::from(pod.replicas).saturating_sub(self.claims.try_into().unwrap_or(i64::MAX)).max(0);
            pod.claim_templates
                .iter()
                .map(move |(_, it)| share(Kind::PVC, "persistentvolumeclaims", it, resource) * lacking)
        });
        of_claims.fold(of(self.object.updated.unwrap_or(json)) - live.map(of).unwrap_or_default(), |sum, it| sum + it)
    }
}

fn share(kind: Kind, plural: &str, json: &Value, resource: &str) -> Quantity {
    let (spec, one) = (&json["spec"], Quantity::whole(1));
    let of_class = spec["storageClassName"].as_str().map(|class| format!("{class}.storageclass.storage.k8s.io/"));
    let resource =
        of_class.and_then(|start| resource.strip_prefix(&start)).filter(|_| kind == Kind::PVC).unwrap_or(resource);
    let has_node_ports =
        spec["type"] == "NodePort" || spec["type"] == "LoadBalancer" && spec["allocateLoadBalancerNodePorts"] != false;
    match (kind, resource) {
        (Kind::PVC, "requests.storage") => {
            Quantity::deserialize(&spec["resources"]["requests"]["storage"]).unwrap_or_default()
        }
        (Kind::SERVICE, "services.loadbalancers") if spec["type"] == "LoadBalancer" => one,
        (Kind::SERVICE, "services.nodeports") if has_node_ports => one * items(&spec["ports"]).len() as i64,
        _ if kind.group.is_empty() && resource.trim_start_matches("count/") == plural => one,
        _ if resource == format!("count/{plural}.{}", kind.group) => one,
        _ => Quantity::ZERO,
    }
}
