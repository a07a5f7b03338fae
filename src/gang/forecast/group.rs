//! The gang that a proposal's pods would form, and what its scheduler's queue would hold against it.

use serde_json::Value;

use super::{Outlook, Prediction, Proposal};
use crate::failure::closest;
use crate::gang::context::GangContext;
use crate::gang::members::{missing_group, missing_members};
use crate::gang::model::{Gang, GangPhase, GangSpec};
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::schedulers;
use crate::gang::task::Task;
use crate::k8s::{Meta, Object, Pod, Subject, UNSUBMITTED};
use crate::rules::causes::queue;
use crate::snapshot::Snapshot;

/// How many of a proposal's pods must have a node at once.
pub struct Need {
    pub least: usize,
    /// A scheduler places none until it can place that many.
    pub is_gang: bool,
}

impl Need {
    pub fn of(proposal: &Proposal, gang: Option<&Gang>) -> Self {
        let of_gang = gang.map_or(0, |gang| gang.spec.min_member.saturating_sub(gang.members.len()));
        Self { least: proposal.least.max(of_gang).min(proposal.replicas()), is_gang: of_gang > 1 }
    }
}

/// The group as it would be on submitting: new, so that no limit counts which only a long wait would show.
pub fn object(proposal: &Proposal, snapshot: &Snapshot) -> Option<Object> {
    let group = proposal.group.as_ref()?;
    let Subject { kind, namespace, name } = group.subject.clone();
    let known = || snapshot.object(&group.subject);
    let (spec, labels) = match &group.made {
        Some(spec) => (spec.clone(), Default::default()),
        None => (known()?.spec.clone(), known()?.metadata.labels.clone()),
    };
    let (uid, creation_timestamp) = (UNSUBMITTED.to_owned(), Some(snapshot.now));
    let metadata = Meta { name, namespace, uid, labels, creation_timestamp, ..Meta::default() };
    Some(Object {
        api_version: format!("{}/v1", kind.group),
        kind: kind.name.to_owned(),
        metadata,
        spec,
        status: Value::Null,
    })
}

/// Its members are those that exist already, and stay.
pub fn gang<'a>(proposal: &Proposal, object: Option<&'a Object>, context: &GangContext<'a>) -> Option<Gang<'a>> {
    let (group, snapshot) = (proposal.group.as_ref()?, context.snapshot);
    let scheduler = schedulers::all().find(|it| it.group_kind() == group.subject.kind)?;
    let mut gang = Gang::named(scheduler, group.subject.clone());
    if group.made.is_none() {
        context.knows_groups(scheduler, &group.subject.namespace);
        let is_member = |pod: &&Pod| {
            schedulers::membership(pod).is_some_and(|(_, it)| it == group.subject)
                && !pod.is_finished()
                && !proposal.replaced.contains(&pod.subject())
        };
        gang.members = snapshot.pods.iter().filter(is_member).collect();
    }
    let spec = object.map(|object| scheduler.spec(object, snapshot)).unwrap_or_default();
    // A group that states no resources enters its queue, and is then held to what its pods ask for.
    let phase = if spec.min_resources.is_empty() { GangPhase::Admitted } else { spec.phase };
    let gang = Gang { object, spec: GangSpec { phase, ..spec }, ..gang };
    scheduler.topology(&gang, snapshot);
    (!gang.spec.is_one_by_one).then_some(gang)
}

pub fn obstacles<'a>(gang: &Gang<'a>, proposal: &'a Proposal, context: &GangContext<'a>) -> Vec<Prediction> {
    let (Some(scheduler), Some(group), snapshot) = (gang.scheduler, &proposal.group, context.snapshot) else {
        return Vec::new();
    };
    let member = |&pod: &&'a Pod| Task {
        name: String::new(),
        role: String::new(),
        pod: Some(pod),
        verdict: None,
        is_spent: false,
    };
    let planned = proposal.roles.iter().flat_map(|role| role.tasks(role.replicas));
    let tasks: Vec<Task> = gang.members.iter().map(member).chain(planned).collect();
    if gang.object.is_none() {
        let missing = missing_group(gang, &tasks, context).filter(|it| it.finding.is_certain() && !group.may_be_made);
        return Vec::from_iter(missing.map(|it| Prediction::new(with_near_name(it, gang, snapshot), Outlook::Never)));
    }
    let is_whole = group.made.is_some() || snapshot.meta(&group.subject).is_some_and(Meta::is_unsubmitted);
    let outlook = if is_whole { Outlook::Never } else { Outlook::unsure("its other pods may be submitted apart") };
    let short = missing_members(gang, &tasks, snapshot).map(|it| Prediction::new(it, outlook));
    let mut whole = gang.clone();
    whole.spec.min_member = gang.spec.min_member.max(proposal.least);
    // Where the queues cannot be listed, those of the input say nothing of the others.
    let is_known = |it: &Obstacle| it.finding.cause != queue::MISSING || it.finding.is_certain();
    let predict = |it: Obstacle| {
        let is_in_use = it.finding.detail.as_deref() == Some("in-use");
        Prediction::new(it, if is_in_use { Outlook::NotNow } else { Outlook::Never })
    };
    short
        .into_iter()
        .chain(scheduler.foresee(&whole, &tasks, context).into_iter().filter(is_known).map(predict))
        .collect()
}

fn with_near_name(mut obstacle: Obstacle, gang: &Gang, snapshot: &Snapshot) -> Obstacle {
    let Subject { kind, namespace, name } = &gang.subject;
    let others = snapshot.objects_of(*kind).map(|it| &it.metadata).filter(|it| it.namespace == *namespace);
    let near = closest(name, others.map(|it| it.name.as_str()));
    let advice = near.map(|near| Advice::unchecked(RemedyRank::Correct, format!("Name {near}, if that was meant.")));
    obstacle.advice.splice(..0, advice);
    obstacle
}
