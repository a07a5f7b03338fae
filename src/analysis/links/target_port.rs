//! Whether a Service's port leads to one that its ready pods serve.

use serde_json::json;

use super::endpoints::selects_others;
use super::listening::{announced, declared, is_given, probed};
use crate::analysis::Analyzer;
use crate::k8s::{Pod, Port, PortRef, Service, ServicePort, protocol_or_tcp};
use crate::kubectl::Kubectl;
use crate::rules::causes::service::WRONG_PORT;
use crate::rules::{Culprit, Evidence, Finding};
use crate::text::{says, some_of};

/// The first fault among its ports. With `called`, a TCP connection to that port is known to have failed.
pub fn check(analyzer: &Analyzer, service: &Service, pods: &[&Pod], called: Option<u16>) -> Option<Finding> {
    if service.is_headless() || pods.is_empty() {
        return None;
    }
    let ports = service.spec.ports.iter().enumerate().filter(|(_, port)| called.is_none_or(|it| it == port.port));
    let mut checks =
        ports.map(|(index, port)| Check { analyzer, service, index, port, pods, has_failed: called.is_some() });
    let of_number = |check: &Check| check.number().map(|fault| selects_others(analyzer, service).unwrap_or(fault));
    checks.find_map(|check| check.protocol().or_else(|| of_number(&check)))
}

struct Check<'c, 'a> {
    analyzer: &'c Analyzer<'a>,
    service: &'c Service<'c>,
    index: usize,
    port: &'c ServicePort,
    pods: &'c [&'c Pod],
    has_failed: bool,
}

impl Check<'_, '_> {
    fn declared(&self) -> impl Iterator<Item = &Port> + Clone {
        self.pods.iter().flat_map(|pod| declared(pod))
    }

    fn protocol(&self) -> Option<Finding> {
        let (own, target) = (protocol_or_tcp(&self.port.protocol), self.port.target().number(self.declared())?);
        let served: Vec<&str> = self
            .declared()
            .filter(|port| port.container_port == target)
            .map(|it| protocol_or_tcp(&it.protocol))
            .collect();
        let is_probed = self.pods.iter().any(|pod| probed(pod).contains(&target));
        let right = served.first().copied().or((is_probed || self.has_failed).then_some("TCP"))?;
        let mut ports = self.service.spec.ports.iter();
        let has_both = ports.any(|other| other.port == self.port.port && protocol_or_tcp(&other.protocol) == right);
        if served.contains(&own) || has_both {
            return None;
        }
        let name = self.service.name();
        let summary = format!("service {name} forwards port {} over {own}, and its pods serve {right}", self.port.port);
        let finding = self.mended(summary, "protocol", Some(json!(right))).detail("protocol");
        Some(if is_probed || self.has_failed && !served.is_empty() { finding } else { finding.likely() })
    }

    fn number(&self) -> Option<Finding> {
        let (target, name) = (self.port.target(), self.service.name());
        let mut open: Vec<u16> = self.pods.iter().flat_map(|pod| probed(pod)).collect();
        open.extend(self.declared().map(|port| port.container_port));
        if target.number(self.declared()).is_some_and(|number| open.contains(&number)) {
            return None;
        }
        let said: Vec<_> = self.pods.iter().flat_map(|pod| announced(self.analyzer.snapshot, pod)).collect();
        open.extend(said.iter().map(|it| it.port));
        let unused = self.unused(&open);
        let is_certain = match target.number(self.declared()) {
            Some(number) => {
                let may_be_open = open.contains(&number) || self.pods.iter().any(|pod| is_given(pod, number));
                if may_be_open || unused.is_empty() {
                    return None;
                }
                self.has_failed && (!said.is_empty() || self.pods.iter().any(|pod| !probed(pod).is_empty()))
            }
            // An old `kubectl describe` leaves out the names of ports.
            None => {
                let has_names =
                    |pod: &&Pod| !pod.metadata.uid.is_empty() || declared(pod).any(|it| !it.name.is_empty());
                let is_unresolved = || self.analyzer.links.directory.ready_addresses(self.service) == Some(0);
                (self.pods.iter().any(has_names) || is_unresolved()).then_some(true)?
            }
        };
        let serve = match (&target, unused.as_slice()) {
            (PortRef::Name(_), _) => "its pods have no port of that name".to_owned(),
            (PortRef::Number(_), ports) => format!("its pods serve {}", some_of(ports, 3)),
        };
        let summary = format!("service {name} forwards port {} to {target}, and {serve}", self.port.port);
        let right =
            unused.iter().find(|port| **port == self.port.port).or(unused.first().filter(|_| unused.len() == 1));
        let finding = self.mended(summary, "targetPort", right.map(|port| json!(port))).detail("port");
        let finding = said.into_iter().take(1).map(|it| it.evidence).fold(finding, Finding::supported_by);
        Some(if is_certain { finding } else { finding.likely() })
    }

    /// The open ports that could be meant: those that are not for metrics and the like, and that no Service leads to.
    fn unused(&self, open: &[u16]) -> Vec<u16> {
        let aside = &["*metric*", "*health*", "*admin*", "*debug*", "*prom*", "*probe*", "*management*", "*status*"];
        let is_aside = |number: u16| self.declared().any(|it| it.container_port == number && says(&it.name, aside));
        let (directory, namespace) = (&self.analyzer.links.directory, self.service.namespace());
        let services = self.pods.iter().flat_map(|pod| directory.services_for(namespace, &pod.metadata.labels));
        let is_sibling =
            |other: &&Service| !other.is_headless() && (!self.has_failed || other.name() == self.service.name());
        let ports = services.filter(is_sibling).flat_map(|other| &other.spec.ports);
        let used: Vec<u16> = ports.filter_map(|port| port.target().number(self.declared())).collect();
        let mut unused: Vec<u16> = open.iter().copied().filter(|it| !used.contains(it) && !is_aside(*it)).collect();
        unused.sort_unstable();
        unused.dedup();
        unused
    }

    fn mended(&self, summary: String, field: &str, right: Option<serde_json::Value>) -> Finding {
        let (service, port, path) = (self.service, self.port, format!("spec.ports[{}]", self.index));
        let stated = format!("port {}/{}, targetPort {}", port.port, protocol_or_tcp(&port.protocol), port.target());
        let mut finding = Finding::new(WRONG_PORT, summary)
            .about(service.subject())
            .blaming(Culprit::in_field(service.subject(), format!("{path}.{field}")))
            .quoting(Evidence::field(&path, stated));
        if let Some(pod) = self.pods.iter().find(|pod| declared(pod).next().is_some()) {
            let listed =
                declared(pod).map(|it| format!("{}/{} {}", it.container_port, protocol_or_tcp(&it.protocol), it.name));
            let listed = some_of(listed.map(|port| port.trim_end().to_owned()), 6);
            finding = finding.supported_by(Evidence::field("ports of its pods", listed));
        }
        let Some(right) = right else {
            return finding.advise(format!("set its {field} to the one that the pods serve"));
        };
        let patch = json!([{"op": "replace", "path": format!("/spec/ports/{}/{field}", self.index), "value": right}]);
        let kubectl = Kubectl::new(self.analyzer.snapshot, service.namespace());
        let command = kubectl.command("patch service", &[service.name(), "--type", "json", "-p", &patch.to_string()]);
        finding.suggest(format!("correct its {field}, here and in its manifest:"), command)
    }
}
