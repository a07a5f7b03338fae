//! What is wrong with a node, by its own conditions and taints.

use jiff::SignedDuration;

use super::{DISK_FULL, EVICTED, LOST, NO_RUNTIME, RUNTIME_DOWN};
use crate::k8s::{Condition, Node};
use crate::kubectl::Kubectl;
use crate::rules::causes::{network, schedule};
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::snapshot::{Need, Snapshot};
use crate::text::{Phrases, format_duration, says};

pub const FOR_NODE: Need = Need::new("whether the pod's node has stopped answering");

/// A new node is not ready until its network plugin has been started on it.
const STARTUP_TIME: SignedDuration = SignedDuration::from_mins(5);
const STILL_STARTING: Phrases = &["may not have completed yet", "has yet to be successful", "not yet initialized"];
const NO_NETWORK: Phrases = &["network not ready", "networkpluginnotready", "network plugin*"];

/// The conditions that are true of a node in trouble, each with the taint that follows from it.
const CONDITIONS: [(Trouble, &str, &str); 4] = [
    (Trouble::NoNetwork, "NetworkUnavailable", "node.kubernetes.io/network-unavailable"),
    (Trouble::LowOnDisk, "DiskPressure", "node.kubernetes.io/disk-pressure"),
    (Trouble::LowOn("memory"), "MemoryPressure", "node.kubernetes.io/memory-pressure"),
    (Trouble::LowOn("process ids"), "PIDPressure", "node.kubernetes.io/pid-pressure"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Silent,
    NoRuntime,
    NotReady,
    NoNetwork,
    LowOnDisk,
    LowOn(&'static str),
    Cordoned,
}

/// The worst trouble of one node.
pub struct NodeTrouble {
    pub trouble: Trouble,
    /// About the node, and fit to be the root of its pods' findings.
    pub finding: Finding,
}

impl Trouble {
    /// Whether its pods are out of service, and none can start or stop.
    pub fn stops_pods(self) -> bool {
        matches!(self, Self::Silent | Self::NoRuntime | Self::NotReady)
    }

    /// Completes "the node ...".
    pub fn state(self) -> String {
        match self {
            Self::Silent => "has stopped answering".to_owned(),
            Self::NoRuntime => "has lost its container runtime".to_owned(),
            Self::NotReady => "is not ready".to_owned(),
            Self::NoNetwork => "has no working pod network".to_owned(),
            Self::LowOnDisk => "is low on disk space".to_owned(),
            Self::LowOn(resource) => format!("is low on {resource}"),
            Self::Cordoned => "is cordoned".to_owned(),
        }
    }
}

impl NodeTrouble {
    /// `None` for a node that is sound, or still starting.
    pub fn of(snapshot: &Snapshot, node: &Node) -> Option<Self> {
        let cordon = node.is_cordoned().then(|| (Trouble::Cordoned, Evidence::field("spec.unschedulable", "true")));
        let is_new = Self::is_starting(snapshot, node);
        let signs = unreadiness(snapshot, node).into_iter().chain(shortages(snapshot, node)).filter(|_| !is_new);
        let mut signs = signs.chain(cordon);
        let (trouble, evidence) = signs.next()?;
        let mut finding = finding(snapshot, node, trouble).quoting(evidence);
        let others = signs.filter(|(other, _)| *other != trouble);
        finding.notes.extend(others.map(|(other, _)| format!("it also {}", other.state())));
        Some(Self { trouble, finding })
    }

    pub fn is_starting(snapshot: &Snapshot, node: &Node) -> bool {
        let awaits_setup = |ready: &Condition| {
            let message = &ready.message;
            ready.is_false()
                && (says(message, STILL_STARTING) || says(message, NO_NETWORK) && !says(message, NO_RUNTIME))
        };
        snapshot.age(node.metadata.creation_timestamp).is_some_and(|age| age < STARTUP_TIME)
            && node.condition("Ready").is_some_and(awaits_setup)
    }
}

fn unreadiness(snapshot: &Snapshot, node: &Node) -> Option<(Trouble, Evidence)> {
    let Some(ready) = node.condition("Ready").filter(|ready| !ready.is_true()) else {
        return Some((Trouble::Silent, taint(node, "node.kubernetes.io/unreachable")?));
    };
    let trouble = match &ready.message {
        _ if !ready.is_false() => Trouble::Silent,
        message if says(message, NO_RUNTIME) => Trouble::NoRuntime,
        message if says(message, NO_NETWORK) => Trouble::NoNetwork,
        _ => Trouble::NotReady,
    };
    Some((trouble, quote(snapshot, ready)))
}

fn shortages(snapshot: &Snapshot, node: &Node) -> impl Iterator<Item = (Trouble, Evidence)> {
    CONDITIONS.into_iter().filter_map(|(trouble, condition, key)| {
        let condition = node.condition(condition).filter(|condition| condition.is_true());
        Some((trouble, condition.map(|condition| quote(snapshot, condition)).or_else(|| taint(node, key))?))
    })
}

fn taint(node: &Node, key: &str) -> Option<Evidence> {
    Some(Evidence::field("spec.taints", node.taint(key)?.to_string()))
}

fn quote(snapshot: &Snapshot, condition: &Condition) -> Evidence {
    let Condition { r#type, status, reason, message, last_transition_time } = condition;
    let lasted =
        snapshot.age(last_transition_time.filter(|time| time.as_second() > 0)).filter(|age| age.as_secs() >= 60);
    let lasted = lasted.map(|age| format!(" for {}", format_duration(age.as_secs()))).unwrap_or_default();
    let said = [message, reason, status].into_iter().find(|text| !text.is_empty());
    Evidence::field(format!("condition {type} ({status}{lasted})"), said.cloned().unwrap_or_default())
}

fn finding(snapshot: &Snapshot, node: &Node, trouble: Trouble) -> Finding {
    let (name, kubectl) = (node.metadata.name.as_str(), Kubectl::new(snapshot, ""));
    let (cause, advice) = match trouble {
        Trouble::Silent => {
            (LOST, "check that the machine is up, and that its kubelet runs and reaches the API server:")
        }
        Trouble::NoRuntime => {
            (RUNTIME_DOWN, "restart containerd or CRI-O on it, and read its log; to see if it is back:")
        }
        Trouble::NotReady => (LOST, "mend what its kubelet complains of:"),
        Trouble::NoNetwork => (network::SANDBOX, "check the CNI plugin's pod on it:"),
        Trouble::LowOnDisk => (DISK_FULL, "free space on it, or enlarge its disk; to see what it runs:"),
        Trouble::LowOn(_) => (EVICTED, "limit or move the pods that use most; to see what it runs:"),
        Trouble::Cordoned => (schedule::CORDONED, "if no maintenance is under way, uncordon it:"),
    };
    let finding = Finding::new(cause, format!("node {name} {}", trouble.state())).about(node.subject());
    let (verb, culprit, reason) = match trouble {
        Trouble::Cordoned => {
            ("uncordon", Culprit::in_field(node.subject(), "spec.unschedulable"), "SchedulingDisabled")
        }
        Trouble::LowOnDisk | Trouble::LowOn(_) => ("describe node", Culprit::new(node.subject()), "NodePressure"),
        _ => ("describe node", Culprit::new(node.subject()), "NodeNotReady"),
    };
    let retry = match trouble {
        Trouble::Cordoned => Retry::Futile("it takes no new pod until it is uncordoned"),
        _ => Retry::Wait("the node may recover, and controllers replace their pods on other nodes"),
    };
    Finding {
        reason: reason.to_owned(),
        ..finding.blaming(culprit).retry(retry).suggest(advice, kubectl.command(verb, &[name]))
    }
}
