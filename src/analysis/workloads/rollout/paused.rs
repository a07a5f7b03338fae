//! A Deployment whose rollouts are paused.

use super::REVISION;
use crate::analysis::Assessment;
use crate::k8s::{Kind, Object};
use crate::rules::causes::rollout::PAUSED;
use crate::rules::{ChangedField, Culprit, Evidence, Finding, RuleContext};
use crate::text::{count, some_of};

pub fn is_paused(object: &Object) -> bool {
    object.is(Kind::DEPLOYMENT) && object.read("/spec/paused") == Some(true)
}

/// `updated` of its `existing` pods have the current template.
pub fn check(cx: &RuleContext, deployment: &Object, [wanted, existing, updated]: [i64; 3], whole: &mut Assessment) {
    let revision = |set: &&Object| set.metadata.annotation(REVISION).and_then(|number| number.parse::<i64>().ok());
    let latest = cx.snapshot.child_objects(deployment).max_by_key(revision);
    let has_never_run = existing == 0 && wanted > 0 && deployment.metadata.annotation(REVISION).is_none();
    if existing <= updated && !has_never_run {
        return whole.notes.push(format!("{} is paused, with no change to roll out", cx.subject));
    }
    // Resuming would spread the failure of the pods that it has updated.
    if updated > 0 && !whole.findings.is_empty() {
        return whole.notes.push(format!("the rollout of {} is paused", cx.subject));
    }
    let state = match usize::try_from(existing.saturating_sub(updated)) {
        Ok(old @ 1..) => format!("its old template still runs in {}", count(old, "pod")),
        _ => "it has created no pods".to_owned(),
    };
    let mut finding = Finding::new(PAUSED, format!("the rollout is paused, so {state}"))
        .blaming(Culprit::in_field(cx.subject.clone(), "spec.paused"))
        .quoting(Evidence::field("spec.paused", "true"))
        .suggest("resume it:", cx.kubectl().command("rollout resume", &[&cx.subject.kubectl_name()]));
    let running = latest.filter(|set| set.number("/status/replicas") > Some(0) && revision(set).is_some());
    if let Some((old, new)) = running.and_then(|set| set.at("/spec/template")).zip(deployment.at("/spec/template")) {
        let pending = ChangedField::between(old, new);
        finding.notes.extend((!pending.is_empty()).then(|| format!("waiting to roll out: {}", some_of(&pending, 3))));
    }
    whole.findings.push(finding);
}
