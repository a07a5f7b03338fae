//! A pod that the scheduler holds, without a verdict, while its volumes are made.

use jiff::SignedDuration;

use crate::analysis::{Assessment, Health};
use crate::k8s::{Kind, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::UNKNOWN;
use crate::rules::causes::volume::{Prospect, has_selected_node, why_unbound};
use crate::snapshot::{Query, Snapshot};

/// Until then, the pod is not worth a list of claims.
const USUAL_WAIT: SignedDuration = SignedDuration::from_secs(30);

/// Returns whether the pod's claims account for its wait.
pub fn check(snapshot: &Snapshot, pod: &Pod, assessment: &mut Assessment) -> bool {
    let is_waiting = pod.status.phase == "Pending" && pod.metadata.deletion_timestamp.is_none();
    let is_explained = assessment.findings.iter().any(|finding| finding.cause != UNKNOWN);
    if !is_waiting || is_explained || !pod.spec.scheduling_gates.is_empty() {
        return false;
    }
    let named = pod.claim_names().map(|name| Subject::new(Kind::PVC, &pod.metadata.namespace, name));
    let claims = named.chain(ephemeral_claims(snapshot, pod));
    let unbound = claims.filter_map(|claim| why_unbound(snapshot, &claim, Some(pod)));
    let has_node = |claim: &Subject| snapshot.object(claim).is_some_and(has_selected_node);
    let worst = unbound.filter(|it| it.prospect == Prospect::Stuck || has_node(&it.claim)).min_by_key(|it| it.prospect);
    let Some(worst) = worst else { return false };
    if worst.prospect == Prospect::Stuck {
        let said = assessment.findings.drain(..).flat_map(|unknown| unknown.evidence);
        assessment.findings = vec![said.fold(worst.of_pods("the pod needs"), Finding::supported_by)];
        assessment.health = Health::Failing;
        assessment.starting.clear();
    }
    true
}

/// The pod does not name these: each is called after it and one of its volumes.
fn ephemeral_claims(snapshot: &Snapshot, pod: &Pod) -> Vec<Subject> {
    let (meta, volumes) = (&pod.metadata, &pod.spec.volumes);
    if volumes.len() == pod.claim_names().count()
        || snapshot.age(meta.creation_timestamp).is_some_and(|it| it < USUAL_WAIT)
    {
        return Vec::new();
    }
    snapshot.ask(Query::list(Kind::PVC, Some(&meta.namespace)), None);
    let is_its = |claim: &Subject| {
        // A description shows no owner.
        snapshot.meta(claim).is_some_and(|it| it.owner().map_or(it.uid.is_empty(), |owner| owner.name == meta.name))
    };
    let names = volumes.iter().map(|volume| format!("{}-{}", meta.name, volume.name));
    names.map(|name| Subject::new(Kind::PVC, &meta.namespace, &name)).filter(is_its).collect()
}
