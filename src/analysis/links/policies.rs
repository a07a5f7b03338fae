//! Calls that a NetworkPolicy drops.

use serde_json::{Value, json};

use super::endpoints::shared_labels;
use super::listening::declared;
use super::trace::Caller;
use crate::k8s::{Address, Connection, Direction, Kind, LabelSelector, Object, Pod, Service};
use crate::rules::causes::connection::{DNS, UNREACHABLE};
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::snapshot::{Need, Query};

const FOR_POLICIES: Need = Need::new("whether a NetworkPolicy drops a call");
const DNS_PORT: u16 = 53;
const RETRY: Retry = Retry::Futile("the same policy applies to new pods");

/// A finding if no pod of `pods` can be reached.
pub fn check(caller: &Caller, address: &Address, service: &Service, pods: &[&Pod]) -> Option<Finding> {
    let policies = policies(caller, service.namespace());
    let port = service.spec.ports.iter().find(|port| address.port.is_none_or(|called| called == port.port));
    let refusal = |pod: &&Pod| {
        let port = if service.is_headless() { address.port } else { port?.target().number(declared(pod)) };
        let connection = Connection { from: caller.pod, to: Some(pod), port, protocol: "TCP" };
        let refused = |direction| Some((direction, connection.refused_by(direction, &policies)?, port));
        let is_exempt = pod.spec.host_network || pod.subject() == caller.pod.subject();
        refused(Direction::Egress).or_else(|| refused(Direction::Ingress)).filter(|_| !is_exempt)
    };
    let (direction, policy, port) = *pods.iter().map(refusal).collect::<Option<Vec<_>>>()?.first()?;
    let summary = format!("networkpolicy {} does not let {} call {address}", policy.metadata.name, caller.name());
    let (peer, pod) = if direction == Direction::Ingress { ("from", caller.pod) } else { ("to", pods[0]) };
    let labels = shared_labels(&pod.metadata.labels);
    let selector = LabelSelector { match_labels: labels.clone(), ..LabelSelector::default() };
    let on_port = port.map(|port| format!(" on TCP port {port}")).unwrap_or_default();
    let rule = format!("{peer} pods with {selector} in namespace {}{on_port}", pod.metadata.namespace);
    let finding = Finding::new(UNREACHABLE, summary).detail("network-policy");
    let is_narrow = policy.read::<LabelSelector>("/spec/podSelector").is_some_and(|it| it != LabelSelector::default());
    let allowing = port.filter(|_| is_narrow && !labels.is_empty()).map(|port| {
        let mut other = json!({"podSelector": {"matchLabels": labels}});
        if pod.metadata.namespace != policy.metadata.namespace {
            other["namespaceSelector"] =
                json!({"matchLabels": {"kubernetes.io/metadata.name": pod.metadata.namespace}});
        }
        json!({peer: [other], "ports": [{"port": port}]})
    });
    Some(blame(caller, finding, policy, direction, &rule, allowing))
}

/// A finding if the pod may not ask the cluster's DNS.
pub fn check_dns(caller: &Caller) -> Option<Finding> {
    // OpenShift's DNS pods listen on 5353.
    let to_port = |port| Connection { from: caller.pod, to: None, port: Some(port), protocol: "UDP" };
    let policies = policies(caller, &caller.pod.metadata.namespace);
    to_port(5353).refused_by(Direction::Egress, &policies)?;
    let policy = to_port(DNS_PORT).refused_by(Direction::Egress, &policies)?;
    let summary =
        format!("networkpolicy {} does not let {} reach the cluster's DNS", policy.metadata.name, caller.name());
    let finding = Finding::new(DNS, summary).detail("resolver");
    Some(blame(caller, finding, policy, Direction::Egress, "to the cluster's DNS on port 53, UDP and TCP", None))
}

/// A finding if the pod may send nothing to that port, wherever it is.
pub fn check_outside(caller: &Caller, address: &Address) -> Option<Finding> {
    let connection = Connection { from: caller.pod, to: None, port: address.port, protocol: "TCP" };
    let policy = connection.refused_by(Direction::Egress, &policies(caller, &caller.pod.metadata.namespace))?;
    let summary = format!("networkpolicy {} does not let {} call {address}", policy.metadata.name, caller.name());
    let finding = Finding::new(UNREACHABLE, summary).detail("network-policy");
    Some(blame(caller, finding, policy, Direction::Egress, &format!("to {address}"), None))
}

/// None, if some could not be read: one of those might allow the call.
fn policies<'a>(caller: &Caller<'_, 'a>, other_namespace: &str) -> Vec<&'a Object> {
    let snapshot = caller.analyzer.snapshot;
    let lists = [caller.pod.metadata.namespace.as_str(), other_namespace]
        .map(|namespace| snapshot.ask(Query::list(Kind::NETWORK_POLICY, Some(namespace)), FOR_POLICIES));
    let is_usable = !snapshot.coverage.from_cluster || lists.iter().all(|list| list.is_known());
    snapshot.objects_of(Kind::NETWORK_POLICY).filter(|_| is_usable && !caller.pod.spec.host_network).collect()
}

/// `allowing` is the rule itself, where it would open no other pod.
fn blame(
    caller: &Caller,
    finding: Finding,
    policy: &Object,
    direction: Direction,
    rule: &str,
    allowing: Option<Value>,
) -> Finding {
    let (subject, field) = (policy.subject(), direction.field());
    let rules = policy.at(&format!("/spec/{field}")).filter(|rules| rules.as_array().is_some_and(|it| !it.is_empty()));
    let kubectl = caller.kubectl_in(&subject.namespace);
    let edit = allowing.map_or_else(
        || kubectl.command("edit", &[&subject.kubectl_name()]),
        |rule| {
            let (end, value) = if rules.is_some() { ("/-", rule) } else { ("", json!([rule])) };
            let patch = json!([{"op": "add", "path": format!("/spec/{field}{end}"), "value": value}]);
            kubectl.command("patch", &[&subject.kubectl_name(), "--type", "json", "-p", &patch.to_string()])
        },
    );
    let rules = rules.map_or("<none>".to_owned(), ToString::to_string);
    let finding = finding
        .retry(RETRY)
        .supported_by(Evidence::field(format!("spec.{field} of {}", subject.local()), rules))
        .blaming(Culprit::in_field(subject, format!("spec.{field}")))
        .suggest(format!("if the call is meant to be allowed, add an {field} rule {rule}:"), edit);
    // A file may lack the policy that allows it.
    if caller.analyzer.snapshot.coverage.from_cluster { finding } else { finding.likely() }
}
