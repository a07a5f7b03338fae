//! Runs an OpenShift Build again, unless that would hang or put an older image over a newer one.

use serde_json::Value;

use super::{Action, DecisionInput, successor};
use crate::k8s::{Kind, Manifest, Meta, Object, set_at};
use crate::kubectl::Kubectl;
use crate::recovery::history::History;
use crate::rules::Suggestion;
use crate::snapshot::Snapshot;
use crate::strategy::siblings::{self, CONFIG, CONFIG_OF_ORIGIN, CONFIG_SHORT, NUMBER, RUN_POLICY};
use crate::strategy::{Refusal, Strategy, rerun};
use crate::workloads::{self, Phase};

/// Runs the Build, or the PipelineRun that redid it, with the same spec.
pub fn action(input: &DecisionInput) -> Result<Action, Refusal> {
    let current = &input.observation.current;
    rerun::require_repeatable(&current.json["spec"])?;
    with_spec(input, current.kind, successor::unchanged_spec(current))
}

/// Runs a Build or a PipelineRun in the failed Build's place.
pub fn with_spec(input: &DecisionInput, kind: Kind, spec: Value) -> Result<Action, Refusal> {
    let observation = input.observation;
    let (snapshot, origin) = (&observation.snapshot, &observation.anchor.meta);
    let mut manifest = successor::manifest(&observation.current, kind, spec);
    if let Some(config) = siblings::config_name(origin) {
        refuse_if_outdated(snapshot, origin, input.target.origin_uid(), config)?;
        manifest = in_config(manifest, origin, config, snapshot.owner(origin));
    }
    Ok(Action::Rerun { manifest })
}

fn refuse_if_outdated(snapshot: &Snapshot, build: &Meta, origin_uid: &str, config: &str) -> Result<(), Refusal> {
    if !siblings::query(build).is_some_and(|siblings| snapshot.ask(siblings, None).is_known()) {
        return Err(Refusal::new(format!(
            "nbv could not read the other builds of buildconfig {config}, and a later one may have pushed its image"
        ))
        .suggest(format!("check that you may list {} in this namespace", Kind::BUILD.resource())));
    }
    let is_later = |other: &&Object| {
        siblings::are_siblings(build, &other.metadata)
            && successor::origin(other.subject(), &other.metadata).1 != origin_uid
            && siblings::may_be_later(&other.metadata, build)
    };
    let later: Vec<&Object> = snapshot.objects_of(Kind::BUILD).filter(is_later).collect();
    let present =
        later.iter().find_map(|other| Some(format!("the later {} {}", other.subject().local(), push(other)?)));
    let gone = || {
        let number = missing_number(build, snapshot.owner(build)?, &later)?;
        Some(format!("the later build number {number} is gone, and may have completed"))
    };
    let start = Kubectl::new(snapshot, &build.namespace).oc("start-build", &[config]);
    match present.or_else(gone) {
        Some(why) => Err(Refusal::new(format!("{why}, so this one could push an older commit over its image"))
            .suggest(Suggestion::new(format!("to build what buildconfig {config} names now")).with_command(start))),
        None => Ok(()),
    }
}

/// How a Build has pushed its image or still may, if at all.
fn push(build: &Object) -> Option<&'static str> {
    let is_redone = || History::of(&build.metadata).is_ok_and(|history| history.used(Strategy::Tekton) > 0);
    match workloads::phase(build) {
        Phase::Succeeded => Some("has completed"),
        Phase::Failed if successor::superseded_by(&build.metadata).is_some() || is_redone() => Some("has been rerun"),
        Phase::Failed => None,
        _ => Some("has not ended"),
    }
}

/// The history limits delete completed Builds apart from failed ones, so a later success may leave only its number.
fn missing_number(build: &Meta, config: &Object, later: &[&Object]) -> Option<i64> {
    let mut numbers = siblings::number(build)?.checked_add(1)?..=config.number("/status/lastVersion")?;
    numbers.find(|&number| later.iter().all(|other| siblings::number(&other.metadata) != Some(number)))
}

/// The successor keeps its origin's number, so that the run policy starts it before any later Build.
fn in_config(successor: Manifest, origin: &Meta, name: &str, config: Option<&Object>) -> Manifest {
    let number = siblings::number(origin);
    // A queued Build without a number stops the whole queue, and one without that label never starts. A limit of 0
    // would delete the successor before nbv has seen it complete.
    let may_queue = successor.kind == Kind::BUILD
        && number.is_some()
        && origin.label(CONFIG).is_some()
        && config.and_then(|config| config.number("/spec/successfulBuildsHistoryLimit")) != Some(0);
    let mut metadata = successor.json["metadata"].clone();
    set_at(&mut metadata, &["annotations", if may_queue { CONFIG } else { CONFIG_OF_ORIGIN }], name.into());
    if let Some(number) = number {
        set_at(&mut metadata, &["annotations", NUMBER], number.to_string().into());
    }
    for key in [CONFIG, CONFIG_SHORT, RUN_POLICY] {
        if let Some(value) = origin.label(key).filter(|_| may_queue) {
            set_at(&mut metadata, &["labels", key], value.into());
        }
    }
    Manifest::new(successor.kind, metadata, successor.json["spec"].clone())
}
