//! A NotebookValidationJob. Its own message rarely names the cause, so its build and its pod are asked first.

use super::build::order;
use super::{FOR_DESCENDANTS, as_succeeded, assess_children};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Object, Subject};
use crate::kubectl::Kubectl;
use crate::rules::causes::{self, build, explain_admission_error, explain_config_error, image, notebook, unknown};
use crate::rules::log::Log;
use crate::rules::{Evidence, Finding, Retry, RuleContext, Suggestion};
use crate::snapshot::{Gap, ListFilter, Query, Snapshot};
use crate::strategy::{Strategy, notebook_job, siblings};
use crate::text::headline;
use crate::workloads;

pub fn assess(analyzer: &Analyzer, job: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, job.subject());
    let mut assessment = assess_children(analyzer, job);
    assessment.absorb(assess_builds(analyzer, job));
    let phase = job.text("/status/phase");
    if phase == "Succeeded" {
        let mut assessment = as_succeeded(assessment);
        assessment.gaps.extend(unchecked(job));
        return assessment;
    }
    if phase == "Failed" && assessment.findings.is_empty() {
        let finding = explain_status(&RuleContext::without_pod(snapshot, &subject), job);
        if finding.cause == causes::UNKNOWN {
            assessment.gaps.push(Gap::new(format!("no failed pod of {subject} was found"), "the root cause"));
        }
        assessment.findings.push(finding);
    }
    assessment.health = match assessment.findings.is_empty() {
        _ if workloads::phase(job).has_ended() => Health::Failed,
        true if phase == "Building" => Health::in_progress("building its image"),
        true if phase.is_empty() => Health::in_progress("waiting for the notebook operator"),
        true => Health::in_progress("running"),
        false => Health::Failing,
    };
    if phase == "Building" {
        let note = "the operator has no deadline for a build, so the job stays Building until this one ends as a success or a failure";
        let unended = assessment.findings.iter_mut().filter(|finding| finding.cause != build::CANCELLED);
        unended.for_each(|finding| finding.notes.push(note.to_owned()));
    }
    assessment
}

/// The operator calls a job `Succeeded` even if it could not read its results, and then compares nothing.
fn unchecked(job: &Object) -> Option<Gap> {
    let message = job.text("/status/message");
    let trouble = message.strip_prefix("Validation completed but ").map(headline);
    if job.spec["goldenNotebook"].is_null() {
        let what = format!("{} succeeded, but the operator {}", job.subject(), trouble?);
        return Some(Gap::new(what, "the result of each cell"));
    }
    let why = match trouble {
        _ if job.text("/status/comparisonResult/result") == "matched" => return None,
        _ if notebook_job::strategy(&job.spec).builds() => "skips that on a built image".to_owned(),
        Some(trouble) => trouble,
        None if message.contains("golden notebook parsing failed") => "failed to parse the golden notebook".to_owned(),
        None => "recorded no comparison".to_owned(),
    };
    let what =
        format!("{} succeeded without being compared with its golden notebook: the operator {why}", job.subject());
    Some(Gap::new(what, "whether its outputs match"))
}

/// The job's current build. Those of its other strategy, and earlier ones, are history.
fn assess_builds(analyzer: &Analyzer, job: &Object) -> Assessment {
    if !analyzer.snapshot.selection.is_unfiltered() {
        ask_for_build(analyzer.snapshot, job);
    }
    let builds = [Kind::BUILD, Kind::PIPELINE_RUN].into_iter().flat_map(|kind| analyzer.snapshot.objects_of(kind));
    let builds: Vec<&Object> = builds.filter(|build| notebook_job::has_build(job, build)).collect();
    let kind = match notebook_job::strategy(&job.spec) {
        _ if job.text("/status/buildStatus/phase") == "Complete" => None,
        Strategy::S2i => Some(Kind::BUILD),
        Strategy::Tekton => Some(Kind::PIPELINE_RUN),
        Strategy::Same | Strategy::Prebuilt => None,
    };
    // Until a build fails the job, its status keeps the name of the first, even once another is started.
    let has_failed_it = |build: &Object| {
        job.text("/status/buildStatus/phase") == "Failed"
            && build.metadata.name == job.text("/status/buildStatus/buildName")
    };
    let of_strategy = builds.iter().filter(|build| Some(build.kind()) == kind);
    let current = of_strategy.max_by_key(|build| (has_failed_it(build), progress(build), order(build)));
    let mut whole = Assessment::new(Health::Ready);
    for build in &builds {
        let mut part = analyzer.object(build);
        if current != Some(build) {
            part.make_history();
        }
        part.passed.clear();
        part.findings.iter_mut().for_each(|finding| attribute_to_job(analyzer.snapshot, job, build, finding));
        whole.absorb(part);
    }
    let config = Subject::new(Kind::BUILD_CONFIG, &job.metadata.namespace, &notebook_job::build_name(job));
    whole.covers.push(config);
    whole
}

/// The operator does not own its builds, so they are not among the job's children.
fn ask_for_build(snapshot: &Snapshot, job: &Object) {
    let (name, namespace) = (notebook_job::build_name(job), &job.metadata.namespace);
    match notebook_job::unfinished_build(job) {
        None => {}
        Some(Strategy::Tekton) => {
            _ = snapshot.ask_for(&Subject::new(Kind::PIPELINE_RUN, namespace, &name), FOR_DESCENDANTS)
        }
        Some(_) => {
            let filter = ListFilter::Labels(format!("{}={name}", siblings::CONFIG_SHORT));
            snapshot
                .ask(Query::List { kind: Kind::BUILD, namespace: Some(namespace.clone()), filter }, FOR_DESCENDANTS);
        }
    }
}

/// Of a job's Builds, the operator goes by the one that has got furthest.
fn progress(build: &Object) -> Option<usize> {
    ["New", "Pending", "Running", "Complete"].iter().position(|phase| *phase == build.text("/status/phase"))
}

/// Advice on a build alone would not reach the job, or would blame what is the operator's own limit.
fn attribute_to_job(snapshot: &Snapshot, job: &Object, build: &Object, finding: &mut Finding) {
    finding.workload = Some(job.subject());
    if finding.cause == build::CANCELLED && build.is(Kind::BUILD) && !workloads::phase(job).has_ended() {
        build::advise_restart_for_operator(snapshot, build, finding);
    } else if finding.cause == build::CANCELLED {
        let target = format!("{}/{}", Kind::NOTEBOOK_JOB.noun(), job.metadata.name);
        let command = Kubectl::new(snapshot, &job.metadata.namespace).nbv("retry", &[&target, "--strategy", "same"]);
        finding.actions = vec![Suggestion::new("if it is still wanted, run the job again:").with_command(command)];
    } else if let Some(limit) = notebook_job::tekton_limitation_behind(&job.spec, finding.cause) {
        finding.notes.push(limit.why);
        finding.actions.splice(..0, limit.suggestions);
    }
}

fn explain_status(cx: &RuleContext, job: &Object) -> Finding {
    let evidence = Evidence::field("status.message", job.text("/status/message"));
    if let Some(strategy) = notebook_job::unfinished_build(job) {
        return explain_build(cx, job, strategy, evidence);
    }
    if job.text("/status/comparisonResult/result") == "failed" {
        let cells =
            job.number("/status/comparisonResult/mismatchedCells").and_then(|cells| usize::try_from(cells).ok());
        let summary = format!(
            "the outputs differ from the golden notebook's in {}",
            crate::text::count(cells.unwrap_or_default(), "cell")
        );
        return Finding::new(notebook::GOLDEN_MISMATCH, summary)
            .quoting(evidence)
            .suggest("read status.comparisonResult.diffs:", cx.describe_command());
    }
    let mut cells = job.at("/status/results").and_then(|results| results.as_array()).into_iter().flatten();
    if let Some(cell) = cells.find(|cell| cell["status"] == "Failure") {
        let error = cell["errorMessage"].as_str().unwrap_or_default();
        let finding = Finding::new(
            notebook::CELL_ERROR,
            format!("the cell at index {} failed: {}", cell["cellIndex"], headline(error)),
        );
        return finding.quoting(Evidence::field("status.results", error)).advise("fix that cell");
    }
    let explained = match evidence.text.contains("Failed to create validation pod") {
        true => explain_admission_error(cx, &evidence),
        // The operator passes the kubelet's message on, but its own verdict is not to be trusted.
        false => explain_config_error(cx, &evidence)
            .or_else(|| evidence.text.contains("ImagePull").then(|| image::explain_pull(cx, None, &evidence))?)
            .or_else(|| causes::explain_log(cx, &Log::new("status.message", &evidence.text), 1))
            .map(Finding::likely),
    };
    explained.unwrap_or_else(|| {
        unknown(cx, "the job failed, and its validation pod is not there to say why").quoting(evidence)
    })
}

fn explain_build(cx: &RuleContext, job: &Object, strategy: Strategy, evidence: Evidence) -> Finding {
    let message = Evidence::field("status.buildStatus.message", job.text("/status/buildStatus/message"));
    if job.text("/status/buildStatus/phase") == "Failed" {
        let explained = causes::explain_log(cx, &Log::of_build(&message.source, &message.text), 1);
        let finding = explained.unwrap_or_else(|| {
            Finding::new(
                build::FAILED,
                format!("the job's {} build failed, and is not there to say why", strategy.title()),
            )
            .likely()
            .retry(Retry::Unclear("only the build's log could tell"))
            .quoting(message)
            .suggest("see the job's full status:", cx.describe_command())
        });
        return finding.without_log();
    }
    let asked = job.spec["podConfig"]["buildConfig"]["strategy"].as_str().unwrap_or("s2i");
    let finding = Finding::new(build::FAILED, format!("the operator could not start the job's {asked} build"))
        .likely()
        .retry(Retry::Futile("the strategy is unavailable, or the operator may not create its objects"))
        .supported_by(Evidence::field("status.buildStatus.phase", job.text("/status/buildStatus/phase")))
        .quoting(evidence)
        .advise("read the operator's log, which alone has the reason");
    match (strategy, notebook_job::git_secret(&job.spec)) {
        (Strategy::Tekton, None) => finding.note("it needs the tasks of OpenShift Pipelines"),
        (Strategy::Tekton, Some(secret)) => finding.note(format!(
            "it needs the tasks of OpenShift Pipelines, and a username with a password or token in Secret {secret}"
        )),
        _ => finding,
    }
}
