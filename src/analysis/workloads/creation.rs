//! Why a controller could not create its pods. There is then no pod to look at, only the owner's events.

use crate::k8s::Object;
use crate::rules::causes::{explain_admission_error, unknown};
use crate::rules::{Evidence, Finding, RuleContext};

/// The caller checks that `owner` lacks pods, because the event outlives the problem.
pub fn explain(cx: &RuleContext, owner: &Object) -> Option<Finding> {
    let in_condition = owner.condition("ReplicaFailure").filter(|failure| failure.is_true());
    let in_condition = in_condition.map(|failure| Evidence::field("condition ReplicaFailure", failure.message));
    let in_event = || {
        let refusal = cx.events_with(&["FailedCreate"]).next()?;
        let created = cx.events_with(&["SuccessfulCreate"]).next().and_then(|event| event.last_seen());
        let newest_pod = cx.snapshot.child_pods(owner).filter_map(|pod| pod.metadata.creation_timestamp).max();
        (refusal.last_seen() >= created.max(newest_pod)).then(|| Evidence::event(refusal))
    };
    let evidence = in_condition.or_else(in_event)?;
    // A new namespace gets its default account a moment after it exists.
    let is_newborn = cx.snapshot.age(owner.metadata.creation_timestamp).is_some_and(|age| age.as_secs() < 10);
    if is_newborn
        && cx.snapshot.coverage.from_cluster
        && evidence.text.contains(r#"serviceaccount "default" not found"#)
    {
        return None;
    }
    let explained = explain_admission_error(cx, &evidence);
    Some(explained.unwrap_or_else(|| unknown(cx, format!("{} cannot create its pods", cx.who())).quoting(evidence)))
}
