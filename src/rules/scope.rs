//! Where a rule applies. Any program can print "failed to push"; only from a builder is that a failed build.

use super::log::Window;
use super::{RuleContext, RuleText};
use crate::k8s::ImageName;
use crate::k8s::{Container, Kind};
use crate::text::{Phrases, says};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleScope {
    /// The rule's wording means the same whatever prints it, or only one program prints it.
    Any,
    /// Where an image is built.
    Build,
    /// Where git runs.
    Git,
    /// Where a notebook is run.
    Notebook,
    /// In the log of a container that exited with this code.
    ExitedWith(i64),
}

const BUILDER_IMAGES: Phrases = &["buildah", "kaniko", "buildkit", "podman", "docker-builder", "source-to-image"];
const BUILDER_COMMANDS: Phrases = &[
    "buildah",
    "buildctl",
    "docker build",
    "docker buildx",
    "docker push",
    "podman build",
    "podman push",
    "s2i build",
];
const GIT_COMMANDS: Phrases = &["git clone", "git fetch", "git pull", "git checkout", "git submodule", "git ls-remote"];
const NOTEBOOK_COMMANDS: Phrases = &["papermill", ".ipynb"];

/// What only buildah, kaniko, BuildKit, S2I and OpenShift's builder print. A pasted log has nothing else to go by.
const BUILDER_WORDING: Phrases = &[
    "error: build error",
    "error building image",
    "building at step",
    "creating build container",
    "step */*: from",
    "[internal] load",
    "failed to solve: process",
    "failed to solve: rpc error",
    "failed to solve: failed to",
    "failed to solve: *resolve source metadata",
    "failed to solve with frontend",
    "failed to push image",
    "failed to push to destination",
    "error pushing image",
    "error: pushing image",
    "error checking push permissions",
    "initiating layer upload",
    "trying to reuse blob",
    "writing manifest: uploading",
    "writing blob: *upload*",
    "s2i*/assemble",
    "scripts/assemble",
    "failed to install [assemble",
    "must specify a user that is numeric",
    "error during unshare(",
    "applylayer",
    "mount *overlay*, flags: 0x*",
];

/// How only git, and the programs that wrap it or go-git, say that a transfer failed.
pub(super) const GIT_ERRORS: Phrases = &[
    "fatal: unable to access '",
    "fatal: unable to look up * (port",
    "[0: *]: errno=",
    "could not read from remote repository",
    "git-upload-pack",
    "failed to clone*repo*",
    "failed to clone*://",
    "unable to clone*://",
    "error cloning*repo*",
    "error fetching git",
    "error syncing repo",
    "failed to list refs",
    "unable to list remote",
    "git clone*exit status",
    "git fetch*exit status",
    "git ls-remote*exit status",
    "run(git *deadline exceeded",
    "gitcommanderror",
];

impl RuleScope {
    pub fn holds(self, cx: &RuleContext, reading: RuleText) -> bool {
        let (log, exit_code) = match reading {
            RuleText::Log { log, exit_code } => (Some(log), Some(exit_code)),
            RuleText::Pull(_) | RuleText::Message(..) => (None, None),
        };
        let is_of_build = || log.is_some_and(|log| log.is_of_build) || is_build_pod(cx);
        let runs = |commands| cx.spec().is_some_and(|spec| says(&spec.command_line(), commands));
        let has_image = |names| cx.image().is_some_and(|image| says(repository(image), names));
        match self {
            Self::Any => true,
            Self::ExitedWith(code) => exit_code == Some(code),
            Self::Notebook => is_owned_by(cx, Kind::NOTEBOOK_JOB) || runs(NOTEBOOK_COMMANDS),
            Self::Build => {
                is_of_build()
                    || is_build_step(cx)
                    || has_image(BUILDER_IMAGES)
                    || runs(BUILDER_COMMANDS)
                    || log.is_some_and(|log| log.find(Window::Anywhere, BUILDER_WORDING).is_some())
            }
            Self::Git => {
                let mut wordings = [GIT_ERRORS, &["cloning into '"]].into_iter();
                is_of_build()
                    || has_image(&["git"])
                    || runs(GIT_COMMANDS)
                    || log.is_some_and(|log| wordings.any(|wording| log.in_ending(wording).is_some()))
            }
        }
    }
}

/// The words of a container's command that put it in a scope. A snapshot keeps them, so that its replay agrees.
pub fn scoping_words(container: &Container) -> Vec<&'static str> {
    let line = container.command_line();
    let all = [BUILDER_COMMANDS, GIT_COMMANDS, NOTEBOOK_COMMANDS].into_iter().flatten();
    all.filter(|words| says(&line, std::slice::from_ref(*words))).copied().collect()
}

/// Without the registry and the tag, which say nothing of what the image runs.
fn repository(image: &str) -> &str {
    ImageName::of(image).repository
}

fn is_build_pod(cx: &RuleContext) -> bool {
    is_owned_by(cx, Kind::BUILD) || cx.pod.is_some_and(|pod| pod.metadata.label("openshift.io/build.name").is_some())
}

/// A Tekton task can run anything, and the pod does not show a step's script, so the step's name has to say.
fn is_build_step(cx: &RuleContext) -> bool {
    cx.pod.is_some_and(|pod| pod.metadata.label("tekton.dev/taskRun").is_some())
        && cx.container.is_some_and(|step| says(step, &["build", "push"]))
}

fn is_owned_by(cx: &RuleContext, kind: Kind) -> bool {
    cx.pod.and_then(|pod| pod.metadata.owner()).is_some_and(|owner| owner.kind() == kind)
}
