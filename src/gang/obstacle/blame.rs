//! Which object must change for an obstacle to go. `pod` is one that it blocks, if any exists yet.

use crate::gang::fit::{Amounts, asked_by};
use crate::k8s::{Container, Kind, Pod, Quantity, Subject};
use crate::rules::causes::node::NodeTrouble;
use crate::rules::causes::schedule::INSUFFICIENT_RESOURCES;
use crate::rules::{Culprit, Finding};
use crate::snapshot::Snapshot;

/// The pod could run on any of these nodes if it were in order. One that the user named stands for them all.
pub fn nodes<'n>(finding: Finding, names: impl IntoIterator<Item = &'n str>, snapshot: &Snapshot) -> Finding {
    let subjects = names.into_iter().map(|name| Subject::new(Kind::NODE, "", name));
    let Some(subject) = subjects.min_by_key(|node| !snapshot.selection.names(node)) else { return finding };
    match snapshot.ask_for_node(&subject.name, None).found().and_then(|node| NodeTrouble::of(snapshot, node)) {
        Some(trouble) => finding.following(trouble.finding),
        None => finding.blaming(Culprit::new(subject)),
    }
}

pub fn tolerations(finding: Finding, pod: Option<&Pod>, snapshot: &Snapshot) -> Finding {
    Finding { culprit: pod.map(|pod| Culprit::in_pod_spec(snapshot, pod, "tolerations")), ..finding }
}

pub fn host_port(finding: Finding, pod: Option<&Pod>, snapshot: &Snapshot) -> Finding {
    let culprit = pod.and_then(|pod| {
        let has_one = |it: &&Container| it.ports.iter().any(|port| port.host_port != 0 || pod.spec.host_network);
        Some(Culprit::in_container(snapshot, pod, &pod.spec.all_containers().find(has_one)?.name, "ports"))
    });
    Finding { culprit, ..finding }
}

/// Blames the container that asks for most of the resource.
pub fn request(finding: Finding, resource: &str, pod: Option<&Pod>, snapshot: &Snapshot) -> Finding {
    let field = format!("resources.requests[{resource}]");
    let culprit = pod.and_then(|pod| {
        if pod.spec.resources.requests.contains_key(resource) {
            return Some(Culprit::in_pod_spec(snapshot, pod, &field));
        }
        let shares = pod.spec.all_containers().map(|it| (asked_by(&it.resources).of(resource), &it.name));
        let (_, container) = shares.filter(|(asked, _)| *asked > Quantity::ZERO).max_by_key(|(asked, _)| *asked)?;
        Some(Culprit::in_container(snapshot, pod, container, &field))
    });
    let detail = (finding.cause == INSUFFICIENT_RESOURCES).then(|| resource.to_owned());
    Finding { culprit, detail, ..finding }
}
