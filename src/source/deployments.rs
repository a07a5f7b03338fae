//! Joins pods to their Deployment where the ReplicaSet between them is missing.

use std::collections::HashSet;

use crate::k8s::{Kind, Object, OwnerReference, Subject};
use crate::snapshot::ClusterData;

/// `kubectl get deployments,pods` leaves out the ReplicaSets between them, but the names still link them.
pub fn link_pods(data: &mut ClusterData) {
    let known: HashSet<Subject> = data.objects.iter().map(Object::subject).collect();
    for meta in data.pods.iter_mut().map(|pod| &mut pod.metadata).filter(|_| !known.is_empty()) {
        let Some((owner, hash)) = meta.owner().zip(meta.label("pod-template-hash")) else { continue };
        let name = owner.name.strip_suffix(hash).and_then(|name| name.strip_suffix('-')).unwrap_or_default().to_owned();
        let deployment = Subject::new(Kind::DEPLOYMENT, &meta.namespace, &name);
        let owner = owner.subject(&meta.namespace);
        if owner.kind == Kind::REPLICA_SET && known.contains(&deployment) && !known.contains(&owner) {
            meta.owner_references =
                vec![OwnerReference { kind: deployment.kind.name.to_owned(), name, ..OwnerReference::default() }];
        }
    }
}
