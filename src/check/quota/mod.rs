//! Whether the namespace's quotas have room for every replica, and for all of the input together.

mod demand;

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;

use self::demand::{Demand, covers};
use super::plan::name_of;
use super::pods::{PlannedPod, Timing};
use super::results::Topic;
use super::{Plan, Results, field};
use crate::k8s::{Kind, Quantity, Resources, Subject};
use crate::rules::causes::quota::EXCEEDED;
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::text::count;
use crate::workloads;

const MUST_BE_STATED: [&str; 6] = ["cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];

pub fn check(plan: &Plan, results: &mut Results) {
    let namespaces: BTreeSet<&str> = plan.objects.iter().map(|it| it.subject.namespace.as_str()).collect();
    for namespace in namespaces.into_iter().filter(|it| !it.is_empty()) {
        let (quotas, reply) = plan.all_in(Kind::QUOTA, namespace);
        results.unanswered(
            reply,
            "list the quotas of namespace",
            namespace,
            "whether they have room for every replica",
        );
        if quotas.is_empty() {
            continue;
        }
        results.checked(Topic::Quota, namespace);
        let objects = plan.objects.iter().enumerate().filter(|(_, it)| it.subject.namespace == namespace);
        let demands: Vec<Demand> = objects.map(|(position, object)| Demand::of(plan, object, position)).collect();
        for json in quotas {
            let subject = Subject::new(Kind::QUOTA, namespace, name_of(json));
            let counted = plan.submitted(&subject).and_then(|it| it.live).unwrap_or(json);
            let amounts = |json: &Value| Resources::deserialize(json).unwrap_or_default();
            let (hard, mut used) = (amounts(&json["spec"]["hard"]), amounts(&counted["status"]["used"]));
            // A new quota has yet to count the pods that are there.
            for resource in hard.keys().filter(|it| !used.contains_key(*it)).collect::<Vec<_>>() {
                let pods = plan.facts.list(Kind::POD, namespace, "").items().iter();
                used.insert(
                    resource.clone(),
                    pods.fold(Quantity::ZERO, |sum, pod| sum + Demand::of_pod(json, pod, resource)),
                );
            }
            let mut quota = Quota { plan, subject, json, hard, used, added: HashMap::new() };
            demands.iter().for_each(|demand| quota.release(demand));
            demands.iter().for_each(|demand| quota.charge(demand, results));
        }
    }
}

struct Quota<'p> {
    plan: &'p Plan<'p>,
    subject: Subject,
    json: &'p Value,
    hard: Resources,
    used: Resources,
    /// By the objects before this one in the input.
    added: HashMap<String, Quantity>,
}

impl Quota<'_> {
    /// What an update gives back is free for all of the input, wherever it stands there.
    fn release(&mut self, demand: &Demand) {
        for resource in self.hard.keys() {
            let freed = demand.difference(self.json, resource).min(Quantity::ZERO);
            *self.added.entry(resource.clone()).or_default() += freed;
        }
    }

    fn charge(&mut self, demand: &Demand, results: &mut Results) {
        demand.pods.iter().for_each(|pod| self.check_stated(pod, results));
        let is_suspended = !demand.pods.is_empty() && workloads::is_suspended(&demand.object.view());
        let is_later = is_suspended || demand.pods.iter().any(|pod| pod.timing == Timing::Later);
        for (resource, &hard) in self.hard.clone().iter() {
            let (asked, of_objects) = (demand.difference(self.json, resource), demand.of_objects(self.json, resource));
            let earlier = self.added.get(resource).copied().unwrap_or_default();
            let taken = self.used.get(resource).copied().unwrap_or_default() + earlier;
            let extra = surge(demand).map(|pod| Demand::of_pod(self.json, &pod.json, resource)).unwrap_or_default();
            if asked > Quantity::ZERO && taken + asked > hard {
                let finding = self.shortage(demand, resource, asked, earlier);
                match is_later && finding.is_transient() && of_objects == Quantity::ZERO {
                    true => results.warn(finding),
                    false => results.add(finding),
                }
                continue;
            } else if extra > Quantity::ZERO && taken + extra > hard {
                self.no_surge(demand, resource, demand.of_replaced(self.json, resource) + extra > hard, results);
            }
            let kept = if is_later { of_objects } else { asked };
            *self.added.entry(resource.clone()).or_default() += kept.max(Quantity::ZERO);
        }
    }

    /// It `is_certain` if the Deployment's own pods are what fills the quota.
    fn no_surge(&self, demand: &Demand, resource: &str, is_certain: bool, results: &mut Results) {
        let summary = format!("quota {} has no room for the extra pod that the rollout starts with", self.subject.name);
        let finding = Finding::new(EXCEEDED, summary).detail(resource).quoting(self.state(resource));
        let finding = finding.advise("set strategy.rollingUpdate.maxUnavailable to 1, or have the quota raised");
        let path =
            ["spec.strategy", "spec.replicas"].into_iter().find(|it| !field::get(&demand.object.json, it).is_null());
        let finding = demand.object.at(path.unwrap_or("spec.strategy"), finding);
        match is_certain {
            true => results.add(finding.retry(Retry::Futile("the old pods stay until a new one is up"))),
            false => results.warn(finding),
        }
    }

    fn state(&self, resource: &str) -> Evidence {
        let [used, hard] =
            [&self.used, &self.hard].map(|it| it.get(resource).copied().unwrap_or_default().text(resource));
        Evidence::field(self.subject.local(), format!("{resource}: {used} used of {hard}"))
    }

    fn shortage(&self, demand: &Demand, resource: &str, asked: Quantity, earlier: Quantity) -> Finding {
        let (name, hard) = (&self.subject.name, self.hard.get(resource).copied().unwrap_or_default());
        let share = |pod: &PlannedPod| Demand::of_pod(self.json, &pod.json, resource) * pod.replicas.into();
        let takers: Vec<&PlannedPod> = demand.pods.iter().copied().filter(|pod| share(pod) > Quantity::ZERO).collect();
        let replicas: usize = takers.iter().map(|pod| pod.replicas as usize).sum();
        let whose = if replicas > 1 { format!(" for its {}", count(replicas, "pod")) } else { String::new() };
        let more = if demand.object.live.is_some() { " more" } else { "" };
        let left = (hard - self.used.get(resource).copied().unwrap_or_default() - earlier).max(Quantity::ZERO);
        let (who, [asked_text, left]) = (demand.object.subject.local(), [asked, left].map(|it| it.text(resource)));
        let is_count =
            resource.starts_with("count/") || !resource.contains(['.', '-']) && !["cpu", "memory"].contains(&resource);
        let summary = match is_count {
            true => format!(
                "{who} adds {asked_text} to the count of {}, and quota {name} has room for {left}",
                resource.trim_start_matches("count/")
            ),
            false => format!("{who} needs {asked_text}{more} of {resource}{whose}, and quota {name} has {left} left"),
        };
        let describe = self.plan.kubectl(&self.subject.namespace).command("describe resourcequota", &[name]);
        let mut finding = Finding::new(EXCEEDED, summary).detail(resource).quoting(self.state(resource));
        finding.notes.extend(
            (earlier > Quantity::ZERO).then(|| format!("the input's earlier objects take {}", earlier.text(resource))),
        );
        let is_hopeless = demand.of_pods(self.json, resource).max(asked) + earlier > hard;
        let finding = match is_hopeless {
            true => finding
                .retry(Retry::Futile("it would not fit even an unused quota"))
                .suggest("ask for less, or have the quota raised:", describe),
            false => finding
                .blaming(Culprit::in_field(self.subject.clone(), format!("spec.hard[{resource}]")))
                .suggest("free some of it, ask for less, or have it raised:", describe),
        };
        let mut finding = match takers.into_iter().max_by_key(|pod| share(pod)) {
            Some(pod) => {
                let (path, owner) = (largest_field(pod, resource), &demand.object.document.json);
                let count =
                    ["spec.replicas", "spec.parallelism"].into_iter().find(|it| !field::get(owner, it).is_null());
                match count.filter(|_| is_count || field::get(&pod.written, &path).is_null()) {
                    Some(count) => demand.object.at(count, finding),
                    None => self.plan.in_pod(pod, &path, finding),
                }
            }
            None => demand.object.at("", finding),
        };
        let field = finding.location.as_ref().and_then(|it| it.field.clone());
        finding.culprit.get_or_insert(Culprit { object: demand.object.subject.clone(), field });
        finding
    }

    /// A quota on CPU or memory refuses a container that does not state it.
    fn check_stated(&self, pod: &PlannedPod, results: &mut Results) {
        if pod.is_partial || !pod.json["spec"]["resources"].is_null() || !covers(self.json, &pod.json) {
            return;
        }
        for (container, json) in pod.containers() {
            let is_unstated =
                |resource: &&str| self.hard.contains_key(*resource) && field::get(json, &field_of(resource)).is_null();
            let unstated: Vec<&str> = MUST_BE_STATED.into_iter().filter(is_unstated).collect();
            let Some(first) = unstated.first() else { continue };
            let (quota, name) = (&self.subject.name, json["name"].as_str().unwrap_or_default());
            let summary = format!("quota {quota} demands {}, which container {name} does not set", unstated.join(", "));
            let finding = Finding::new(EXCEEDED, summary)
                .detail(*first)
                .retry(Retry::Futile("the pod still does not set them"))
                .quoting(self.state(first))
                .advise("set them on every container, or add a LimitRange with defaults");
            results.add_for(pod, self.plan.in_pod(pod, &format!("{container}.resources"), finding));
        }
    }
}

/// In a container.
fn field_of(resource: &str) -> String {
    match resource.strip_prefix("limits.") {
        Some(name) => field::join("resources.limits", name),
        None => field::join("resources.requests", resource.trim_start_matches("requests.")),
    }
}

/// Where the pod asks for the most of it. A request that is not written comes from the limit.
fn largest_field(pod: &PlannedPod, resource: &str) -> String {
    let paths = pod.containers().into_iter().map(|(container, _)| format!("{container}.{}", field_of(resource)));
    let amounts = paths.filter_map(|path| Some((Quantity::deserialize(field::get(&pod.json, &path)).ok()?, path)));
    let Some((_, path)) = amounts.max() else { return "spec".to_owned() };
    let limit = path.replace("resources.requests", "resources.limits");
    if field::get(&pod.written, &path).is_null() && !field::get(&pod.written, &limit).is_null() { limit } else { path }
}

/// The pod that a Deployment's rollout must add before it may remove one.
fn surge<'p>(demand: &Demand<'p>) -> Option<&'p PlannedPod> {
    let (live, updated, pod) = (demand.object.live?, demand.object.updated?, *demand.pods.first()?);
    let unavailable = &updated["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"];
    let percent = unavailable.as_str().and_then(|it| it.strip_suffix('%')?.parse::<u64>().ok());
    let may_remove = percent.map(|it| it.saturating_mul(pod.replicas.into()) / 100).or(unavailable.as_u64())?;
    let is_rollout =
        demand.object.subject.kind == Kind::DEPLOYMENT && updated["spec"]["template"] != live["spec"]["template"];
    let keeps_count = field::count(live, "spec.replicas").is_some_and(|before| before > 0 && before <= pod.replicas);
    (is_rollout && may_remove == 0 && keeps_count).then_some(pod)
}
