//! Tekton's PipelineRuns and TaskRuns. A PipelineRun's own message is only a tally, so its tasks decide.

use serde_json::Value;

use super::{as_succeeded, assess_children};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Condition, Kind, Object, Pod};
use crate::rules::causes::runtime;
use crate::rules::causes::{build, explain_admission_error, explain_config_error, image, node};
use crate::rules::outage::is_outage;
use crate::rules::{Evidence, Finding, Retry, RuleContext};
use crate::snapshot::Gap;
use crate::text::{capture, headline, pattern, says};

pub fn assess(analyzer: &Analyzer, run: &Object) -> Assessment {
    let subject = run.subject();
    let cx = RuleContext::without_pod(analyzer.snapshot, &subject);
    let verdict = run.condition("Succeeded").unwrap_or_default();
    let mut assessment = assess_children(analyzer, run);
    if verdict.is_true() || verdict.reason == "FailureIgnored" {
        return as_succeeded(assessment);
    }
    keep_root_causes(run, &mut assessment);
    let evidence = Evidence::field("condition Succeeded", format!("{}: {}", verdict.reason, verdict.message));
    if let Some(stop) = explain_stop(&cx, run, &verdict, &evidence) {
        assessment.findings.retain(|finding| !build::is_consequence_of_stop(finding));
        assessment.findings.push(stop.without_log());
    } else if assessment.findings.is_empty() {
        assessment.findings.extend(explain_status(&cx, run, &verdict, &evidence));
        if assessment.findings.is_empty() && verdict.is_false() {
            let (finding, gap) = unexplained(&cx, run, evidence);
            let has_run = !run.text("/status/podName").is_empty() || run.at("/status/childReferences/0").is_some();
            assessment.findings.push(Finding { lacks_log: has_run || gap.is_some(), ..finding });
            assessment.gaps.extend(gap);
        }
    }
    assessment.health = match assessment.findings.is_empty() {
        _ if verdict.is_false() => Health::Failed,
        true if verdict.status.is_empty() => Health::in_progress("waiting for Tekton's controller"),
        true if verdict.reason.contains("Pending") => Health::in_progress("pending"),
        true => Health::in_progress("running"),
        false => Health::Failing,
    };
    assessment
}

/// Once a step of a Tekton pod fails, the later ones exit with an error without running.
pub fn skipped_steps(pod: &Pod) -> Vec<&str> {
    if !is_of_tekton(pod) {
        return Vec::new();
    }
    let has_failed = |step: &str| {
        let status = pod.status.all_containers().find(|status| status.name == step);
        status.and_then(|status| status.state.terminated.as_ref()).is_some_and(|ended| ended.exit_code != 0)
    };
    let steps = pod.spec.containers.iter().map(|step| step.name.as_str()).filter(|name| name.starts_with("step-"));
    steps.skip_while(|step| !has_failed(step)).skip(1).collect()
}

/// A pasted pod may have lost its metadata, but Tekton's entrypoint also leaves a record in each termination message.
fn is_of_tekton(pod: &Pod) -> bool {
    let mut ended = pod.status.container_statuses.iter().filter_map(|status| status.state.terminated.as_ref());
    pod.metadata.label("tekton.dev/taskRun").is_some()
        || pod.metadata.owner().is_some_and(|owner| owner.kind() == Kind::TASK_RUN)
        || ended.any(|ended| ended.message.contains(r#""key":"StartedAt""#))
}

fn keep_root_causes(run: &Object, assessment: &mut Assessment) {
    if run.is(Kind::TASK_RUN) {
        // Each retry of a task has a pod of its own, and steps that share an image fail alike.
        let pod = run.text("/status/podName");
        assessment
            .findings
            .retain(|finding| pod.is_empty() || finding.subjects.iter().any(|subject| subject.name == pod));
        assessment
            .findings
            .dedup_by(|later, first| later.cause == first.cause && later.error_message == first.error_message);
        assessment.findings.iter_mut().for_each(build::attribute_to_build);
    } else if assessment.findings.iter().any(|finding| finding.cause != build::CANCELLED) {
        assessment.findings.retain(|finding| finding.cause != build::CANCELLED);
    }
}

/// A timeout or a cancellation, after which Tekton deletes the pod.
fn explain_stop(cx: &RuleContext, run: &Object, verdict: &Condition, evidence: &Evidence) -> Option<Finding> {
    let is_timeout = verdict.reason.ends_with("RunTimeout")
        || (verdict.reason == "TaskRunCancelled" && says(&verdict.message, &["timed out"]));
    if is_timeout {
        let limit = capture(pattern!(r#"within "([^"]+)""#), &verdict.message);
        let field = if run.is(Kind::TASK_RUN) { "spec.timeout" } else { "spec.timeouts" };
        return Some(runtime::timed_out(cx, limit, field, evidence.clone()));
    }
    matches!(verdict.reason.as_str(), "Cancelled" | "TaskRunCancelled").then(|| build::cancelled(cx, evidence.clone()))
}

/// What the run's own status shows, for when its pod was deleted or never admitted.
fn explain_status(cx: &RuleContext, run: &Object, verdict: &Condition, evidence: &Evidence) -> Option<Finding> {
    let step = failed_step(run);
    let cx = RuleContext { container: step.and_then(|step| step["container"].as_str()), ..*cx };
    let reason = verdict.reason.as_str();
    let is_oom = reason.ends_with("OOM") || step.is_some_and(|step| step["terminated"]["reason"] == "OOMKilled");
    let finding = match reason {
        "TaskRunImagePullFailed" | "PullImageFailed" => {
            let image = capture(pattern!(r#"(?:pulling|pull|unpack) image \\?"([^"\\]+)"#), &verdict.message);
            let step = capture(pattern!(r#"the step "([^"]+)""#), &verdict.message).map(|step| format!("step-{step}"));
            return Some(Finding { failed_container: step, ..image::explain_pull(&cx, image, evidence)? });
        }
        "PodAdmissionFailed"
        | "PodCreationFailed"
        | "ExceededResourceQuota"
        | "CreateRunFailed"
        | "CouldntCreateWorkspacePVC" => {
            return explain_admission_error(&cx, evidence);
        }
        "CreateContainerConfigError" => return explain_config_error(&cx, evidence),
        _ if !verdict.is_false() => return None,
        _ if is_oom => build::out_of_memory(&cx, evidence.clone()).without_log(),
        _ if reason == "PodEvicted" || says(&verdict.message, &["the node was low on resource"]) => {
            Finding::new(node::EVICTED, "the task's pod was evicted")
                .quoting(evidence.clone())
                .advise("run it again")
                .without_log()
        }
        _ => return None,
    };
    Some(Finding { failed_container: cx.container.map(str::to_owned), ..finding })
}

fn failed_step(run: &Object) -> Option<&Value> {
    let has_failed = |step: &&Value| step["terminated"]["exitCode"].as_i64().is_some_and(|code| code != 0);
    run.at("/status/steps")?.as_array()?.iter().filter(has_failed).find(|step| !was_continued(step))
}

/// Under `onError: continue` the container completes, and Tekton writes the script's exit code over its 0. Older
/// versions give no `terminationReason`. An OOM kill fails the task all the same.
fn was_continued(step: &Value) -> bool {
    let reason = &step["terminated"]["reason"];
    reason == "Completed" || step["terminationReason"] == "Continued" && reason != "OOMKilled"
}

fn unexplained(cx: &RuleContext, run: &Object, evidence: Evidence) -> (Finding, Option<Gap>) {
    let gone = |what: &str| Some(Gap::new(format!("{what} of {} was not found", cx.subject), "the step's own error"));
    let failed = |summary: String| Finding::new(build::FAILED, summary).quoting(evidence.clone());
    if let Some(step) = failed_step(run) {
        let (name, code) = (step["name"].as_str().unwrap_or_default(), &step["terminated"]["exitCode"]);
        let finding = failed(format!("step {name} exited with code {code}, and its log is gone")).likely();
        let finding = finding
            .retry(Retry::Unclear("only the step's log could tell"))
            .advise("run it again, and diagnose it before its pod is pruned");
        return (
            Finding { failed_container: step["container"].as_str().map(str::to_owned), ..finding },
            gone("the pod"),
        );
    }
    if run.at("/status/childReferences/0").is_some() && says(&evidence.text, &["tasks completed:"]) {
        let finding = failed("a task of the pipeline failed".to_owned())
            .likely()
            .retry(Retry::Unclear("only the TaskRun could tell"));
        return (finding.suggest("see which:", cx.describe_command()), gone("the failed TaskRun"));
    }
    let message = evidence.text.split_once(": ").map_or("", |(_, message)| message);
    let finding = failed(format!("Tekton could not run it: {}", headline(message)));
    let finding = match is_outage(message) {
        true => finding.retry(Retry::Helps("what it could not reach may come back")),
        false => finding.retry(Retry::Futile("the same definition is refused again")),
    };
    (finding.advise("correct what the quoted message names, then create a new run"), None)
}
