//! A Volcano Job. Until its queue lets it in it has no pods, and only its PodGroup can say why.

use serde_json::Value;

use super::{assess_children, creation};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::gang::OwnerGang;
use crate::k8s::Object;
use crate::kubectl::quote;
use crate::rules::causes::workload;
use crate::rules::{Evidence, Finding, RuleContext};
use crate::workloads::{self, Phase};

pub fn assess(analyzer: &Analyzer, job: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, job.subject());
    let events = analyzer.owner_events(job);
    let cx = RuleContext { events: &events, ..RuleContext::without_pod(snapshot, &subject) };
    let mut assessment = assess_children(analyzer, job);
    let phase = job.text("/status/state/phase");
    let is_aborted = matches!(phase, "Aborting" | "Aborted");
    assessment.health = match workloads::phase(job) {
        _ if is_aborted && assessment.findings.is_empty() && is_suspended(&cx, job) => {
            assessment.notes.push(format!("{subject} is suspended; to resume it: {}", resume_command(&cx)));
            Health::in_progress("suspended")
        }
        Phase::Succeeded => {
            assessment.make_history();
            Health::Succeeded
        }
        Phase::Failed => {
            if assessment.findings.is_empty() {
                assessment.findings.push(ended(&cx, job, phase));
            }
            if is_aborted && let Some(first) = assessment.findings.first_mut() {
                first
                    .notes
                    .push(format!("the job is Aborted; once that is mended, resume it: {}", resume_command(&cx)));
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

/// `vcctl job suspend` aborts a job, and so does a policy when a pod fails. The command's event soon expires.
fn is_suspended(cx: &RuleContext, job: &Object) -> bool {
    let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
    let of_tasks = list(&job.spec["tasks"]).into_iter().flat_map(|task| list(&task["policies"]));
    let may_abort = list(&job.spec["policies"]).into_iter().chain(of_tasks).any(|it| it["action"] == "AbortJob");
    !may_abort || cx.events_with(&["CommandIssued"]).next().is_some_and(|event| event.message.contains("AbortJob"))
}

/// vcctl cannot be told a context.
fn resume_command(cx: &RuleContext) -> String {
    let context = cx.snapshot.context.as_ref().map(|name| format!(" (with {} as the current context)", quote(name)));
    let elsewhere = " (with a current context that leads to this cluster)";
    let context = if cx.snapshot.connection_flags.is_empty() { context } else { Some(elsewhere.to_owned()) };
    let (namespace, name) = (quote(&cx.subject.namespace), quote(&cx.subject.name));
    format!("vcctl job resume -n {namespace} -N {name}{}", context.unwrap_or_default())
}

/// Volcano deletes the pods of a job that it restarts or stops.
fn ended(cx: &RuleContext, job: &Object, phase: &str) -> Finding {
    let state = ["phase", "reason", "message"].map(|field| job.text(&format!("/status/state/{field}")));
    let state: Vec<&str> = state.into_iter().filter(|text| !text.is_empty()).collect();
    let command = cx.events_with(&["CommandIssued"]).next().filter(|event| event.message.contains("TerminateJob"));
    let summary = match command {
        Some(_) => "someone terminated the job, which is final".to_owned(),
        None => format!("the job is {phase}, and its failed pods are not there to say why"),
    };
    let finding = Finding::new(workload::FAILED, summary).advise(match command {
        Some(_) => "submit it again under a new name",
        None => "run it again without the policies that restart or stop it, so that its failed pods stay",
    });
    let finding = command.map(Evidence::event).into_iter().fold(finding, Finding::supported_by);
    finding.quoting(Evidence::field("status.state", state.join(": ")))
}
