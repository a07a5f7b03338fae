//! A NotebookValidationJob. Its own message rarely names the cause, so its build and its pod are asked first.

use super::{build::order, parts, settled};
use crate::diagnose::causes::{self, Retry, build, explain_refused_creation, image, notebook};
use crate::diagnose::container::explain_refusal;
use crate::diagnose::log::Log;
use crate::diagnose::pod::unknown;
use crate::diagnose::wording::gist;
use crate::diagnose::{Analyzer, Assessment, Case, Finding, Proof, Standing};
use crate::model::{Kind, Object, Subject};
use crate::snapshot::Gap;
use crate::strategy::{Strategy, notebook_job};

pub fn assess(analyzer: &Analyzer, job: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, job.subject());
    let mut assessment = parts(analyzer, job);
    assessment.absorb(assess_builds(analyzer, job));
    let phase = job.text("/status/phase");
    if phase == "Succeeded" {
        return settled(assessment);
    }
    if phase == "Failed" && assessment.findings.is_empty() {
        let finding = explain_status(&Case::without_pod(snapshot, &subject), job);
        if finding.cause == causes::UNKNOWN {
            assessment.gaps.push(Gap::new(format!("no failed pod of {subject} was found"), "the root cause"));
        }
        assessment.findings.push(finding);
    }
    assessment.standing = match assessment.findings.is_empty() {
        _ if notebook_job::has_ended(job) => Standing::Failed,
        true if phase == "Building" => Standing::underway("building its image"),
        true if phase.is_empty() => Standing::underway("waiting for the notebook operator"),
        true => Standing::underway("running"),
        false => Standing::Retrying,
    };
    if phase == "Building" {
        let note = "the operator has no deadline for a build, so the job stays Building until this one ends as a success or a failure";
        assessment.findings.iter_mut().for_each(|finding| finding.notes.push(note.to_owned()));
    }
    assessment
}

/// The job's current build. Those of its other strategy, and earlier ones, are history.
fn assess_builds(analyzer: &Analyzer, job: &Object) -> Assessment {
    let builds: Vec<&Object> =
        analyzer.snapshot.objects.iter().filter(|build| notebook_job::has_build(job, build)).collect();
    let kind = match notebook_job::strategy(&job.spec) {
        _ if job.text("/status/buildStatus/phase") == "Complete" => None,
        Strategy::S2i => Some(Kind::BUILD),
        Strategy::Tekton => Some(Kind::PIPELINE_RUN),
        Strategy::Same | Strategy::Prebuilt => None,
    };
    let is_named = |build: &Object| build.metadata.name == job.text("/status/buildStatus/buildName");
    let current =
        builds.iter().filter(|build| build.known_kind() == kind).max_by_key(|build| (is_named(build), order(build)));
    let mut whole = Assessment::new(Standing::Ready);
    for build in &builds {
        let mut part = analyzer.object(build);
        if current != Some(build) {
            part.make_history();
        }
        part.passed.clear();
        part.findings.iter_mut().for_each(|finding| finding.workload = Some(job.subject()));
        whole.absorb(part);
    }
    let config = Subject::new(Kind::BUILD_CONFIG.name, &job.metadata.namespace, &notebook_job::build_name(job));
    whole.covers.push(config);
    whole
}

fn explain_status(case: &Case, job: &Object) -> Finding {
    let proof = Proof::field("status.message", job.text("/status/message"));
    if let Some(strategy) = notebook_job::unfinished_build(job) {
        return explain_build(case, job, strategy, proof);
    }
    if job.text("/status/comparisonResult/result") == "failed" {
        let cells =
            job.number("/status/comparisonResult/mismatchedCells").and_then(|cells| usize::try_from(cells).ok());
        let summary = format!(
            "the outputs differ from the golden notebook's in {}",
            crate::words::count(cells.unwrap_or_default(), "cell")
        );
        return Finding::new(notebook::GOLDEN_MISMATCH, summary)
            .quoting(proof)
            .suggest("read status.comparisonResult.diffs:", case.describe_command());
    }
    let mut cells = job.at("/status/results").and_then(|results| results.as_array()).into_iter().flatten();
    if let Some(cell) = cells.find(|cell| cell["status"] == "Failure") {
        let error = cell["errorMessage"].as_str().unwrap_or_default();
        let finding = Finding::new(
            notebook::CELL_ERROR,
            format!("the cell at index {} failed: {}", cell["cellIndex"], gist(error)),
        );
        return finding.quoting(Proof::field("status.results", error)).advise("fix that cell");
    }
    let explained = match proof.text.contains("Failed to create validation pod") {
        true => explain_refused_creation(case, &proof),
        // The operator passes the kubelet's message on, but its own verdict is not to be trusted.
        false => explain_refusal(case, &proof)
            .or_else(|| proof.text.contains("ImagePull").then(|| image::explain_pull(case, None, &proof))?)
            .or_else(|| causes::explain_log(case, &Log::new("status.message", &proof.text), 1))
            .map(Finding::likely),
    };
    explained.unwrap_or_else(|| {
        unknown(case, "the job failed, and its validation pod is not there to say why").quoting(proof)
    })
}

fn explain_build(case: &Case, job: &Object, strategy: Strategy, proof: Proof) -> Finding {
    let message = Proof::field("status.buildStatus.message", job.text("/status/buildStatus/message"));
    if job.text("/status/buildStatus/phase") == "Failed" {
        let explained = causes::explain_log(case, &Log::new(&message.source, &message.text), 1);
        return explained.unwrap_or_else(|| {
            Finding::new(
                build::FAILED,
                format!("the job's {} build failed, and is not there to say why", strategy.title()),
            )
            .likely()
            .retry(Retry::Unclear("only the build's log could tell"))
            .quoting(message)
            .suggest("see the job's full status:", case.describe_command())
        });
    }
    let asked = job.spec["podConfig"]["buildConfig"]["strategy"].as_str().unwrap_or("s2i");
    Finding::new(build::FAILED, format!("the operator could not start the job's {asked} build"))
        .likely()
        .retry(Retry::Futile("the strategy is unavailable, or the operator may not create its objects"))
        .supported_by(Proof::field("status.buildStatus.phase", job.text("/status/buildStatus/phase")))
        .quoting(proof)
        .advise("read the operator's log, which alone has the reason")
}
