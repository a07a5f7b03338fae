//! Why a controller could not create its pods. There is then no pod to look at, only the owner's events.

use crate::diagnose::causes::explain_refused_creation;
use crate::diagnose::pod::unknown;
use crate::diagnose::{Case, Finding, Proof};
use crate::model::Object;

/// The caller checks that `owner` lacks pods, because the event outlives the problem.
pub fn explain(case: &Case, owner: &Object) -> Option<Finding> {
    let in_condition = owner.condition("ReplicaFailure").filter(|failure| failure.is_true());
    let in_condition = in_condition.map(|failure| Proof::field("condition ReplicaFailure", failure.message));
    let in_event = || {
        let refusal = case.events_with(&["FailedCreate"]).next()?;
        let created = case.events_with(&["SuccessfulCreate"]).next().and_then(|event| event.last_seen());
        let newest_pod = case.snapshot.child_pods(owner).filter_map(|pod| pod.metadata.creation_timestamp).max();
        (refusal.last_seen() >= created.max(newest_pod)).then(|| Proof::event(refusal))
    };
    let proof = in_condition.or_else(in_event)?;
    // A new namespace gets its default account a moment after it exists.
    let is_newborn = case.snapshot.age(owner.metadata.creation_timestamp).is_some_and(|age| age.as_secs() < 10);
    if is_newborn && case.snapshot.coverage.from_cluster && proof.text.contains(r#"serviceaccount "default" not found"#)
    {
        return None;
    }
    let explained = explain_refused_creation(case, &proof);
    Some(explained.unwrap_or_else(|| unknown(case, format!("{} cannot create its pods", case.who())).quoting(proof)))
}
