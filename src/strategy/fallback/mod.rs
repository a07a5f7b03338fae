//! The fallback tree: after this failure, which other strategy has a chance?

mod cure;
#[cfg(test)]
mod tests;

use self::cure::Cure;
use super::choice::{Choice, Rule, require_installed};
use super::{BuildOptions, Obstacle, Strategy, Workload, notebook_job};
use crate::diagnose::causes::{self, Retry, build, git, runtime, security};
use crate::diagnose::{Cause, Finding};
use crate::snapshot::Builders;

/// The failure that an unchanged retry cannot cure, or has not cured.
#[derive(Clone, Copy)]
pub struct Setback<'a> {
    pub cause: Cause,
    pub container: Option<&'a str>,
    pub message: &'a str,
    /// The kind of build that failed, or `None` if the workload's own pod did.
    pub build: Option<Strategy>,
    /// Its log could not be read.
    pub lacks_log: bool,
}

/// What has been tried.
pub struct Past {
    /// How the workload got its image when it was submitted.
    pub began_on: Strategy,
    /// Each attempt under another strategy, oldest first, with the failure that it answered.
    pub changes: Vec<(Strategy, Cause)>,
    /// The last build of some strategy failed, and its log could not be read.
    pub has_unread_build: bool,
}

pub struct Crossroads<'a> {
    pub workload: &'a Workload,
    pub setback: Setback<'a>,
    pub past: Past,
    /// `None` if the evidence came from files.
    pub builders: Option<&'a Builders>,
    pub options: &'a BuildOptions,
}

/// No strategy is left. Without reasons, none had any bearing on the failure.
#[derive(Debug, Default)]
pub struct DeadEnd {
    pub reasons: Vec<String>,
    pub advice: Vec<String>,
}

impl DeadEnd {
    fn add(&mut self, strategy: Strategy, obstacle: Obstacle) {
        self.reasons.push(format!("{} is skipped, because {}", strategy.title(), obstacle.why));
        self.advice.extend(obstacle.advice.filter(|advice| !self.advice.contains(advice)));
    }
}

impl<'a> Setback<'a> {
    pub fn of(finding: &'a Finding, build: Option<Strategy>) -> Self {
        let message = finding.error_message.as_deref().unwrap_or_default();
        let container = finding.failed_container.as_deref();
        Self { cause: finding.cause, container, message, build, lacks_log: finding.lacks_log }
    }

    pub fn is_unread_build(&self) -> bool {
        self.build.is_some() && self.lacks_log
    }

    /// Whether a build failed because the registry that it pushes to does not exist.
    pub fn lacks_registry(&self) -> bool {
        self.cause == build::PUSH_FAILED && build::lacks_registry(self.message)
    }
}

impl Crossroads<'_> {
    pub fn first_choice(&self) -> Result<Choice, DeadEnd> {
        self.next(|_| Ok(())).map(|(choice, ())| choice)
    }

    /// The first strategy that may help, and that `prepare` can make ready.
    pub fn next<T>(&self, prepare: impl Fn(Strategy) -> Result<T, Obstacle>) -> Result<(Choice, T), DeadEnd> {
        let candidates = match self.cure() {
            Cure::Build => [self.builds(), vec![self.after_failure(Strategy::Prebuilt)]].concat(),
            Cure::OneOf(strategies) => strategies.iter().map(|&next| self.after_failure(next)).collect(),
            Cure::Barred(Obstacle { why, advice }) => {
                return Err(DeadEnd { reasons: vec![why], advice: advice.into_iter().collect() });
            }
            Cure::None => Vec::new(),
        };
        let mut dead_end = DeadEnd::default();
        for choice in candidates.into_iter().filter(|choice| self.is_new(choice.strategy)) {
            match self.permit(choice.strategy).and_then(|()| prepare(choice.strategy)) {
                Ok(prepared) => return Ok((Choice { skipped: dead_end.reasons, ..choice }, prepared)),
                Err(obstacle) => dead_end.add(choice.strategy, obstacle),
            }
        }
        Err(dead_end)
    }

    /// Both kinds of build, the preferred one first.
    fn builds(&self) -> Vec<Choice> {
        let image = self.workload.base_image(self.options);
        let base_image = self.builders.zip(image).and_then(|(builders, image)| builders.base_image(&image));
        let first = Choice::preferred(self.workload, base_image);
        let left = |strategy| Choice::new(strategy, Rule::Availability, "it is the only build left");
        match first.strategy {
            Strategy::S2i if self.has_tried(Strategy::S2i) => vec![self.after_failure(Strategy::Tekton)],
            Strategy::S2i => vec![first, left(Strategy::Tekton)],
            _ if self.has_tried(Strategy::Tekton) && self.s2i_suits_any_image() => {
                vec![self.after_failure(Strategy::S2i)]
            }
            // S2I is no way out of Tekton for an image that gives no sign of supporting it.
            _ if self.has_tried(Strategy::Tekton) => Vec::new(),
            _ if self.has_tried(Strategy::S2i) => vec![self.after_failure(Strategy::Tekton)],
            // Where there is no S2I, the labels were not read.
            _ if first.rule == Rule::S2iLabels && self.builders.is_some_and(|builders| !builders.s2i) => {
                vec![left(Strategy::S2i), left(Strategy::Tekton)]
            }
            _ => vec![first, left(Strategy::S2i)],
        }
    }

    fn s2i_suits_any_image(&self) -> bool {
        matches!(self.workload, Workload::NotebookJob(spec) if notebook_job::generates_dockerfile(spec))
    }

    fn after_failure(&self, strategy: Strategy) -> Choice {
        let cause = self.setback.cause;
        let why = match (self.setback.build, self.workload.strategy()) {
            (Some(build), _) => format!("the {} build failed with {cause}", build.title()),
            (None, Strategy::Prebuilt) => format!("its own image failed with {cause}"),
            (None, builder) => format!("the image that {} built failed with {cause}", builder.title()),
        };
        Choice::new(strategy, Rule::EarlierFailure, why)
    }

    fn has_tried(&self, strategy: Strategy) -> bool {
        self.past.changes.iter().any(|&(tried, _)| tried == strategy)
            || strategy.builds() && self.past.began_on == strategy
    }

    /// The pre-built image is no change for a workload that never left it.
    fn is_new(&self, strategy: Strategy) -> bool {
        let has_left = self.has_tried(Strategy::S2i) || self.has_tried(Strategy::Tekton);
        !self.has_tried(strategy) && (strategy.builds() || has_left || self.has_other_prebuilt_image())
    }

    fn has_other_prebuilt_image(&self) -> bool {
        self.options.prebuilt_image.as_deref().is_some_and(|image| Some(image) != self.workload.prebuilt_image())
    }

    fn permit(&self, strategy: Strategy) -> Result<(), Obstacle> {
        if strategy.builds() { self.permit_build(strategy) } else { self.permit_prebuilt() }?;
        let Workload::NotebookJob(spec) = self.workload else { return Ok(()) };
        notebook_job::limit(&notebook_job::edited_spec(spec, strategy, self.options)).map_or(Ok(()), Err)
    }

    fn permit_build(&self, strategy: Strategy) -> Result<(), Obstacle> {
        require_installed(strategy, Some(self.workload), self.builders)?;
        if self.setback.lacks_registry() && !self.has_other_registry() {
            return Err(Obstacle::new("it would push to the same registry, which does not exist"));
        }
        if matches!(self.workload, Workload::NotebookJob(spec) if notebook_job::compares_with_golden(spec)) {
            return Err(Obstacle::new("the operator skips the golden comparison on a built image")
                .advise("to run without the comparison, pass --strategy s2i or --strategy tekton"));
        }
        Ok(())
    }

    /// Whether `--output-image` names a registry that the failed push did not. An operator's build takes no such flag.
    fn has_other_registry(&self) -> bool {
        let output =
            self.options.output_image.as_deref().filter(|_| !matches!(self.workload, Workload::NotebookJob(_)));
        output.and_then(|image| image.split(['/', ':']).next()).is_some_and(|host| !self.setback.message.contains(host))
    }

    fn permit_prebuilt(&self) -> Result<(), Obstacle> {
        let mut causes = self.past.changes.iter().map(|&(_, cause)| cause).chain([self.setback.cause]);
        let first = causes.clone().next().unwrap_or(self.setback.cause);
        if causes.any(|cause| cause == build::DEPENDENCY_INSTALL) {
            return Err(Obstacle::new(
                "a pass there would hide that the repository's requirements cannot be installed",
            )
            .advise("correct the requirements, or pass --strategy prebuilt to run without them"));
        }
        let is_in_clone = first == security::RUN_AS_NON_ROOT || first.family() == git::AUTH.family();
        let is_sure_to_recur =
            matches!(first.retry, Retry::Futile(_)) && ![runtime::APP_ERROR, causes::UNKNOWN].contains(&first);
        if self.past.began_on == Strategy::Prebuilt
            && is_sure_to_recur
            && (is_in_clone || !self.has_other_prebuilt_image())
        {
            return Err(Obstacle::new(format!("it would fail with {first} again")));
        }
        if self.setback.is_unread_build() || self.past.has_unread_build {
            return Err(Obstacle::new(
                "a failed build's log could not be read, so a pass there could hide broken requirements",
            )
            .advise("find out why the build failed, or pass --strategy prebuilt to run without it"));
        }
        Ok(())
    }
}
