//! postStart hooks. Until its hook has returned, a container shows as still being created.

use jiff::SignedDuration;

use super::HOOK_FAILED;
use crate::k8s::Event;
use crate::rules::{Evidence, Finding, RuleContext};

/// A hook may do long work, such as warming a cache.
const HUNG_AFTER: SignedDuration = SignedDuration::from_mins(10);

pub fn hook_failed(cx: &RuleContext, evidence: Evidence) -> Finding {
    Finding::new(HOOK_FAILED, format!("the postStart hook of {} failed", cx.who()))
        .quoting(evidence)
        .advise("fix or remove lifecycle.postStart")
}

/// For a container that shows as being created. The kubelet says no more until the kill's grace period is over.
pub fn explain_hook(cx: &RuleContext) -> Option<Finding> {
    let own = |reasons| cx.events_with(reasons).find(|event| event.container() == cx.container || is_alone(cx));
    if let Some(failure) = own(&["FailedPostStartHook"]) {
        return Some(hook_failed(cx, Evidence::event(failure)));
    }
    let started = own(&["Started"]).filter(|_| cx.status().is_some_and(|status| status.restart_count == 0))?;
    cx.snapshot.age(started.last_seen()).filter(|age| *age > HUNG_AFTER)?;
    // The kubelet reports nothing of the pod while it waits, so the containers before this one look the same.
    is_last_started(cx, started).then_some(())?;
    let finding = Finding::new(HOOK_FAILED, format!("the postStart hook of {} does not return", cx.who()));
    let finding = finding.quoting(Evidence::event(started)).note("it was started, and still shows as being created");
    Some(finding.likely().advise("make lifecycle.postStart end, or remove it"))
}

fn is_alone(cx: &RuleContext) -> bool {
    cx.pod.is_some_and(|pod| pod.spec.all_containers().count() == 1)
}

fn is_last_started(cx: &RuleContext, started: &Event) -> bool {
    let progress = RuleContext { container: None, ..*cx };
    progress
        .events_with(&["Pulling", "Pulled", "Created", "Started"])
        .all(|event| event.last_seen() <= started.last_seen())
}
