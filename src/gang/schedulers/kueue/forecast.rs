//! What Kueue would do with a job that has yet to be submitted.

use super::blocker::{Blocker, Why};
use super::plan::{self, Plan};
use super::trial::{Outcome, Trial};
use super::workload::{PodSet, TopologyRequest, Workload};
use super::{LOCAL_QUEUE, QUEUE_LABEL, finding, state, unqueued};
use crate::gang::context::GangContext;
use crate::gang::fit::requests_of;
use crate::gang::forecast::{Outlook, Prediction, Proposal, Queued, Role};
use crate::gang::obstacle::Obstacle;
use crate::k8s::{Kind, Subject};
use crate::rules::{Finding, Retry};
use crate::snapshot::{Lookup, Query};

/// Also gives the pods what their flavors would add to them.
pub fn foresee(proposal: &mut Proposal, context: &GangContext) -> Vec<Prediction> {
    let Some(queued) = proposal.queued.take() else { return Vec::new() };
    let (snapshot, namespace) = (context.snapshot, &queued.job.namespace);
    let name = queued.meta.label(QUEUE_LABEL).unwrap_or_default();
    state::ask(snapshot, namespace, name);
    // Without Kueue, its label means nothing.
    if snapshot.ask(Query::list(LOCAL_QUEUE, Some(namespace)), None) == Lookup::Absent {
        return Vec::new();
    }
    let class = unqueued::missing_priority_class(snapshot, &queued.job, &queued.meta).filter(Finding::is_certain);
    if snapshot.is_collecting_queries() {
        return Vec::new();
    }
    let trial = |most: usize| Trial::new(context.kueue(), workload(&queued, name, &proposal.roles, most), None);
    let (least, whole) = (trial(queued.least.unwrap_or(usize::MAX)), trial(usize::MAX));
    let of_rest = || Some(Prediction { outlook: Outlook::NotNow, ..blocked(&whole)? });
    let blocked = blocked(&least).or_else(|| queued.is_one_by_one.then(of_rest).flatten());
    add_flavors(proposal, &least);
    let class = class.map(|finding| Prediction::new(Obstacle::new(finding, []), Outlook::Never));
    class.into_iter().chain(blocked).collect()
}

fn workload<'s>(queued: &Queued, queue: &str, roles: &[Role], most: usize) -> Workload<'s> {
    let pod_set = |role: &Role| {
        let asked = |key: &str| role.pod.metadata.annotation(&format!("kueue.x-k8s.io/podset-{key}-topology"));
        let topology = TopologyRequest {
            required: asked("required").map(str::to_owned),
            preferred: asked("preferred").map(str::to_owned),
            unconstrained: asked("unconstrained") == Some("true"),
            pod_set_slice_required_topology: asked("slice-required").map(str::to_owned),
        };
        let (name, count) = (role.name.clone(), role.replicas.min(most).try_into().unwrap_or(u32::MAX));
        let is_partial = !queued.is_one_by_one && most < role.replicas;
        PodSet { name, count, is_partial, topology, ..PodSet::of_pod(&role.pod) }
    };
    let subject = Subject::new(Kind::KUEUE_WORKLOAD, &queued.job.namespace, &queued.job.name);
    let pod_sets = roles.iter().map(pod_set).collect();
    Workload { job: queued.job.clone(), pod_sets, is_unsubmitted: true, ..Workload::new(subject, queue) }
}

fn blocked(trial: &Trial) -> Option<Prediction> {
    let Outcome::Blocked(blocker) = trial.outcome() else { return None };
    let finding = finding::describe(trial, &blocker, &[]);
    let has_checks = trial.queue().is_some_and(|queue| !queue.checks.is_empty());
    let outlook = match &blocker {
        Blocker::Misfit(it) if it.why == Why::NoDomain => match finding.retry {
            Retry::Futile(_) if has_checks => Outlook::unsure(BY_CHECK),
            Retry::Futile(_) => Outlook::Never,
            _ => Outlook::NotNow,
        },
        Blocker::Misfit(it) if !it.why.is_lasting() => Outlook::NotNow,
        Blocker::Misfit(_) if !trial.is_complete() => {
            Outlook::unsure("not all of its flavors and its cohort were read")
        }
        Blocker::Behind(_) => Outlook::NotNow,
        _ => Outlook::Never,
    };
    // Kueue's configuration may leave a resource out of its sums.
    let finding = if matches!(blocker, Blocker::Misfit(_)) { finding.likely() } else { finding };
    let advice = plan::plans(trial, &blocker, &[]).into_iter().map(Plan::advice);
    Some(Prediction::new(Obstacle::new(finding, advice), outlook))
}

const BY_CHECK: &str = "an admission check of its queue may provide nodes, or send it to another cluster";

/// A pod may get any flavor's tolerations, and is sure to get the labels of one that has no alternative.
fn add_flavors(proposal: &mut Proposal, trial: &Trial) {
    let Some(queue) = trial.queue().filter(|queue| queue.flavors().all(|it| trial.flavor(&it.name).is_some())) else {
        return proposal.roles.iter_mut().for_each(|role| role.may_gain_tolerations = true);
    };
    if !queue.checks.is_empty() {
        proposal.doubt = Some(BY_CHECK.to_owned());
    }
    for Role { pod, notes, .. } in &mut proposal.roles {
        let asked = requests_of(pod);
        for group in queue.groups.iter().filter(|group| asked.keys().any(|resource| group.covers(resource))) {
            for (name, flavor) in group.flavors.iter().filter_map(|it| Some((&it.name, trial.flavor(&it.name)?))) {
                pod.spec.tolerations.extend(flavor.tolerations.iter().cloned());
                if group.flavors.len() == 1
                    && !flavor.node_labels.is_empty()
                    && flavor.conflicts(&pod.spec).count() == 0
                {
                    pod.spec.node_selector.extend(flavor.node_labels.clone());
                    notes.push(format!("Kueue adds the node labels of flavor {name} to its node selector"));
                }
            }
        }
    }
}
