//! Image builds that fail.

use super::{image, runtime};
use crate::k8s::Object;
use crate::kubectl::Kubectl;
use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::{CERTIFICATE_FAULT, NETWORK_FAULT, is_outage};
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    Suggestion, WaitPolicy,
};
use crate::snapshot::Snapshot;
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[S2I_INCOMPATIBLE, DEPENDENCY_INSTALL, PUSH_FAILED, CONFINED, CANCELLED, FAILED];

pub const S2I_INCOMPATIBLE: Cause = Cause {
    id: "build.s2i-incompatible",
    reason: "BuildFailed",
    meaning: "The base image is no Source-to-Image builder.",
    retry: Retry::Futile("the base image still cannot assemble sources"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherBuilder,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Build with Tekton, or use a builder image.",
};

pub const DEPENDENCY_INSTALL: Cause = Cause {
    id: "build.dependency-install",
    reason: "BuildFailed",
    meaning: "A package manager could not install the dependencies.",
    retry: Retry::Futile("the same requirements fail the same way"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Correct the requirement, or use a base image that can satisfy it.",
};

pub const PUSH_FAILED: Cause = Cause {
    id: "build.push-failed",
    reason: "BuildFailed",
    meaning: "The built image could not be pushed.",
    retry: Retry::Futile("the registry refuses the same push again"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Check the output image and the push credentials.",
};

pub const CONFINED: Cause = Cause {
    id: "build.confined",
    reason: "BuildFailed",
    meaning: "The container's AppArmor or seccomp profile denies the mounts or namespaces that buildah needs.",
    retry: Retry::Futile("the same profile denies the same system call"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Run the build step with `Unconfined` profiles; for nbv's own builds, pass `--unconfined-build`.",
};

pub const CANCELLED: Cause = Cause {
    id: "build.cancelled",
    reason: "BuildFailed",
    meaning: "Someone cancelled the build.",
    retry: Retry::Futile("someone chose to stop it"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::Cancelled,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Start it again if it is still wanted.",
};

pub const FAILED: Cause = Cause {
    id: "build.failed",
    reason: "BuildFailed",
    meaning: "The build failed for another reason.",
    retry: Retry::Futile("the same sources build the same way"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Read the failed step's log.",
};

pub const RULES: &[Rule] = &[
    // AppArmor denies with EACCES, and seccomp with EPERM.
    Rule {
        cause: CONFINED,
        inputs: &[Input::Log(Window::FinalError)],
        scope: RuleScope::Build,
        matcher: Matcher::Phrases(&[
            "*mount *, flags: 0x*: permission denied",
            "remounting * in mount namespace*: permission denied",
            "applylayer*stderr: permission denied",
            "unshare(clone_new*): permission denied",
            "cannot clone: permission denied",
        ]),
        advice: Advice::FromText(|_, _| Some(confined("AppArmor", "appArmorProfile"))),
        example: "Error: mount /var/lib/containers:/var/lib/containers, flags: 0x1000: permission denied",
    },
    Rule {
        cause: CONFINED,
        inputs: &[Input::Log(Window::FinalError)],
        scope: RuleScope::Build,
        matcher: Matcher::Phrases(&[
            "unshare(clone_new*): operation not permitted",
            "error during unshare(*): operation not permitted",
            "creating mount namespace*: operation not permitted",
            "creating new mount namespace*: operation not permitted",
            "cannot clone: operation not permitted",
        ]),
        advice: Advice::FromText(|_, _| Some(confined("seccomp", "seccompProfile"))),
        example: "Error during unshare(CLONE_NEWUSER): Operation not permitted",
    },
    Rule {
        cause: S2I_INCOMPATIBLE,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Build,
        matcher: Matcher::Phrases(S2I_PHRASES),
        advice: Advice::Fixed {
            summary: "the base image is no S2I builder: it cannot run an assemble script",
            next: "build with Tekton instead, or use an S2I builder image",
        },
        example: "/bin/sh: /usr/libexec/s2i/assemble: No such file or directory",
    },
    Rule {
        cause: PUSH_FAILED,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Build,
        matcher: Matcher::Line(|log, window| {
            log.find(window, PUSH_PHRASES).filter(|line| !line.says(&["push some refs"]))
        }),
        advice: Advice::FromLog(push_failed),
        example: "ERROR: failed to push reg.example/app:1: 401 Unauthorized",
    },
    // Containers also install packages as they start.
    Rule {
        cause: DEPENDENCY_INSTALL,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Groups(INSTALL_PHRASES),
        advice: Advice::FromLog(dependency_install),
        example: "ERROR: No matching distribution found for torch==0.0",
    },
    // `cause` is a placeholder: `base_image_pull` asks `image::PULL_RULES` for the real one.
    Rule {
        cause: image::NOT_FOUND,
        inputs: &[Input::Log(Window::FinalError)],
        scope: RuleScope::Build,
        matcher: Matcher::Phrases(&[
            "creating build container",
            "error building image: *retrieving image",
            "failed to pull image",
        ]),
        advice: Advice::FromLog(base_image_pull),
        example: "Error: creating build container: initializing source docker://reg.example/base:9: manifest unknown",
    },
];

/// A build tool gave up, and nothing more specific was recognised.
pub const LAST_RULES: &[Rule] = &[Rule {
    cause: FAILED,
    inputs: &[Input::Log(Window::FinalError)],
    scope: RuleScope::Build,
    matcher: Matcher::Phrases(&["error: build error", "error building image", "building at step", "failed to solve"]),
    advice: Advice::FromLog(other_failure),
    example: r#"Error: building at STEP "RUN make": exit status 2"#,
}];

const S2I_PHRASES: Phrases = &[
    "/assemble: not found",
    "/assemble: no such file",
    "/assemble: permission denied",
    "failed to install [assemble",
    "must specify a user that is numeric",
    "no scripts*assemble",
];
/// What only package managers print. The first group that matches is quoted, so those that name the package come first.
const INSTALL_PHRASES: &[Phrases] = &[
    &[
        "no matching distribution found for",
        "failed building wheel for",
        "unable to locate package",
        "error: unable to find a match:",
        "nothing provides * needed by",
        "nothing provides requested",
    ],
    &[
        "could not find a version that satisfies",
        "resolutionimpossible",
        "versions have conflicting dependencies",
        "metadata-generation-failed",
        "requires a different python",
        "do not match the hashes",
        "externally-managed-environment",
        "could not open requirements file",
        "error: invalid requirement",
        "could not install packages due to",
        "could not build wheels",
        "subprocess-exited-with-error",
        "no solution found when resolving",
        "version solving failed",
        "packagesnotfounderror",
        "resolvepackagenotfound",
        "unsatisfiableerror",
        "condahttperror",
        "npm err! code e4*",
        "npm err! code eresolve",
        "npm error code e4*",
        "npm error code eresolve",
        "e: failed to fetch",
        "could not resolve dependencies for project",
    ],
];
const PUSH_PHRASES: Phrases = &[
    "failed to push",
    "error checking push permissions",
    "error pushing image",
    "error: pushing image",
    "initiating layer upload",
    "trying to reuse blob * at destination",
    "writing manifest: uploading",
    "writing blob: *upload*",
];

/// Only likely, because SELinux and a node's own limits on user namespaces refuse in the same words.
fn confined(profile: &str, field: &str) -> Finding {
    Finding::new(
        CONFINED,
        format!("the container's {profile} profile denies a system call that building an image needs"),
    )
    .likely()
    .advise("for a build that nbv runs, pass --unconfined-build")
    .or_advise(format!("set securityContext.{field}.type to Unconfined in your own build step"))
}

fn push_failed(_: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    if lacks_registry(&line.text) {
        // A broken cluster DNS gives the same answer.
        return Some(missing_registry(log.evidence(line)).likely());
    }
    let finding = Finding::new(PUSH_FAILED, "the image could not be pushed").quoting(log.evidence(line));
    Some(match is_outage(&line.text) || line.says(&["unexpected eof"]) {
        true => finding
            .retry(Retry::Helps("the registry may come back"))
            .advise("check that the registry is up and reachable from pods"),
        false if line.says(CERTIFICATE_FAULT) => {
            finding.advise("trust the registry's CA in the build, or mark the registry as insecure")
        }
        false => finding.advise("check the output image's name, and that the build's service account may push to it"),
    })
}

/// Whether a push failed because its registry is a Service that does not exist. One that is only down keeps its name.
pub fn lacks_registry(message: &str) -> bool {
    pattern!(r"\.svc(\.cluster\.local)?\.?( on [^ ]+)?: no such host").is_match(message)
}

fn missing_registry(evidence: Evidence) -> Finding {
    if says(&evidence.text, &["image-registry.svc"]) {
        return without_internal_registry(evidence);
    }
    Finding::new(PUSH_FAILED, "the image could not be pushed: the cluster has no Service with the registry's name")
        .retry(Retry::Futile("there is still no registry to push to"))
        .quoting(evidence)
        .advise("correct the output image's name, or create that registry's Service")
}

pub fn without_internal_registry(evidence: Evidence) -> Finding {
    Finding::new(PUSH_FAILED, "the cluster has no internal registry to push the image to")
        .retry(Retry::Futile("there is still no registry to push to"))
        .quoting(evidence)
        .advise("push to another registry (with --output-image, for a build that nbv runs)")
        .or_advise("have an administrator give the internal registry storage, and set its managementState to Managed")
}

fn dependency_install(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let package = capture(
        pattern!(
            r"(?:found for|wheel for|locate package|find a match:|nothing provides(?: requested)?|the requirement) ([^ ]+)"
        ),
        &line.text,
    );
    let package = package.unwrap_or("the dependencies");
    // pip reports an index that it cannot reach as a package with no versions.
    let no_versions = log
        .in_ending(&["(from versions: none)", "could not install packages", "condahttperror", "failed to fetch"])
        .is_some();
    let outage = log
        .lines()
        .iter()
        .rev()
        .find(|line| line.says(NETWORK_FAULT) || line.says(&["condahttperror"]))
        .filter(|_| no_versions);
    let finding = match outage {
        Some(outage) => {
            Finding::new(DEPENDENCY_INSTALL, format!("the package index could not be reached to install {package}"))
                .retry(Retry::Helps("the index may come back"))
                .supported_by(log.evidence(outage))
                .advise("check the index's URL, and the pod's DNS, proxy and network policies")
        }
        None => Finding::new(DEPENDENCY_INSTALL, format!("{package} could not be installed")).suggest(
            "correct the requirement, or use a base image that can satisfy it; for the details:",
            cx.logs_command(),
        ),
    };
    Some(finding.quoting(log.evidence(line)))
}

fn base_image_pull(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let base = capture(pattern!(r"docker://([^ ]+?):? "), &line.text);
    let finding = image::explain_pull(&RuleContext { pod: None, ..*cx }, base, &log.evidence(line))?;
    // The builder pulls this image, so neither the kubelet's retries nor the pod's imagePullSecrets apply.
    let advice = match finding.cause {
        cause if cause == image::AUTH => "check the base image's name, and give the build credentials for its registry",
        cause if cause == image::RATE_LIMITED => {
            "run the build again later, or pull the base image with an account or from a mirror"
        }
        _ => return Some(finding),
    };
    Some(Finding { actions: Vec::new(), ..finding }.advise(advice))
}

fn other_failure(cx: &RuleContext, log: &Log, verdict: &Line) -> Option<Finding> {
    let finding =
        Finding::new(FAILED, "the image build failed").quoting(log.evidence(log.final_error().unwrap_or(verdict)));
    Some(finding.supported_by(log.evidence(verdict)).suggest("read the build's log:", cx.logs_command()))
}

/// Restates a finding about a container that ran in a build's pod as one about the build.
pub fn attribute_to_build(finding: &mut Finding) {
    if finding.cause == runtime::APP_ERROR {
        finding.cause = FAILED;
    }
    // A pod that was evicted, or lost with its node, takes its log along.
    finding.lacks_log |= finding.cause.stage == Stage::Node;
    if finding.exit.is_some() && finding.cause != runtime::OOM_KILLED {
        FAILED.reason.clone_into(&mut finding.reason);
    }
}

/// Steps that are stopped exit with an error, and tasks that are stopped count as cancelled.
pub fn is_consequence_of_stop(finding: &Finding) -> bool {
    [FAILED, CANCELLED, runtime::DEADLINE_EXCEEDED].contains(&finding.cause)
}

pub fn cancelled(cx: &RuleContext, evidence: Evidence) -> Finding {
    let target = cx.subject.kubectl_name();
    Finding::new(CANCELLED, format!("the {} was cancelled", cx.subject.noun()))
        .quoting(evidence)
        .suggest("if it is still wanted, run it again:", cx.kubectl().nbv("retry", &[&target, "--strategy", "same"]))
}

/// The notebook operator goes on waiting after a cancellation, and sees only Builds of the job's BuildConfig.
pub fn advise_restart_for_operator(snapshot: &Snapshot, build: &Object, finding: &mut Finding) {
    let Some(config) = build.metadata.label("buildconfig") else { return };
    let command = Kubectl::new(snapshot, &build.metadata.namespace).oc("start-build", &[config]);
    let summary = "the notebook operator waits for another build of its BuildConfig; to start one:".to_owned();
    finding.actions = vec![Suggestion::new(summary).with_command(command)];
}

/// For a build whose pod is gone, and with it the limit.
pub fn out_of_memory(cx: &RuleContext, evidence: Evidence) -> Finding {
    Finding::new(runtime::OOM_KILLED, format!("{} was killed for lack of memory", cx.who()))
        .quoting(evidence)
        .advise("raise the build's memory limit")
}
