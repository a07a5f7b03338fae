//! A claim that a pod names and that does not exist.

use super::{FOR_CLAIMS, Unbound};
use crate::failure::closest;
use crate::k8s::{Event, Kind, Pod, Quantity, Subject};
use crate::rules::Evidence;
use crate::rules::causes::quota;
use crate::snapshot::{Query, Snapshot};

/// Every claim takes at least one of each.
const TAKEN_BY_ANY_CLAIM: [&str; 3] = ["persistentvolumeclaims", "count/persistentvolumeclaims", "requests.storage"];

pub fn explain_absent_claim(snapshot: &Snapshot, claim: &Subject, pod: &Pod) -> Unbound {
    let Subject { namespace, name, .. } = claim;
    if let Some(evidence) = refusal(snapshot, claim, pod).map(Evidence::event)
        && let Some(shortage) = quota::Shortage::in_message(&evidence.text)
    {
        let (culprit, raise) = (shortage.quota_culprit(namespace), shortage.raise_command(snapshot, namespace, 1));
        return Unbound::stuck(claim, format!("quota {} has no room for", shortage.quota)).because("quota").with(
            |it| {
                it.blaming(culprit)
                    .supported_by(evidence.clone())
                    .suggest("free some of the quota, or raise it:", raise)
            },
        );
    }
    let missing = Unbound::stuck(claim, "does not exist").because("missing");
    snapshot.ask(Query::list(Kind::PVC, Some(namespace)), FOR_CLAIMS);
    let others = snapshot.objects_of(Kind::PVC).map(|other| &other.metadata);
    let others = others.filter(|other| other.namespace == *namespace).map(|other| other.name.as_str());
    // The claims of a StatefulSet's other pods are spelled alike too.
    let is_generated = pod.metadata.owner().is_some_and(|owner| owner.kind() == Kind::STATEFUL_SET)
        && name.ends_with(&pod.metadata.name);
    let create = format!("create claim {name} in the pod's namespace");
    if let Some(near) = closest(name, others).filter(|_| !is_generated) {
        return missing.with(|it| it.advise(format!("if claim {near} was meant, correct claimName")).or_advise(create));
    }
    let least = TAKEN_BY_ANY_CLAIM.into_iter().map(|resource| (resource.to_owned(), Quantity::whole(1))).collect();
    match quota::Shortage::in_status(&least, namespace, snapshot) {
        Some(shortage) => {
            let state = format!("does not exist, and for which quota {} has no room", shortage.quota);
            Unbound::stuck(claim, state).because("quota").with(|finding| {
                let raise = format!("free some of the quota, or raise its {}", shortage.resource());
                finding.blaming(shortage.quota_culprit(namespace)).advise(raise).advise(create).likely()
            })
        }
        None => missing.with(|finding| finding.advise(create)),
    }
}

/// What the controller said that should have created it: a StatefulSet's, or that of an ephemeral volume.
fn refusal<'a>(snapshot: &'a Snapshot, claim: &Subject, pod: &Pod) -> Option<&'a Event> {
    let set = pod.metadata.owner().filter(|owner| owner.kind() == Kind::STATEFUL_SET);
    let of_set = set.into_iter().flat_map(|set| snapshot.events_of(&set.subject(&claim.namespace), &set.uid));
    let words = format!("\"{}\" is forbidden", claim.name);
    of_set.chain(snapshot.events_for(&pod.subject(), &pod.metadata.uid, None)).rfind(|it| it.message.contains(&words))
}
