//! PersistentVolumeClaims that keep a pod off every node.

use jiff::SignedDuration;

use super::context::GangContext;
use crate::k8s::{Event, Kind, Object, Pod, Subject};
use crate::rules::causes::volume;
use crate::rules::{Evidence, Finding, Retry};
use crate::snapshot::{Lookup, Need, Snapshot};

/// A provisioner that has taken longer than this is taken to be absent.
const PROVISIONING_TIME: SignedDuration = SignedDuration::from_mins(3);

pub fn claims_of(pod: &Pod) -> impl Iterator<Item = &str> {
    pod.spec.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
}

pub fn unusable_claims(pod: &Pod, context: &GangContext) -> Vec<String> {
    let is_unusable = |name: &&str| match find(&pod.metadata.namespace, name, context.snapshot) {
        Lookup::Absent => true,
        Lookup::Unreadable | Lookup::NotFetched => false,
        Lookup::Found(claim) if claim.metadata.deletion_timestamp.is_some() => true,
        Lookup::Found(claim) if claim.text("/status/phase") == "Bound" => false,
        Lookup::Found(claim) => {
            // A claim with a class may be waiting, as it should, for its first pod to get a node.
            last_event(claim, context.snapshot).is_some_and(|event| !event.reason.starts_with("WaitFor"))
                || claim.text("/status/phase") == "Lost"
                || claim.text("/spec/storageClassName").is_empty()
        }
    };
    claims_of(pod).filter(is_unusable).map(str::to_owned).collect()
}

/// `needs` is the start of the sentence, such as "the pod needs".
pub fn claim_finding(needs: &str, namespace: &str, name: &str, snapshot: &Snapshot) -> Finding {
    let finding = |state: &str| Finding::new(volume::UNBOUND_CLAIM, format!("{needs} claim {name}, which {state}"));
    let Some(claim) = find(namespace, name, snapshot).found() else { return finding("does not exist") };
    if claim.metadata.deletion_timestamp.is_some() {
        return finding("is being deleted");
    }
    let class = claim.text("/spec/storageClassName");
    let mut finding = finding("has no volume").note(match class {
        "" => "The claim has no storage class, so only an existing volume can serve it.".to_owned(),
        _ => format!("Its storage class is {class}."),
    });
    let event = last_event(claim, snapshot);
    let is_new = snapshot.age(claim.metadata.creation_timestamp).is_some_and(|age| age < PROVISIONING_TIME);
    if is_new && !class.is_empty() && event.is_none_or(|event| !event.is_warning()) {
        finding = finding.retry(Retry::Wait("the volume is still being provisioned"));
    }
    event.map(Evidence::event).into_iter().fold(finding, Finding::supported_by)
}

fn find<'a>(namespace: &str, name: &str, snapshot: &'a Snapshot) -> Lookup<&'a Object> {
    snapshot.ask_for(&Subject::new(Kind::PVC, namespace, name), Need::new("why a claim has no volume"))
}

/// Its latest warning, or else its latest event.
fn last_event<'a>(claim: &Object, snapshot: &'a Snapshot) -> Option<&'a Event> {
    snapshot.events_of(&claim.subject(), &claim.metadata.uid).into_iter().max_by_key(|event| event.is_warning())
}
