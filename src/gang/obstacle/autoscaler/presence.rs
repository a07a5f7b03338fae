//! Whether an autoscaler might add a node for a pod that it has yet to see.

use super::node_pool::{LABEL, NodePool};
use crate::k8s::{Kind, Pod, Subject};
use crate::snapshot::{Need, Query, Snapshot};

pub const FOR_AUTOSCALERS: Need = Need::new("whether an autoscaler would add a node");
const CLUSTER_AUTOSCALER: &str = "cluster-autoscaler";

/// Its name, for the start of a sentence. The cluster autoscaler's node groups are not objects, so any may suit.
pub fn possible_autoscaler(pod: &Pod, snapshot: &Snapshot) -> Option<String> {
    let knows_pools = snapshot.ask(Query::list(Kind::NODE_POOL, None), FOR_AUTOSCALERS).is_known();
    // A managed cluster runs it out of sight, and only this shows.
    let status = Subject::new(Kind::CONFIG_MAP, "kube-system", "cluster-autoscaler-status");
    let has_status = snapshot.ask_for(&status, FOR_AUTOSCALERS).found().is_some();
    if let Some(pool) = NodePool::all(snapshot, false).iter().find(|pool| pool.admits(pod)) {
        return Some(format!("Karpenter's NodePool {}", pool.name()));
    }
    if !knows_pools && snapshot.nodes.iter().any(|node| node.metadata.label(LABEL).is_some()) {
        return Some("Karpenter".to_owned());
    }
    let is_running = || snapshot.pods.iter().any(|it| it.metadata.name.contains(CLUSTER_AUTOSCALER));
    (has_status || is_running()).then(|| "the cluster autoscaler".to_owned())
}
