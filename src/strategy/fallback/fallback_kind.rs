//! What kind of change can cure a failure.

use super::FallbackContext;
use crate::rules::causes::{build, git, notebook, runtime, security, start};
use crate::strategy::{Strategy, Unsuitable, Workload, notebook_job};

pub enum FallbackKind {
    /// A built image, and failing that the pre-built one.
    Build,
    /// The first of these that can be taken.
    OneOf(&'static [Strategy]),
    /// One might expect a fallback here, so the reason against it is worth saying.
    Forbidden(Unsuitable),
    None,
}

impl FallbackContext<'_> {
    pub(super) fn fallback_kind(&self) -> FallbackKind {
        let cause = self.failed.cause;
        if [git::AUTH, git::REPO_NOT_FOUND, git::REF_NOT_FOUND].contains(&cause) && !self.is_fault_of_the_clone() {
            return forbidden("every strategy clones the same repository, ref and credentials");
        }
        match self.failed.build {
            Some(strategy) => self.of_build(strategy),
            None if self.is_in_clone() => self.of_clone(),
            None if self.failed.container == self.workload.main_container() => self.of_program(),
            None => FallbackKind::None,
        }
    }

    /// Whether git failed over the way that it was called, with a repository, ref and credentials that may be right.
    fn is_fault_of_the_clone(&self) -> bool {
        match (self.failed.build, self.workload) {
            (None, _) => self.is_in_clone() && git::takes_commit_for_branch(self.failed.message),
            (Some(_), Workload::NotebookJob(spec)) => {
                notebook_job::tekton_limit_behind(spec, self.failed.cause).is_some()
            }
            (Some(_), _) => false,
        }
    }

    fn of_build(&self, strategy: Strategy) -> FallbackKind {
        let cause = self.failed.cause;
        match self.workload {
            _ if cause == security::ADMISSION_DENIED => FallbackKind::Forbidden(
                Unsuitable::new("admission refused the build's pod, and nbv tries no stronger account")
                    .advise("let the build's service account run it, or name another with --build-service-account"),
            ),
            _ if cause == build::CANCELLED => forbidden("someone cancelled the build"),
            Workload::Build(_) if cause == build::S2I_INCOMPATIBLE => FallbackKind::OneOf(&[Strategy::Tekton]),
            // Nothing runs this image afterwards, so a pipeline that skips the failing part would pass unnoticed.
            Workload::Build(_) => FallbackKind::None,
            _ if strategy == Strategy::S2i => FallbackKind::OneOf(&[Strategy::Tekton, Strategy::Prebuilt]),
            _ if self.s2i_suits_any_image() => FallbackKind::OneOf(&[Strategy::S2i, Strategy::Prebuilt]),
            _ => FallbackKind::OneOf(&[Strategy::Prebuilt]),
        }
    }

    /// Admission names the containers that it objects to, but creates none that could fail.
    fn is_in_clone(&self) -> bool {
        let Some(clone) = self.workload.clone_container() else { return false };
        let names = |name: &str, field: &str| {
            self.failed.message.contains(&format!("\"{name}\"")) || self.failed.message.contains(field)
        };
        match self.failed.container {
            Some(container) => container == clone,
            None => {
                self.failed.cause == security::ADMISSION_DENIED
                    && names(clone, "initContainers[")
                    && !names(notebook_job::MAIN_CONTAINER, ".containers[")
            }
        }
    }

    fn of_clone(&self) -> FallbackKind {
        let cause = self.failed.cause;
        let only_clones = match self.workload {
            Workload::Pod(pod) => pod.removable_clone().is_some_and(|checkout| checkout.also_runs.is_empty()),
            _ => true,
        };
        match cause.family() {
            "security" | "git" | "image" if cause != security::FILESYSTEM_PERMISSION => FallbackKind::Build,
            // The failure may be that of a check in the same script, which a build would silently drop.
            "security" | "start" | "runtime" if only_clones => FallbackKind::Build,
            _ => FallbackKind::None,
        }
    }

    fn of_program(&self) -> FallbackKind {
        let cause = self.failed.cause;
        let is_missing =
            [runtime::MISSING_DEPENDENCY, start::COMMAND_NOT_FOUND, notebook::KERNEL_MISSING].contains(&cause);
        match cause.family() {
            "image" => FallbackKind::OneOf(&[Strategy::Prebuilt]),
            _ if is_missing && self.workload.has_sources(self.options) => FallbackKind::Build,
            _ if is_missing => FallbackKind::OneOf(&[Strategy::Prebuilt]),
            _ => FallbackKind::None,
        }
    }
}

fn forbidden(why: &str) -> FallbackKind {
    FallbackKind::Forbidden(Unsuitable::new(why))
}
