//! Pods that their node or the scheduler took away.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[EVICTED, LOST, PREEMPTED, DISK_FULL];

pub const EVICTED: Cause = Cause {
    id: "node.evicted",
    reason: "Evicted",
    meaning: "The pod was evicted, or its node turned it away.",
    retry: Retry::Helps("a new pod may get a node with room"),
    remedy: "Request what the pod really uses, so that it is not the first to go.",
};

pub const LOST: Cause = Cause {
    id: "node.lost",
    reason: "NodeLost",
    meaning: "The pod's node shut down, restarted or stopped answering.",
    retry: Retry::Helps("a new pod gets a working node"),
    remedy: "Run it again, and check the node.",
};

pub const PREEMPTED: Cause = Cause {
    id: "node.preempted",
    reason: "Preempted",
    meaning: "The pod was stopped to make room for one of higher priority.",
    retry: Retry::Helps("a new pod runs once there is room"),
    remedy: "Run it again, or give it a higher priority.",
};

pub const DISK_FULL: Cause = Cause {
    id: "node.disk-full",
    reason: "NodeDiskFull",
    meaning: "The node has no disk space left for the image or the container.",
    retry: Retry::Helps("the kubelet frees space, and another node may have more"),
    remedy: "Free space on the node, or use a smaller image.",
};
