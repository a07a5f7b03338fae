//! A Volcano Job. Until its queue lets it in it has no pods, and only its PodGroup can say why.

use super::{assess_children, creation};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::gang::OwnerGang;
use crate::k8s::Object;
use crate::rules::causes::unknown;
use crate::rules::{Evidence, Finding, RuleContext};
use crate::workloads::{self, Phase};

pub fn assess(analyzer: &Analyzer, job: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, job.subject());
    let events = analyzer.owner_events(job);
    let cx = RuleContext { events: &events, ..RuleContext::without_pod(snapshot, &subject) };
    let mut assessment = assess_children(analyzer, job);
    let phase = job.text("/status/state/phase");
    assessment.health = match workloads::phase(job) {
        Phase::Succeeded => {
            assessment.make_history();
            Health::Succeeded
        }
        Phase::Failed => {
            if assessment.findings.is_empty() {
                assessment.findings.push(ended(&cx, job, phase));
            }
            Health::Failed
        }
        _ => {
            if assessment.findings.is_empty() && matches!(phase, "" | "Pending") {
                explain_pending(analyzer, &cx, job, &mut assessment);
            }
            let doing = if phase.is_empty() { "pending".to_owned() } else { phase.to_lowercase() };
            if assessment.findings.is_empty() { Health::InProgress(doing) } else { Health::Failing }
        }
    };
    assessment
}

fn explain_pending(analyzer: &Analyzer, cx: &RuleContext, job: &Object, assessment: &mut Assessment) {
    let (findings, unread) = match analyzer.scheduling.gang_of_owner(job) {
        OwnerGang::Found(findings) => (findings, None),
        OwnerGang::Absent => (creation::explain(cx, job).into_iter().collect(), None),
        OwnerGang::Unread(gap) => (creation::explain(cx, job).into_iter().collect(), Some(gap)),
    };
    assessment.findings = findings;
    if !assessment.findings.is_empty() {
        assessment.passed.clear();
    } else if unread.is_none() {
        assessment.starting.push((job.subject(), "waiting to be scheduled".to_owned()));
    } else if assessment.covers.is_empty() {
        assessment.gaps.extend(unread);
    }
}

/// Volcano deletes the pods of a job that it restarts or stops.
fn ended(cx: &RuleContext, job: &Object, phase: &str) -> Finding {
    let state = ["phase", "reason", "message"].map(|field| job.text(&format!("/status/state/{field}")));
    let state: Vec<&str> = state.into_iter().filter(|text| !text.is_empty()).collect();
    unknown(cx, format!("the job is {phase}, and its failed pods are not there to say why"))
        .quoting(Evidence::field("status.state", state.join(": ")))
}
