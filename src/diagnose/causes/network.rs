//! Pod sandboxes that cannot be set up.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[SANDBOX];

pub const SANDBOX: Cause = Cause {
    id: "network.sandbox",
    reason: "FailedCreatePodSandBox",
    meaning: "The node cannot set up the pod's sandbox, usually its network.",
    retry: Retry::Helps("a new pod may get another node or address"),
    remedy: "Check the CNI plugin on the node, and its free addresses.",
};
