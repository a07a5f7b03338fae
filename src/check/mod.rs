//! Says what would fail if manifests were submitted, without a client or a clock.
//!
//! Each step asks `Facts` for what it needs. Whoever calls `run` gets the answers, and calls it again.

mod admission;
mod document;
mod facts;
mod field;
mod images;
mod limit_ranges;
mod plan;
mod pod_security;
mod pods;
mod probes;
mod quota;
mod references;
mod results;
mod room;
mod schedule;
mod services;
#[cfg(any(test, fuzzing))]
pub mod stand_in;
#[cfg(test)]
mod tests;

pub use document::{Document, Lines};
pub use facts::{DryRun, Facts, Question, Reply, Verb};
pub use plan::{Input, Plan};
pub use results::Results;
pub use room::Room;

/// `None` until `facts` has every answer.
pub fn run<'a>(input: &'a Input, facts: &'a Facts) -> Option<(Plan<'a>, Results)> {
    let mut results = Results::default();
    // A later step would ask the wrong questions while an earlier one lacks answers.
    let is_answered = || facts.lacks_nothing().then_some(());
    let mut plan = Plan::new(input, facts, &mut results);
    is_answered()?;
    admission::try_objects(&mut plan, &mut results);
    is_answered()?;
    plan.pods = pods::of(&plan, &mut results);
    is_answered()?;
    admission::try_pods(&mut plan, &mut results);
    is_answered()?;
    limit_ranges::add_defaults(&mut plan);
    for check in [
        references::check,
        limit_ranges::check,
        quota::check,
        // After those three, which say more exactly what admission refuses for the same reason.
        admission::report,
        pod_security::check,
        images::check,
        services::check,
        probes::check,
        schedule::check,
    ] {
        check(&plan, &mut results);
    }
    is_answered()?;
    Some((plan, results))
}
