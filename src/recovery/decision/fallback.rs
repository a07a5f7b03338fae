//! Puts a recovery's input to the fallback tree, and turns its answer into a step.

use super::switching::{self, Draft};
use super::{Class, DecisionInput, Step, as_submitted};
use crate::k8s::{Kind, Object};
use crate::recovery::PlanLine;
use crate::recovery::history::History;
use crate::rules::causes::build;
use crate::rules::{Cause, Finding, Suggestion};
use crate::snapshot::Builders;
use crate::strategy::choice::require_asked;
use crate::strategy::fallback::{EarlierAttempts, FailedAttempt, FallbackContext};
use crate::strategy::{Refusal, Strategy, Workload, notebook_job};

/// What the cluster has for building this workload.
pub struct BuildCapabilities {
    pub builders: Builders,
    /// Those of OpenShift's accounts for builds that the namespace has.
    pub accounts: Vec<&'static str>,
}

/// The strategy that the user asked for, if it is to be taken now.
pub fn asked_for(input: &DecisionInput, finding: &Finding) -> Option<Strategy> {
    let DecisionInput { history, options, policy, .. } = *input;
    let wanted = options.strategy.filter(|&wanted| wanted != Strategy::Same && history.has_room(wanted, policy))?;
    // Asking again, in a new run, says that something has been put right since.
    let is_asked_again = !input.has_acted && (wanted != history.strategy() || !finding.is_transient());
    (history.used(wanted) == 0 || is_asked_again).then_some(wanted)
}

/// Takes `strategy` without asking the tree: the user chose it, or its build is worth repeating.
pub fn take(input: &DecisionInput, finding: &Finding, strategy: Strategy, why: &str) -> Step {
    let workload = workload(input);
    if input.capabilities.is_none() && strategy.builds() {
        return discover_builders(input, workload.as_ref());
    }
    let builders = input.capabilities.map(|capabilities| &capabilities.builders);
    let draft = require_asked(strategy, workload.as_ref(), builders)
        .and_then(|()| switching::draft(input, workload.as_ref(), strategy));
    match draft {
        Ok(draft) => {
            let warning = operators_limitation(input, workload.as_ref(), strategy);
            act(input, finding, draft, format!("{}, because {why}", strategy.title()), warning)
        }
        Err(refusal) => Step::Refuse(refusal.prefixed(&format!("cannot use {}:", strategy.title()))),
    }
}

/// `as_is` says why the workload cannot go on as it is. If no strategy can take over, it comes back with their reasons.
pub fn change_strategy(input: &DecisionInput, finding: &Finding, as_is: Refusal) -> Result<Step, Refusal> {
    let Some(workload) = workload(input) else { return Err(as_is) };
    let context = fallback_context(input, &workload, finding);
    if input.capabilities.is_none() && matches!(context.first_choice(), Ok(Some(choice)) if choice.strategy.builds()) {
        return Ok(discover_builders(input, Some(&workload)));
    }
    let draft = |strategy| match input.history.has_room(strategy, input.policy) {
        true => switching::draft(input, Some(&workload), strategy),
        false => Err(Refusal::new("its budget is spent")),
    };
    match context.next(draft) {
        Ok(Some((choice, draft))) => Ok(act(input, finding, draft, choice.to_string(), None)),
        Ok(None) => Err(as_is),
        // What would let another strategy take over is suggested first.
        Err(others) => Err(Refusal {
            why: format!("{}; {}", as_is.why, others.why),
            suggestions: [others.suggestions, as_is.suggestions].concat(),
        }),
    }
}

/// Refuses to repeat a build that nbv ran, and that would fail again.
pub fn futile_build(input: &DecisionInput, finding: &Finding) -> Refusal {
    let strategy = input.history.strategy();
    let remedy: &[&str] = match finding.cause {
        cause if cause == build::CONFINED => &["--unconfined-build"],
        _ if FailedAttempt::of(finding, Some(strategy)).lacks_registry() => &["--output-image", "REGISTRY/REPOSITORY"],
        _ => &[],
    };
    let advice = if remedy.is_empty() {
        "once that is put right, build again"
    } else {
        "to build again in a way that avoids it"
    };
    Refusal::new(format!("the {} build failed with {}: {}", strategy.title(), finding.cause, finding.summary)).suggest(
        Suggestion::new(advice)
            .with_command(input.retry_command(&[&["--strategy", &strategy.to_string()], remedy].concat())),
    )
}

fn act(input: &DecisionInput, finding: &Finding, draft: Draft, why: String, warning: Option<PlanLine>) -> Step {
    let mut plan = match draft.into_plan(input, finding.cause, why) {
        Ok(plan) => plan,
        Err(refusal) => return Step::Refuse(refusal),
    };
    plan.lines.extend(warning);
    // Only the newest of an operator's jobs is looked at, so the history has to remember that this one's log was
    // unread.
    if let Some(switch) = &mut plan.switch {
        switch.was.lacks_build_log = FailedAttempt::of(finding, operators_build(input)).is_unread_build();
    }
    Step::Act(plan.into())
}

/// What would have kept the tree from a strategy that the user named.
fn operators_limitation(input: &DecisionInput, workload: Option<&Workload>, strategy: Strategy) -> Option<PlanLine> {
    let Workload::NotebookJob(spec) = workload? else { return None };
    let successor = notebook_job::edited_spec(spec, strategy, &input.options.build);
    Some(PlanLine::new("warning", notebook_job::limitation(&successor)?.why))
}

/// The kind of build that failed the current run, if nbv did not run it.
fn operators_build(input: &DecisionInput) -> Option<Strategy> {
    Workload::failed_build_strategy(&input.observation.current.view::<Object>())
}

fn discover_builders(input: &DecisionInput, workload: Option<&Workload>) -> Step {
    Step::DiscoverBuilders { base_image: workload.and_then(|workload| workload.base_image(&input.options.build)) }
}

fn workload(input: &DecisionInput) -> Option<Workload> {
    let observation = input.observation;
    match input.target.class {
        Class::BarePod => {
            let failed = observation.findings.iter().find_map(|finding| finding.failed_container.as_deref());
            Some(Workload::of_pod(&as_submitted::pod(&observation.current).json, failed))
        }
        _ => Workload::of_object(&observation.current.view()),
    }
}

fn fallback_context<'a>(input: &'a DecisionInput, workload: &'a Workload, finding: &'a Finding) -> FallbackContext<'a> {
    let (observation, history) = (input.observation, input.history);
    let submitted = Some(&observation.anchor)
        .filter(|anchor| anchor.kind != Kind::POD)
        .and_then(|anchor| Workload::of_object(&anchor.view()));
    let failed_build = input.failed_build.as_ref().map(|_| history.strategy());
    FallbackContext {
        workload,
        failed: FailedAttempt::of(finding, failed_build.or_else(|| operators_build(input))),
        past: past(history, workload, submitted.as_ref()),
        builders: input.capabilities.map(|capabilities| &capabilities.builders),
        options: &input.options.build,
    }
}

/// `submitted` is the first run of the workload's line, where that still exists.
pub fn past(history: &History, workload: &Workload, submitted: Option<&Workload>) -> EarlierAttempts {
    let changes: Vec<(Strategy, Cause)> = history
        .attempts
        .iter()
        .filter(|attempt| attempt.strategy != Strategy::Same)
        .map(|attempt| (attempt.strategy, attempt.cause))
        .collect();
    let began_on = match submitted {
        Some(submitted) => submitted.strategy(),
        None if changes.is_empty() => workload.strategy(),
        None => Strategy::Prebuilt,
    };
    EarlierAttempts { began_on, changes, has_unread_build: history.has_unread_build() }
}
