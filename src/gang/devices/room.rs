//! Whether a node has the cpu and memory for a pod, without which its devices are of no use to it.

use crate::gang::fit::{Amounts, NodeSet};
use crate::k8s::{Node, Resources};

/// How much of a node is counted on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Free,
    /// Also what the pods that will finish hold.
    Soon,
    Whole,
    Unlimited,
}

impl Room {
    /// `None` if there is no limit, or it is not known.
    pub fn on(self, node: Option<&Node>, node_set: Option<&NodeSet>) -> Option<Resources> {
        let node = node.filter(|it| self != Self::Unlimited && !it.status.allocatable.is_empty())?;
        let state = node_set.and_then(|all| Some(all.node(all.position_of(&node.metadata.name)?)));
        let Some(state) = state else { return Some(node.status.allocatable.clone()) };
        let mut room = if self == Self::Whole { (*state.capacity).clone() } else { state.free.clone() };
        let leaving = state.bound_pods.iter().filter(|it| self == Self::Soon && it.is_movable && it.pod.will_end());
        leaving.for_each(|bound| room.add(&bound.requests));
        Some(room)
    }
}
