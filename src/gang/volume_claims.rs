//! PersistentVolumeClaims that keep a pod off every node.

use super::context::GangContext;
use super::remedy::{Advice, RemedyRank};
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::volume::{self, FOR_CLAIMS, Prospect, Unbound};
use crate::snapshot::{Query, Snapshot};
use crate::text::some_of;

/// The claims of the pod that have no volume, the worst first.
pub fn unbound_claims(pod: &Pod, context: &GangContext) -> Vec<Unbound> {
    let names = pod.claim_names().chain(ephemeral_claims(pod, context.snapshot));
    let claims = names.map(|name| Subject::new(Kind::PVC, &pod.metadata.namespace, name));
    let mut unbound: Vec<Unbound> = claims.filter_map(|claim| context.why_unbound(claim, pod)).collect();
    unbound.sort_by_key(|unbound| unbound.prospect);
    unbound
}

/// The same, without those that only wait for the pod to get a node.
pub fn unusable_claims(pod: &Pod, context: &GangContext) -> Vec<Unbound> {
    let mut unusable = unbound_claims(pod, context);
    unusable.retain(|unbound| unbound.prospect != Prospect::AwaitsPod);
    unusable
}

/// The pod does not name these: they are called after it. They are sought only if the scheduler speaks of claims.
fn ephemeral_claims<'a>(pod: &Pod, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let said = pod.status.condition("PodScheduled").map_or("", |condition| &condition.message);
    if !said.contains("PersistentVolumeClaims") && !said.contains("volumes to bind") {
        return Vec::new();
    }
    let meta = &pod.metadata;
    snapshot.ask(Query::list(Kind::PVC, Some(&meta.namespace)), FOR_CLAIMS);
    // A description shows no owner.
    let described = pod.claim_names().next().is_none().then(|| snapshot.objects_of(Kind::PVC)).into_iter().flatten();
    let described = described.filter(|claim| claim.metadata.uid.is_empty() && claim.metadata.owner().is_none());
    let is_named_after = |claim: &&Object| {
        claim.metadata.name.strip_prefix(&meta.name).is_some_and(|volume| volume.starts_with('-'))
            && claim.metadata.namespace == meta.namespace
    };
    let owned = snapshot.objects_naming(&pod.subject()).filter(|claim| claim.is(Kind::PVC));
    owned.chain(described).filter(is_named_after).map(|claim| claim.metadata.name.as_str()).collect()
}

/// `needs` is the start of the sentence, such as "the pod needs".
pub fn claim_finding(needs: &str, claims: &[Unbound]) -> Option<Finding> {
    let (first, others) = claims.split_first()?;
    let mut finding = first.clone().of_pods(needs);
    finding.notes = finding.notes.iter().map(|note| as_sentence(note)).collect();
    let others = others.iter().filter(|it| it.prospect != Prospect::AwaitsPod && it.claim != first.claim);
    let others = some_of(others.map(|other| &other.claim.name), 3);
    finding.notes.extend((!others.is_empty()).then(|| format!("Also without a volume: {others}.")));
    Some(finding)
}

pub fn first_advice(claim: Option<&Unbound>) -> Advice {
    match claim.and_then(|claim| claim.finding.actions.first()) {
        Some(action) => {
            Advice::new(RemedyRank::Supply, as_sentence(&action.summary)).with_command(action.command.clone())
        }
        None => Advice::new(RemedyRank::Supply, volume::UNBOUND_CLAIM.remedy),
    }
}

fn as_sentence(phrase: &str) -> String {
    let mut sentence = format!("{}.", phrase.trim_end_matches(':'));
    if let Some(initial) = sentence.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    sentence
}
