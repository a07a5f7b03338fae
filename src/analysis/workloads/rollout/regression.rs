//! A current revision that fails where an older one worked.

use jiff::SignedDuration;

use super::bearing::bears_on;
use super::history::{History, Revision, record_kind};
use super::paused::is_paused;
use crate::k8s::Kind;
use crate::rules::{Change, ChangedField, Finding, Stage, Suggestion};
use crate::text::some_of;

/// A change is worth a mention for this long, even if nothing shows that things were better before it.
const RECENT: SignedDuration = SignedDuration::from_hours(1);
const FIELDS_IN_NOTE: usize = 3;

pub fn explain(history: &History, finding: &mut Finding) {
    let current = history.current();
    // Room can run out part of the way through a rollout. Otherwise one sound pod clears its template.
    if !current.sound.is_empty() && !matches!(finding.cause.stage, Stage::Quota | Stage::Schedule) {
        return;
    }
    let note = match history.working() {
        Some((working, proof)) => since_working(history, working, proof, finding),
        None => since_previous(history, finding),
    };
    let note = note.filter(|note| !finding.notes.contains(note));
    finding.notes.extend(note);
}

fn since_working(history: &History, working: &Revision, proof: &str, finding: &mut Finding) -> Option<String> {
    let (mut fields, is_whole) = history.changes_since(working);
    let title = working.title();
    fields.sort_by_key(|field| !bears_on(field, finding));
    if !fields.first().is_some_and(|field| bears_on(field, finding)) {
        let paths = some_of(fields.iter().map(ChangedField::short_path), FIELDS_IN_NOTE);
        return Some(match is_whole {
            true if fields.is_empty() => return None,
            true => format!("undoing the rollout would not help: it changed only {paths}"),
            false => {
                format!("{title} {proof}; the input shows only part of its template, and no change that explains this")
            }
        });
    }
    finding.change = Some(Change { from: working.number, to: history.current().number, fields });
    finding.actions.extend(undo(history, working));
    Some(format!("{title} {proof}"))
}

fn since_previous(history: &History, finding: &Finding) -> Option<String> {
    let (previous, current) = (history.older().last()?, history.current());
    history.snapshot.age(current.created()).filter(|age| *age < RECENT)?;
    let (mut fields, _) = history.changes_since(previous);
    fields.retain(|field| bears_on(field, finding));
    let (new, old, changes) = (current.title(), previous.title(), some_of(&fields, FIELDS_IN_NOTE));
    (!fields.is_empty()).then(|| format!("nothing shows whether {old} worked; {new} changed this: {changes}"))
}

fn undo(history: &History, working: &Revision) -> Vec<Suggestion> {
    let (kubectl, name, title) = (history.kubectl(), history.subject.kubectl_name(), working.title());
    if let Some(operator) = history.workload.and_then(|it| it.metadata.owner()).filter(|owner| owner.controller) {
        let summary = format!("take that change back in {}, which would revert a rollout undo", operator.subject(""));
        return vec![Suggestion::new(summary).into_alternative()];
    }
    let mut steps = Vec::new();
    if history.workload.is_some_and(is_paused) {
        let resume = kubectl.command("rollout resume", &[&name]);
        steps.push(Suggestion::new("resume the rollout, since a paused one cannot be undone:").with_command(resume));
    }
    steps.push(match working.number {
        Some(number) => Suggestion::new(format!("go back to {title}, here and in its manifest:"))
            .with_command(kubectl.command("rollout undo", &[&name, &format!("--to-revision={number}")])),
        None => {
            let kind = record_kind(&history.subject);
            let field = match kind {
                Kind::REPLICA_SET => r"jsonpath={.metadata.annotations.deployment\.kubernetes\.io/revision}",
                _ => "jsonpath={.revision}",
            };
            Suggestion::new("go back with `kubectl rollout undo --to-revision`, and the number that this prints:")
                .with_command(kubectl.command("get", &[&kind.noun(), &working.name, "-o", field]))
        }
    });
    steps[0].is_alternative = true;
    let broken = history.current().pods.iter().filter(|pod| !pod.is_ready());
    let broken: Vec<&str> = broken.map(|pod| pod.metadata.name.as_str()).collect();
    if history.keeps_broken_pods() && !broken.is_empty() {
        let summary =
            format!("delete what is broken, which the {} does not replace by itself:", history.subject.noun());
        steps.push(Suggestion::new(summary).with_command(kubectl.command("delete pod", &broken)));
    }
    steps
}
