//! The fallback tree: after this failure, which other strategy has a chance?

mod cure;
#[cfg(test)]
mod tests;

use self::cure::Cure;
use super::choice::{Choice, Rule, installed, require_installed};
use super::{BuildOptions, Obstacle, Strategy, Workload, notebook_job};
use crate::diagnose::Cause;
use crate::diagnose::causes::{self, Retry, build, git, runtime, security};
use crate::snapshot::Builders;

/// The failure that an unchanged retry cannot cure, or has not cured.
#[derive(Clone, Copy)]
pub struct Setback<'a> {
    pub cause: Cause,
    pub container: Option<&'a str>,
    pub message: &'a str,
    /// The kind of build that failed, or `None` if the workload's own pod did.
    pub build: Option<Strategy>,
}

pub struct Crossroads<'a> {
    pub workload: &'a Workload,
    pub setback: Setback<'a>,
    /// Each earlier attempt, oldest first, with the failure that it answered.
    pub attempts: &'a [(Strategy, Cause)],
    /// Whether the workload was submitted on its pre-built image.
    pub began_prebuilt: bool,
    /// The strategies that have failed, the one that it was submitted with included.
    pub failed: &'a [Strategy],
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
        self.reasons.push(format!("not {}, because {}", strategy.title(), obstacle.why));
        self.advice.extend(obstacle.advice.filter(|advice| !self.advice.contains(advice)));
    }
}

impl Crossroads<'_> {
    /// The strategy that the user asked for. `prepare` turns a strategy into whatever carries it out.
    pub fn insist<T>(
        &self,
        strategy: Strategy,
        prepare: impl Fn(Strategy) -> Result<T, Obstacle>,
    ) -> Result<(Choice, T), Obstacle> {
        require_installed(strategy, self.builders).map_err(|obstacle| {
            let others: Vec<String> = installed(self.builders).map(|other| other.to_string()).collect();
            obstacle.advise(format!("choose a strategy that this cluster has: {}", others.join(", ")))
        })?;
        Ok((Choice::new(strategy, Rule::UserChoice, "you asked for it"), prepare(strategy)?))
    }

    /// The first strategy that may help, and that `prepare` can make ready.
    pub fn next<T>(&self, prepare: impl Fn(Strategy) -> Result<T, Obstacle>) -> Result<(Choice, T), DeadEnd> {
        let candidates = match self.cure() {
            Cure::Build => self.builds().chain([self.after_failure(Strategy::Prebuilt)]).collect(),
            Cure::Tekton => vec![self.after_failure(Strategy::Tekton)],
            Cure::TektonThenPrebuilt => {
                [Strategy::Tekton, Strategy::Prebuilt].map(|next| self.after_failure(next)).into()
            }
            Cure::Prebuilt => vec![self.after_failure(Strategy::Prebuilt)],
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
    fn builds(&self) -> impl Iterator<Item = Choice> {
        let image = self.workload.base_image(self.options);
        let first = Choice::preferred(
            self.workload,
            self.builders.zip(image).and_then(|(builders, image)| builders.base_image(&image)),
        );
        let other = if first.strategy == Strategy::S2i { Strategy::Tekton } else { Strategy::S2i };
        let second = match self.failed.contains(&first.strategy) {
            // S2I is no way out of Tekton for an image that gives no sign of supporting it.
            true => (other == Strategy::Tekton).then(|| self.after_failure(other)),
            false => Some(Choice::new(other, Rule::Availability, "it is the only build left")),
        };
        [first].into_iter().chain(second)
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

    /// The pre-built image is no change for a workload that never left it.
    fn is_new(&self, strategy: Strategy) -> bool {
        let has_left = self.failed.iter().any(|failed| failed.builds());
        !self.failed.contains(&strategy) && (strategy.builds() || has_left || self.has_other_prebuilt_image())
    }

    fn has_other_prebuilt_image(&self) -> bool {
        self.options.prebuilt_image.as_deref().is_some_and(|image| Some(image) != self.workload.prebuilt_image())
    }

    fn permit(&self, strategy: Strategy) -> Result<(), Obstacle> {
        if strategy == Strategy::Prebuilt {
            return self.permit_prebuilt();
        }
        require_installed(strategy, self.builders)?;
        if matches!(self.workload, Workload::NotebookJob(spec) if notebook_job::compares_with_golden(spec)) {
            return Err(Obstacle::new("the operator skips the golden comparison on a built image")
                .advise("to run without the comparison, pass --strategy s2i or --strategy tekton"));
        }
        Ok(())
    }

    fn permit_prebuilt(&self) -> Result<(), Obstacle> {
        let mut causes = self.attempts.iter().map(|&(_, cause)| cause).chain([self.setback.cause]);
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
        if self.began_prebuilt && is_sure_to_recur && (is_in_clone || !self.has_other_prebuilt_image()) {
            return Err(Obstacle::new(format!("it would fail with {first} again")));
        }
        Ok(())
    }
}
