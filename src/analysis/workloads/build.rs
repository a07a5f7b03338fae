//! OpenShift's Builds and BuildConfigs. A Build can stay `New` for ever, so its reason counts in every phase.

use jiff::SignedDuration;

use super::build_exit::ExitingContainer;
use super::{as_succeeded, assess_children, build_stream};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Object};
use crate::rules::causes::{self, build, config, explain_admission_error, image, node, runtime, unknown};
use crate::rules::log::Log;
use crate::rules::{Cause, Evidence, Finding, Retry, RuleContext};
use crate::snapshot::{Gap, Need, Snapshot};
use crate::strategy::{notebook_job, siblings};
use crate::text::says;
use crate::workloads::{self, Phase};

const NEGLECTED_AFTER: SignedDuration = SignedDuration::from_mins(10);

const LASTING: Retry = Retry::Futile("the same spec meets the same obstacle");
const TEMPORARY: Retry = Retry::Helps("a new build gets a new pod");
const IN_THE_LOG: Retry = Retry::Unclear("only the build's log could tell");

/// What each `status.reason` means by itself: the cause, the retry verdict, a summary and advice.
#[rustfmt::skip]
const REASONS: &[(&str, Cause, Retry, &str, &str)] = &[
    ("BuildPodEvicted", node::EVICTED, TEMPORARY, "the build's pod was evicted", "run it again"),
    ("BuildPodDeleted", build::FAILED, TEMPORARY, "the build's pod was deleted before it finished", "run it again"),
    ("BuildPodExists", build::FAILED, TEMPORARY, "another pod had the name of the build's pod", "run it again"),
    ("NoBuildContainerStatus", build::FAILED, TEMPORARY, "the build's pod ended without a status", "run it again"),
    ("ExceededRetryTimeout", build::FAILED, TEMPORARY, "the controller gave up starting the build", "run it again"),
    ("FetchSourceFailed", build::FAILED, IN_THE_LOG, "the build could not fetch its source", "check the git URL, ref and sourceSecret"),
    ("PullBuilderImageFailed", image::PULL_FAILED, IN_THE_LOG, "the builder image could not be pulled", "check its name and the pullSecret"),
    ("PullRuntimeImageFailed", image::PULL_FAILED, IN_THE_LOG, "the runtime image could not be pulled", "check its name and the pullSecret"),
    ("FetchImageContentFailed", image::PULL_FAILED, IN_THE_LOG, "an input image could not be read", "check source.images"),
    ("PushImageToRegistryFailed", build::PUSH_FAILED, IN_THE_LOG, "the image could not be pushed", "check the output and the pushSecret"),
    ("AssembleUserForbidden", build::S2I_INCOMPATIBLE, LASTING, "the base image is no S2I builder: its user is root or not numeric", "build with Tekton, or use a builder image"),
    ("FetchScriptsFailed", build::S2I_INCOMPATIBLE, LASTING, "the base image is no S2I builder: it has no scripts", "build with Tekton, or use a builder image"),
    ("InstallScriptsFailed", build::S2I_INCOMPATIBLE, LASTING, "the base image is no S2I builder: it has no scripts", "build with Tekton, or use a builder image"),
    ("UnmetBuilderImageDependencies", build::S2I_INCOMPATIBLE, LASTING, "the base image is no S2I builder: it lacks sh or tar", "build with Tekton, or use a builder image"),
    ("OnBuildForbidden", build::S2I_INCOMPATIBLE, LASTING, "the base image is no S2I builder: it has ONBUILD instructions", "build with Tekton, or use a builder image"),
    ("InvalidContextDirectory", build::FAILED, LASTING, "the repository has no such contextDir", "correct source.contextDir"),
    ("ManageDockerfileFailed", build::FAILED, LASTING, "the Dockerfile is missing or cannot be read", "correct the Dockerfile or its path"),
    ("UnresolvableEnvironmentVariable", config::MISSING_KEY, LASTING, "a variable of the build refers to something that is missing", "create what it refers to"),
    ("InvalidOutputReference", build::PUSH_FAILED, LASTING, "the build's output cannot be resolved", "create the ImageStream, and check that the cluster has a registry"),
    ("InvalidImageReference", image::NOT_FOUND, LASTING, "an image that the build starts from cannot be resolved", "import it into its ImageStream, or correct its name"),
    ("CannotCreateBuildPodSpec", build::FAILED, LASTING, "no pod can be made from the build's spec", "correct what the quoted message names"),
    ("CannotCreateBuildPod", build::FAILED, LASTING, "the build's pod could not be created", "correct what the quoted message names"),
    ("CannotRetrieveServiceAccount", config::MISSING_SERVICE_ACCOUNT, LASTING, "the build's service account is missing", "create it, or name another in the build"),
    ("MissingPushSecret", config::MISSING_SECRET, LASTING, "the build's push secret is missing", "create the Secret that output.pushSecret names"),
];

pub fn assess(analyzer: &Analyzer, build: &Object) -> Assessment {
    let subject = build.subject();
    let cx = RuleContext::without_pod(analyzer.snapshot, &subject);
    let mut assessment = assess_children(analyzer, build);
    if workloads::phase(build) == Phase::Succeeded {
        return as_succeeded(assessment);
    }
    let (phase, reason) = (build.text("/status/phase"), build.text("/status/reason"));
    if phase == "New" {
        ask_for_siblings(analyzer.snapshot, build);
    }
    let has_ended = workloads::phase(build) == Phase::Failed;
    let said = [phase, reason, build.text("/status/message")].into_iter().filter(|part| !part.is_empty());
    let evidence = Evidence::field("status", said.collect::<Vec<_>>().join(": "));
    assessment.findings.iter_mut().for_each(build::attribute_to_build);
    let from_status = explain_status(&cx, build, &evidence)
        .or_else(|| if has_ended { explain_reason(reason, &evidence) } else { explain_wait(&cx, build, &evidence) });
    match (assessment.findings.first_mut(), from_status) {
        (_, Some(stop)) if stop.cause == build::CANCELLED => assessment.findings = vec![stop],
        // The pod's log named no cause, but the status names at least the stage.
        (Some(vague), Some(known)) if vague.cause == build::FAILED => {
            *vague = Finding { cause: known.cause, summary: known.summary, ..vague.clone().supported_by(evidence) };
        }
        (None, found) if has_ended => assessment = explain_end(&cx, build, found, evidence, assessment),
        (None, found) => assessment.findings.extend(found),
        (Some(_), _) => {}
    }
    assessment.health = match assessment.findings.is_empty() {
        _ if has_ended => Health::Failed,
        true if phase == "Running" => Health::in_progress("building"),
        true => Health::in_progress("waiting to build"),
        false => Health::Failing,
    };
    assessment
}

/// A Build that has ended, although no container is seen to have failed.
fn explain_end(
    cx: &RuleContext,
    build: &Object,
    found: Option<Finding>,
    evidence: Evidence,
    parts: Assessment,
) -> Assessment {
    // Its pod may look as if it were starting or at work.
    let mut assessment = Assessment { covers: parts.covers, ..Assessment::new(Health::Failed) };
    if found.is_none() && cx.snapshot.child_pods(build).next().is_none() {
        assessment.gaps.push(Gap::new(format!("the pod of {} was not found", cx.subject), "the build's full log"));
    }
    let finding = found.unwrap_or_else(|| unexplained(cx, build, evidence));
    let was_killed = finding.cause == runtime::OOM_KILLED || finding.cause == node::EVICTED;
    assessment.findings.push(match ExitingContainer::of(cx.snapshot, build).filter(|_| !was_killed) {
        Some(builder) => {
            assessment.wanted_logs.extend(builder.wanted_log());
            builder.explain(finding)
        }
        None => finding.without_log(),
    });
    assessment
}

/// A BuildConfig stands where its latest Build does.
pub fn assess_config(analyzer: &Analyzer, config: &Object) -> Assessment {
    let Some(latest) = latest_build(analyzer.snapshot, config) else {
        let mut assessment = Assessment::new(Health::in_progress("waiting for its first build"));
        if config.number("/status/lastVersion") > Some(0) {
            let gap = Gap::new(format!("no Build of {} was found", config.subject()), "how its last build ended");
            assessment.gaps.push(Gap { affects_verdict: !analyzer.snapshot.selection.targets.is_empty(), ..gap });
        }
        return assessment;
    };
    let mut assessment = analyzer.object(latest);
    for earlier in analyzer.snapshot.child_objects(config).filter(|build| build.is(Kind::BUILD) && *build != latest) {
        let mut earlier = analyzer.object(earlier);
        earlier.make_history();
        assessment.absorb(earlier);
    }
    assessment
}

pub fn latest_build<'a>(snapshot: &'a Snapshot, config: &'a Object) -> Option<&'a Object> {
    let builds = snapshot.child_objects(config).filter(|child| child.is(Kind::BUILD) || child.is(Kind::PIPELINE_RUN));
    builds.max_by_key(|build| order(build))
}

pub fn ask_for_later_builds(snapshot: &Snapshot, build: &Object) {
    if matches!(build.kind(), Kind::BUILD | Kind::PIPELINE_RUN) && workloads::phase(build) == Phase::Failed {
        ask_for_siblings(snapshot, build);
    }
}

/// A later Build makes history of a failed one, and a running one explains why a new one waits.
fn ask_for_siblings(snapshot: &Snapshot, run: &Object) {
    if let Some(builds) =
        siblings::query(&run.metadata).filter(|_| matches!(run.kind(), Kind::BUILD | Kind::PIPELINE_RUN))
    {
        snapshot.ask(builds, Need::new("whether the BuildConfig has a later build"));
    }
}

/// A rerun keeps its origin's number, so it stays behind a later Build.
pub fn order(build: &Object) -> impl Ord + use<> {
    let number = build.metadata.annotation("openshift.io/build.number").and_then(|number| number.parse::<u64>().ok());
    (number, build.metadata.creation_timestamp)
}

/// What the message or the log snippet says, which is more than the reason does.
fn explain_status(cx: &RuleContext, build: &Object, evidence: &Evidence) -> Option<Finding> {
    match (build.text("/status/phase"), build.text("/status/reason")) {
        ("Cancelled", _) => {
            let mut finding = build::cancelled(cx, evidence.clone());
            if notebook_job::is_operators(build) {
                build::advise_restart_for_operator(cx.snapshot, build, &mut finding);
            }
            Some(finding)
        }
        (_, "OutOfMemoryKilled") => Some(build::out_of_memory(cx, evidence.clone())),
        (_, "CannotCreateBuildPod") => explain_admission_error(cx, evidence),
        (_, "BuildPodEvicted")
            if says(
                &evidence.text,
                &["exceeded its local ephemeral storage", "exceeds the total limit", "exceeds the limit"],
            ) =>
        {
            explain_reason("BuildPodEvicted", evidence)
                .map(|finding| finding.retry(Retry::Futile("it would outgrow the same storage limit")))
        }
        _ if says(&evidence.text, &["these resources do not exist"]) => {
            let cause =
                if says(&evidence.text, &["configmap*"]) { config::MISSING_CONFIG_MAP } else { config::MISSING_SECRET };
            Some(
                Finding::new(cause, "the build mounts a Secret or ConfigMap that does not exist")
                    .quoting(evidence.clone())
                    .advise("create it"),
            )
        }
        _ => {
            let mut finding =
                causes::explain_log(cx, &snippet(build), 1).filter(|finding| finding.cause != build::FAILED)?;
            build::attribute_to_build(&mut finding);
            Some(finding.supported_by(evidence.clone()))
        }
    }
}

fn explain_reason(reason: &str, evidence: &Evidence) -> Option<Finding> {
    let &(_, cause, retry, summary, advice) = REASONS.iter().find(|(known, ..)| *known == reason)?;
    Some(
        Finding { reason: "BuildFailed".to_owned(), ..Finding::new(cause, summary) }
            .retry(retry)
            .quoting(evidence.clone())
            .advise(advice),
    )
}

fn explain_wait(cx: &RuleContext, build: &Object, evidence: &Evidence) -> Option<Finding> {
    let age = cx.snapshot.age(build.metadata.creation_timestamp).filter(|_| cx.snapshot.coverage.from_cluster);
    let is_queued = || {
        let siblings =
            cx.snapshot.owner(&build.metadata).into_iter().flat_map(|config| cx.snapshot.child_objects(config));
        siblings.into_iter().any(|sibling| matches!(sibling.text("/status/phase"), "Pending" | "Running"))
    };
    match (build.text("/status/phase"), build.text("/status/reason")) {
        (_, "CannotRetrieveServiceAccount" | "MissingPushSecret") if build_stream::is_new(cx.snapshot, build) => None,
        (_, reason @ ("InvalidOutputReference" | "InvalidImageReference")) => {
            Some(build_stream::judge(cx.snapshot, build, explain_reason(reason, evidence)?))
        }
        ("New" | "", "") if age > Some(NEGLECTED_AFTER) && !is_queued() => {
            Some(unknown(cx, "no controller has started the build").quoting(evidence.clone()))
        }
        // A description has no reason, and a message that nbv does not know gives none.
        ("New" | "Pending", "") if !build.text("/status/message").is_empty() => {
            Some(unknown(cx, "the build cannot start").quoting(evidence.clone()))
        }
        ("Running", _) | (_, "") => None,
        (_, reason) => explain_reason(reason, evidence)
            .or_else(|| Some(unknown(cx, format!("the build cannot start: {reason}")).quoting(evidence.clone()))),
    }
}

fn unexplained(cx: &RuleContext, build: &Object, evidence: Evidence) -> Finding {
    let (log, finding) = (snippet(build), Finding::new(build::FAILED, "the build failed").quoting(evidence));
    let finding = match log.final_error() {
        Some(line) => finding.quoting(log.evidence(line)),
        None => finding.likely().retry(IN_THE_LOG),
    };
    finding.suggest("see its full status and events:", cx.describe_command())
}

fn snippet(build: &Object) -> Log {
    Log::of_build("status.logSnippet", build.text("/status/logSnippet"))
}
