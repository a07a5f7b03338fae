//! Any kind without a file here: by its phase, its warnings and what it owns.

use super::{as_succeeded, assess_children, creation};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Condition, Object};
use crate::rules::causes::{explain_log, unknown};
use crate::rules::log::Log;
use crate::rules::{Evidence, Finding, RuleContext};
use crate::snapshot::Gap;
use crate::workloads::{self, Phase};

pub fn assess(analyzer: &Analyzer, object: &Object) -> Assessment {
    let (snapshot, subject, phase) = (analyzer.snapshot, object.subject(), workloads::phase(object));
    let mut assessment = assess_children(analyzer, object);
    // Some kinds succeed by installing what goes on running, so only parts that have ended are history.
    if phase == Phase::Succeeded && assessment.findings.is_empty() {
        return as_succeeded(assessment);
    }
    let events = analyzer.owner_events(object);
    let cx = RuleContext { events: &events, ..RuleContext::without_pod(snapshot, &subject) };
    if assessment.findings.is_empty() && phase != Phase::Ready {
        assessment.findings.extend(creation::explain(&cx, object));
    }
    if assessment.findings.is_empty() && phase == Phase::Failed {
        assessment.findings.push(explain_failure(&cx, object));
        assessment.gaps.push(Gap::new(format!("no failed pod of {subject} was found"), "the root cause"));
    }
    assessment.health = match phase {
        Phase::Failed => Health::Failed,
        _ if !assessment.findings.is_empty() => Health::Failing,
        Phase::Ready if assessment.starting.is_empty() => Health::Ready,
        _ => Health::in_progress("running"),
    };
    if assessment.findings.is_empty() && object.metadata.deletion_timestamp.is_none() {
        assessment.gaps.extend(unchecked(&cx, object, phase, !assessment.covers.is_empty()));
    }
    assessment
}

/// With its pods gone, the operator's message is all that is left of their logs.
fn explain_failure(cx: &RuleContext, object: &Object) -> Finding {
    let evidence = match object.condition("Failed").filter(Condition::is_true) {
        Some(failed) => Evidence::field("condition Failed", joined(&failed.reason, &failed.message)),
        None => Evidence::field("status", joined(object.text("/status/phase"), object.text("/status/message"))),
    };
    let explained = explain_log(cx, &Log::new(&evidence.source, &evidence.text), 1).map(Finding::likely);
    let finding = explained.unwrap_or_else(|| {
        unknown(cx, format!("{} failed, and no failed pod is there to say why", cx.who())).quoting(evidence)
    });
    finding.without_log()
}

/// Healthy pods do not make up for a status that says otherwise, and a status that nbv cannot read proves nothing.
fn unchecked(cx: &RuleContext, object: &Object, phase: Phase, has_parts: bool) -> Option<Gap> {
    let conditions: Vec<Condition> = object.read("/status/conditions").unwrap_or_default();
    let complaint = conditions.iter().find(|condition| match condition.r#type.as_str() {
        "Ready" | "Available" | "Succeeded" => phase == Phase::Unknown && !condition.is_true(),
        "Degraded" => condition.is_true(),
        _ => false,
    });
    let warning = cx.events.iter().rfind(|event| event.is_warning());
    let what = match (complaint, phase) {
        (Some(it), _) => {
            let state = format!("{}={}", it.r#type, it.status);
            format!("{} has {}", cx.subject, joined(&state, &joined(&it.reason, &it.message)))
        }
        _ if cx.subject.namespace.is_empty() && !has_parts => {
            format!("{} is cluster-wide, and nbv does not follow it to its pods", cx.subject)
        }
        (None, _) if has_parts => return None,
        (None, Phase::Ready) => {
            return Some(Gap::new(
                format!("{} is ready, and no pod of it was found", cx.subject),
                "pods below another custom resource",
            ));
        }
        (None, Phase::Active) => format!("no pod of {} was found", cx.subject),
        (None, _) => format!("{} has no pods, and no status that nbv can read", cx.subject),
    };
    let what = warning
        .map_or(what.clone(), |event| format!("{what}; its last warning is {}", joined(&event.reason, &event.message)));
    Some(Gap::new(what, "whether it is failing").affecting_verdict())
}

fn joined(first: &str, second: &str) -> String {
    [first, second].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
}
