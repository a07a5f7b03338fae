//! Claims, nodes, quotas and what keeps a pod off the nodes.
