//! A broken pod that its controller keeps, although the template has since been mended.

use super::bearing::bears_on;
use super::history::{History, Revision};
use crate::k8s::{Kind, Pod};
use crate::rules::causes::rollout::STALE_POD;
use crate::rules::{Culprit, Evidence, Finding, Suggestion};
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
    fields.retain(|field| bears_on(field, finding));
    if fields.is_empty() && (is_whole || current.sound.is_empty() && current.record.is_some()) {
        return;
    }
    let (name, owner) = (&pod.metadata.name, history.subject.local());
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
    let stale = if is_whole || !current.sound.is_empty() { stale } else { stale.likely() };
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
