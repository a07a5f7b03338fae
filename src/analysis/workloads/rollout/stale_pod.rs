//! A broken pod that its controller keeps, although the template has since been mended.

use super::bearing::{addresses, bears_on};
use super::history::{History, Revision};
use crate::k8s::{Kind, Pod};
use crate::rules::causes::rollout::STALE_POD;
use crate::rules::{ChangedField, Culprit, Evidence, Finding, Suggestion};
use crate::text::some_of;

/// `finding` is about a pod of the older revision `old`.
pub fn explain(history: &History, old: &Revision, finding: &mut Finding) {
    let subject = finding.subjects.first().filter(|subject| subject.kind == Kind::POD);
    let pod = subject.and_then(|subject| history.snapshot.pod(&subject.namespace, &subject.name));
    let Some(pod) = pod.filter(|pod| is_kept(history, pod)) else { return };
    let current = history.current();
    // A sound pod clears the old template, and a broken one shows that the new one is no better.
    if !old.sound.is_empty() || current.sound.len() < current.pods.len() {
        return;
    }
    let (mut fields, is_whole) = history.changes_since(old);
    let (name, owner) = (&pod.metadata.name, history.subject.local());
    let has_sound_pod = !current.sound.is_empty();
    let may_help =
        |field: &ChangedField| if has_sound_pod { bears_on(field, finding) } else { addresses(field, finding) };
    if !(fields.iter().any(may_help) || has_sound_pod && !is_whole) {
        let pending = format!("{owner} has a new template, which the pod gets only once it is deleted");
        let note = match fields.is_empty() {
            true => (current.record.is_none()).then_some(pending),
            false => Some(format!("{pending}: {}", some_of(&fields, 3))),
        };
        let note = note.filter(|note| !finding.notes.contains(note));
        return finding.notes.extend(note);
    }
    fields.retain(may_help);
    let delete = Suggestion::new("delete the pod, so that it is made again from the current template:")
        .with_command(history.kubectl().command("delete pod", &[name]));
    let mut stale =
        Finding::new(STALE_POD, format!("{owner} has a new template, but keeps pod {name}, which fails on an old one"))
            .blaming(Culprit::new(pod.subject()))
            .quoting(Evidence::field("label controller-revision-hash", &old.name))
            .note(format!("on {}, {} [{}]", old.title(), finding.summary, finding.cause));
    if !fields.is_empty() {
        stale = stale.note(format!("the template has since changed: {}", some_of(&fields, 3)));
    }
    stale.actions.push(delete);
    let stale = if is_whole || has_sound_pod { stale } else { stale.likely() };
    *finding = Finding { subjects: finding.subjects.clone(), workload: finding.workload.clone(), ..stale };
}

fn is_kept(history: &History, pod: &Pod) -> bool {
    let partition = history.workload.and_then(|set| set.number("/spec/updateStrategy/rollingUpdate/partition"));
    let first = history.workload.and_then(|set| set.number("/spec/ordinals/start")).unwrap_or(0);
    let ordinal = pod.metadata.name.rsplit('-').next().and_then(|ordinal| ordinal.parse::<i64>().ok());
    // Below the partition, a new pod would be made from the old template again.
    let is_held_back = ordinal.zip(partition).is_some_and(|(ordinal, at)| ordinal.saturating_sub(first) < at);
    history.workload.is_some()
        && history.keeps_broken_pods()
        && !is_held_back
        && !pod.is_ready()
        && !pod.is_finished()
        && pod.metadata.deletion_timestamp.is_none()
}
