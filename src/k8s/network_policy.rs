//! Which connections NetworkPolicies let through.

use super::{LabelSelector, Labels, Object, Pod, PortRef, protocol_or_tcp};

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

api_structs! {
    pub struct PolicySpec {
        pub pod_selector: LabelSelector,
        pub policy_types: Vec<String>,
        pub ingress: Vec<PolicyRule>,
        pub egress: Vec<PolicyRule>,
    }

    pub struct PolicyRule {
        pub from: Vec<Peer>,
        pub to: Vec<Peer>,
        pub ports: Vec<PolicyPort>,
    }

    pub struct Peer {
        pub pod_selector: Option<LabelSelector>,
        pub namespace_selector: Option<LabelSelector>,
    }

    pub struct PolicyPort {
        pub port: Option<PortRef>,
        pub end_port: Option<u16>,
        pub protocol: String,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Ingress,
    Egress,
}

/// What is not known of a connection is taken to be allowed.
#[derive(Clone, Copy)]
pub struct Connection<'a> {
    pub from: &'a Pod,
    pub to: Option<&'a Pod>,
    /// The pod's own port, not its Service's.
    pub port: Option<u16>,
    pub protocol: &'a str,
}

impl Direction {
    pub fn field(self) -> &'static str {
        match self {
            Self::Ingress => "ingress",
            Self::Egress => "egress",
        }
    }
}

impl Connection<'_> {
    /// The policy to change if `policies` refuse it: of those that apply, the one that comes nearest to allowing it.
    pub fn refused_by<'p>(&self, direction: Direction, policies: &[&'p Object]) -> Option<&'p Object> {
        let (pod, other) = match direction {
            Direction::Ingress => (self.to?, Some(self.from)),
            Direction::Egress => (self.from, self.to),
        };
        let mut nearest = None;
        for policy in policies.iter().filter(|policy| policy.metadata.namespace == pod.metadata.namespace) {
            let spec: PolicySpec = policy.read("/spec")?;
            let Some(rules) = spec.rules(direction).filter(|_| spec.pod_selector.matches(&pod.metadata.labels)) else {
                continue;
            };
            let namespace = &policy.metadata.namespace;
            let matches = |rule: &PolicyRule| (rule.has_peer(namespace, other), rule.has_port(self));
            let best = rules.iter().map(matches).map(|(peer, port)| u8::from(peer) + u8::from(port)).max();
            if best == Some(2) {
                return None;
            }
            let likeness = (best, spec.pod_selector != LabelSelector::default());
            nearest = nearest.filter(|(known, _)| *known >= likeness).or(Some((likeness, *policy)));
        }
        nearest.map(|(_, policy)| policy)
    }
}

impl PolicySpec {
    /// `None` if it does not limit that direction.
    fn rules(&self, direction: Direction) -> Option<&[PolicyRule]> {
        let lists = |wanted: &str| self.policy_types.iter().any(|listed| listed == wanted);
        let is_unstated = self.policy_types.is_empty();
        match direction {
            Direction::Ingress => (is_unstated || lists("Ingress")).then_some(&self.ingress),
            Direction::Egress => (is_unstated && !self.egress.is_empty() || lists("Egress")).then_some(&self.egress),
        }
    }
}

impl PolicyRule {
    fn has_peer(&self, own_namespace: &str, other: Option<&Pod>) -> bool {
        let mut peers = self.from.iter().chain(&self.to).peekable();
        peers.peek().is_none() || peers.any(|peer| other.is_none_or(|pod| peer.may_be(own_namespace, pod)))
    }

    fn has_port(&self, connection: &Connection) -> bool {
        let declared = || connection.to.into_iter().flat_map(|pod| pod.spec.all_containers()).flat_map(|it| &it.ports);
        let covers = |listed: &PolicyPort| {
            let first = listed.port.as_ref().and_then(|port| port.number(declared()));
            let range = first.map(|first| first..=listed.end_port.unwrap_or(first));
            protocol_or_tcp(&listed.protocol) == connection.protocol
                && range.zip(connection.port).is_none_or(|(range, port)| range.contains(&port))
        };
        self.ports.is_empty() || self.ports.iter().any(covers)
    }
}

impl Peer {
    /// Of a namespace only its name is known, and network plugins differ on whether an `ipBlock` takes in pods.
    fn may_be(&self, own_namespace: &str, pod: &Pod) -> bool {
        let namespace = &pod.metadata.namespace;
        let is_in_namespace = match &self.namespace_selector {
            None => self.pod_selector.is_none() || namespace == own_namespace,
            Some(selector) => {
                let mut by_name = selector.clone();
                by_name.match_labels.retain(|key, _| key == NAMESPACE_NAME);
                by_name.match_expressions.retain(|rule| rule.key == NAMESPACE_NAME);
                by_name.matches(&Labels::from_iter([(NAMESPACE_NAME.to_owned(), namespace.clone())]))
            }
        };
        is_in_namespace && self.pod_selector.as_ref().is_none_or(|selector| selector.matches(&pod.metadata.labels))
    }
}
