//! What the scheduler's words on volumes come to, where the fit has found no claim at fault.

use super::blame;
use crate::gang::context::GangContext;
use crate::gang::names::{TaskNames, fold};
use crate::gang::volume_claims::{claim_finding, unbound_claims};
use crate::k8s::{Kind, Node, Pod, Subject};
use crate::rules::causes::node::NodeTrouble;
use crate::rules::causes::schedule::{AFFINITY, CORDONED};
use crate::rules::causes::volume::{Prospect, Unbound, VolumeSpec, explain_absent_claim};
use crate::rules::{Culprit, Finding};
use crate::snapshot::{Need, Snapshot};
use crate::text::{Phrases, capture, pattern, says};

const FOR_PLACE: Need = Need::new("which nodes a pod's volume can be used on");

/// A detail, the scheduler's words for it, how they complete "the claim ...", and what to do.
const VERDICTS: [(&str, Phrases, &str, &str); 3] = [
    (
        "access-mode",
        &["readwriteoncepod"],
        "only one pod may use, and another does",
        "stop the other pod, or give each pod a claim of its own",
    ),
    (
        "capacity",
        &["enough free storage"],
        "no eligible node has the storage for",
        "free or add storage on a node, or create the claim again with a smaller size",
    ),
    ("missing", &["non-existent pv*"], "has lost its volume", "restore the volume, or create the claim again"),
];

/// `None` if it is not known which of the pod's claims `reason` is about.
pub fn claim(who: &TaskNames, pod: &Pod, reason: &str, context: &GangContext) -> Option<Finding> {
    let (snapshot, mut unbound) = (context.snapshot, unbound_claims(pod, context));
    if unbound.first().is_some_and(|first| first.prospect != Prospect::AwaitsPod) {
        return claim_finding(&who.needs(), &unbound);
    }
    let subject = |name: &str| Subject::new(Kind::PVC, &pod.metadata.namespace, name);
    let named = capture(pattern!(r#"persistentvolumeclaim "([^"]+)""#), reason).map(subject);
    let mut unread = pod.claim_names().map(subject).filter(|claim| snapshot.object(claim).is_none());
    let only = pod.claim_names().next().filter(|_| pod.claim_names().nth(1).is_none()).map(subject);
    let waiting = (!unbound.is_empty()).then(|| unbound.swap_remove(0));
    let claim = named.or(waiting.as_ref().map(|it| it.claim.clone())).or(only);
    let claim = claim.or_else(|| unread.next().filter(|_| unread.next().is_none()))?;
    let is_absent = says(reason, &["not found", "waiting for ephemeral volume"]) && snapshot.object(&claim).is_none();
    let mut unbound = match VERDICTS.iter().find(|(_, phrases, ..)| says(reason, phrases)) {
        Some((detail, _, state, advice)) => {
            Unbound::stuck(&claim, *state).because(detail).with(|it| it.advise(*advice))
        }
        None if is_absent => explain_absent_claim(snapshot, &claim, pod),
        None if says(reason, &["being deleted"]) => Unbound::stuck(&claim, "is being deleted"),
        None if waiting.is_some() => Unbound::stuck(&claim, "matches no volume on an eligible node"),
        None => Unbound::stuck(&claim, "has no volume"),
    };
    unbound.finding.notes.extend(waiting.into_iter().flat_map(|waiting| waiting.finding.notes));
    claim_finding(&who.needs(), &[unbound])
}

/// A bound volume ties its pod to some nodes, so only what is wrong with those matters.
pub fn out_of_reach(who: &TaskNames, pod: &Pod, snapshot: &Snapshot) -> Option<Finding> {
    let claims: Vec<Subject> =
        pod.claim_names().map(|it| Subject::new(Kind::PVC, &pod.metadata.namespace, it)).collect();
    let tied = claims.iter().filter_map(|claim| {
        let name =
            Some(snapshot.ask_for(claim, FOR_PLACE).found()?.text("/spec/volumeName")).filter(|it| !it.is_empty())?;
        let volume = snapshot.ask_for(&Subject::new(Kind::VOLUME, "", name), FOR_PLACE).found()?;
        let place = VolumeSpec::of(volume).node_affinity.required?;
        let nodes: Vec<&Node> = snapshot.nodes.iter().filter(|node| place.matches(node)).collect();
        Some((claim, name, place, nodes))
    });
    let Some((claim, volume, place, nodes)) = tied.min_by_key(|(.., nodes)| nodes.len()) else {
        let [claim] = claims.as_slice() else { return None };
        let summary = format!("{} claim {}, whose volume no eligible node can reach", who.needs(), claim.name);
        return Some(Finding::new(AFFINITY, summary).detail("node-affinity").blaming(Culprit::new(claim.clone())));
    };
    let troubles: Vec<NodeTrouble> = nodes.iter().map_while(|node| NodeTrouble::of(snapshot, node)).collect();
    let names = || nodes.iter().map(|node| node.metadata.name.as_str());
    let summary = format!("{} volume {volume}, which is only on a node with {place}", who.needs());
    let finding = Finding::new(AFFINITY, summary).detail("node-affinity");
    Some(match troubles.first().filter(|_| troubles.len() == nodes.len()) {
        Some(first) => {
            let finding = Finding { actions: first.finding.actions.clone(), ..finding };
            let is_cordoned = first.finding.cause == CORDONED;
            blame::nodes(
                if is_cordoned { Finding { cause: CORDONED, detail: None, ..finding } } else { finding },
                names(),
                snapshot,
            )
        }
        None if nodes.is_empty() => finding.blaming(Culprit::new(claim.clone())),
        None => finding
            .blaming(Culprit::new(claim.clone()))
            .note(format!("That is {}, where something else keeps it off.", fold(names()))),
    })
}
