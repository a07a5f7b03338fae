//! Takes one address of one container as far as the objects show what is wrong with it.

use std::sync::Arc;

use super::backends::{self, Behind};
use super::endpoints::{self, Endpoints};
use super::listening::{announced, declared, probed};
use super::names::{self, Host};
use super::settings::Setting;
use super::{misaddressed, policies, target_port};
use crate::analysis::Analyzer;
use crate::k8s::{Address, Kind, Pod, Service, Subject};
use crate::kubectl::Kubectl;
use crate::rules::calls::Symptom;
use crate::rules::causes::connection::{DNS, UNREACHABLE};
use crate::rules::causes::service::NO_ENDPOINTS;
use crate::rules::{Culprit, Finding, Retry};

/// A container, with the addresses that it is given.
pub struct Caller<'c, 'a> {
    pub analyzer: &'c Analyzer<'a>,
    pub pod: &'c Pod,
    pub settings: Vec<Setting<'c>>,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// Its status shows nothing wrong.
    Running,
    /// It runs, and is not ready or is stuck.
    Failing,
    Exited,
}

/// Why an address does not work.
pub enum Obstacle {
    /// The address, or the way to it, is wrong. The finding lacks only its subject.
    Own(Box<Finding>),
    /// A Service or its pods are failing. `detail` is that of the caller's finding.
    Root { root: Arc<Finding>, detail: Option<&'static str> },
    /// The Service's pods wait for the caller, directly or not.
    Loop,
    /// The Service's pods are neither ready nor failing.
    Starting,
}

impl Obstacle {
    fn own(finding: Finding) -> Self {
        Self::Own(finding.into())
    }
}

/// `symptom` is `None` where nothing shows that a call was made.
pub fn trace(caller: &Caller, address: &Address, symptom: Option<Symptom>) -> Option<Obstacle> {
    let is_lookup = symptom.is_some_and(Symptom::is_of_lookup);
    let is_unanswered = symptom == Some(Symptom::LookupFailed);
    if let Some(finding) =
        (is_lookup || symptom == Some(Symptom::TimedOut)).then(|| resolver(caller, address)).flatten()
    {
        return Some(Obstacle::own(finding));
    }
    match caller.resolve(address) {
        Host::Service { service, pod } if is_lookup && !service.is_headless() && pod.is_none() => None,
        Host::Service { service, pod } => at_service(caller, address, service, pod.as_deref(), symptom),
        Host::Missing { namespace, name, is_proved } => {
            let directory = &caller.analyzer.links.directory;
            let knows_some = !directory.services(&namespace).is_empty();
            let is_in_own = is_lookup && directory.service(caller.namespace(), &name).is_some();
            // Any other symptom shows that the name did resolve.
            let may_be_unresolved =
                symptom.is_none_or(|it| it.is_of_lookup() || matches!(it, Symptom::Failed | Symptom::Waiting));
            if !may_be_unresolved || !(is_proved || knows_some || is_in_own) {
                return None;
            }
            // A running program may look up names that it does well without, such as a cloud's metadata server.
            let is_set = caller.setting(address).is_some();
            let has_failed = is_lookup && caller.state != State::Running
                || symptom.is_some() && is_set && (is_lookup || address.port.is_some());
            if symptom.is_some() {
                directory.ask_for_workloads(&namespace);
            }
            let missing = Subject::new(Kind::SERVICE, &namespace, &name);
            let finding = misaddressed::no_such_service(caller, address, &missing, has_failed)?;
            let is_sure = is_proved && (is_lookup || symptom.is_none()) || knows_some && is_lookup && !is_unanswered;
            Some(Obstacle::own(if is_sure { finding } else { finding.likely() }))
        }
        Host::Loopback if matches!(symptom, Some(Symptom::Refused | Symptom::Failed | Symptom::Waiting)) => {
            misaddressed::loopback(caller, address).map(Obstacle::own)
        }
        Host::Outside if symptom == Some(Symptom::TimedOut) => {
            policies::check_outside(caller, address).map(Obstacle::own)
        }
        Host::Loopback | Host::Outside | Host::Pending => None,
    }
}

/// What in the pod's own spec, or in a policy, keeps it from the cluster's DNS.
fn resolver(caller: &Caller, address: &Address) -> Option<Finding> {
    let (spec, snapshot) = (&caller.pod.spec, caller.analyzer.snapshot);
    let uses_node = spec.dns_policy == "Default" || spec.host_network && spec.dns_policy == "ClusterFirst";
    if address.ip().is_some() {
        return None;
    }
    if !uses_node || !matches!(caller.resolve(address), Host::Service { .. }) {
        return policies::check_dns(caller);
    }
    let right = if spec.host_network { "ClusterFirstWithHostNet" } else { "ClusterFirst" };
    let summary = format!("{} asks the node's resolver, which does not know {}", caller.name(), address.host);
    let finding = Finding::new(DNS, summary).detail("resolver").retry(Retry::Futile("new pods would ask it too"));
    Some(
        finding
            .blaming(Culprit::in_pod_spec(snapshot, caller.pod, "dnsPolicy"))
            .advise(format!("set dnsPolicy to {right}")),
    )
}

fn at_service(
    caller: &Caller,
    address: &Address,
    service: &Service,
    pod: Option<&str>,
    symptom: Option<Symptom>,
) -> Option<Obstacle> {
    let (analyzer, has_answered) = (caller.analyzer, symptom == Some(Symptom::ServerError));
    if let Some(finding) = contradiction(caller, address, service).filter(|_| !has_answered) {
        return Some(Obstacle::own(finding));
    }
    let after = |behind: Behind, detail, otherwise: bool| match behind {
        Behind::Failure(root) if leads_back(&root, caller) => otherwise.then_some(Obstacle::Loop),
        Behind::Failure(root) => Some(Obstacle::Root { root, detail }),
        Behind::Loop if otherwise => Some(Obstacle::Loop),
        Behind::Loop | Behind::Nothing => otherwise.then_some(Obstacle::Starting),
    };
    let endpoints = endpoints::of(analyzer, service);
    let is_named = |it: &&Pod| Some(it.metadata.name.as_str()) == pod || Some(it.spec.hostname.as_str()) == pod;
    let named = analyzer.links.directory.pods_selected_by(service).into_iter().find(is_named);
    match endpoints {
        Endpoints::Broken(root) | Endpoints::Idle(root) => {
            Some(Obstacle::Root { root: root.into(), detail: Some("no-endpoints") })
        }
        _ if let Some(named) = named.filter(|named| !named.is_ready()) => {
            after(backends::of_pods(analyzer, &[named]), Some("no-endpoints"), true)
        }
        Endpoints::Unready(pods) => after(backends::of_pods(analyzer, &pods), Some("no-endpoints"), true),
        Endpoints::NotCreated(workload) => after(backends::of_workload(analyzer, workload), Some("no-endpoints"), true),
        Endpoints::Ready(_) if symptom.is_some_and(Symptom::is_of_lookup) => None,
        Endpoints::Ready(pods) if has_answered => after(backends::of_pods(analyzer, &pods), None, false),
        Endpoints::Ready(pods) => {
            let only_port = service.spec.ports.first().filter(|_| service.spec.ports.len() == 1).map(|it| it.port);
            let called = address.port.or(only_port).filter(|_| symptom.is_some());
            if let Some(root) = target_port::check(analyzer, service, &pods, called) {
                let detail = if root.cause == NO_ENDPOINTS { "no-endpoints" } else { "wrong-port" };
                return Some(Obstacle::Root { root: root.into(), detail: Some(detail) });
            }
            if let Some(finding) = policies::check(caller, address, service, &pods) {
                return Some(Obstacle::own(finding));
            }
            let called = called?;
            // A pod that keeps crashing is Ready between its crashes. Judging it also reads its log.
            let failure = after(backends::of_pods(analyzer, &pods), Some("no-endpoints"), false);
            let is_down = |it: &Obstacle| matches!(it, Obstacle::Root { root, .. } if root.exit.is_some());
            failure.filter(is_down).or_else(|| bound_to_loopback(caller, service, &pods, called).map(Obstacle::own))
        }
        Endpoints::Unknown => None,
    }
}

/// Whether `root` is itself a victim of the caller.
fn leads_back(root: &Finding, caller: &Caller) -> bool {
    let (pod, workload) = (caller.pod.subject(), Some(caller.workload()));
    let mut chain = root.and_roots().skip(1);
    chain.any(|above| above.subjects.contains(&pod) || above.workload == workload && root.workload != workload)
}

/// The address has a port that its Service lacks.
pub fn contradiction(caller: &Caller, address: &Address, service: &Service) -> Option<Finding> {
    let has_own_ports = !service.is_external() && !service.spec.ports.is_empty();
    let port = address.port.filter(|port| has_own_ports && !service.has_port(*port))?;
    let is_open = |pod: &&Pod| declared(pod).next().is_none() || declared(pod).any(|it| it.container_port == port);
    // Any port of a headless Service's pods can be called, so only those pods can contradict it.
    let pods = service.is_headless().then(|| caller.analyzer.links.directory.pods_selected_by(service));
    match pods {
        Some(pods) if pods.is_empty() || pods.iter().any(is_open) => None,
        Some(_) => Some(misaddressed::wrong_port(caller, address, service, port).likely()),
        None => Some(misaddressed::wrong_port(caller, address, service, port)),
    }
}

fn bound_to_loopback(caller: &Caller, service: &Service, pods: &[&Pod], called: u16) -> Option<Finding> {
    let (snapshot, pod) = (caller.analyzer.snapshot, pods.first()?);
    let target = service.spec.ports.iter().find(|port| port.port == called)?.target().number(declared(pod))?;
    let said: Vec<_> = announced(snapshot, pod).into_iter().filter(|it| it.port == target).collect();
    let first = said.first().filter(|_| said.iter().all(|it| it.is_loopback) && pod.spec.containers.len() == 1)?;
    // The kubelet probes from outside the pod too.
    if probed(pod).contains(&target) {
        return None;
    }
    let summary = format!("the pods of service {} listen on their loopback address only", service.name());
    let finding = Finding::new(UNREACHABLE, summary).detail("loopback").supported_by(first.evidence.clone());
    let finding = finding.retry(Retry::Futile("they would still take no call from another pod"));
    Some(finding.blaming(Culprit::workload(snapshot, pod)).advise(format!("make them listen on 0.0.0.0:{target}")))
}

impl<'c, 'a> Caller<'c, 'a> {
    pub fn namespace(&self) -> &'c str {
        &self.pod.metadata.namespace
    }

    pub fn workload(&self) -> Subject {
        Culprit::workload(self.analyzer.snapshot, self.pod).object
    }

    /// `deployment web`.
    pub fn name(&self) -> String {
        self.workload().local()
    }

    pub fn kubectl_in<'k>(&'k self, namespace: &'k str) -> Kubectl<'k> {
        Kubectl::new(self.analyzer.snapshot, namespace)
    }

    pub fn resolve(&self, address: &Address) -> Host<'c, 'a> {
        let is_live = self.analyzer.snapshot.is_collecting_queries();
        names::resolve(&self.analyzer.links.directory, self.namespace(), address, is_live)
    }

    /// The setting that gives `address`.
    pub fn setting(&self, address: &Address) -> Option<&Setting<'c>> {
        let has_host =
            |it: &&Setting| it.address.host == address.host || it.address.is_loopback() && address.is_loopback();
        let mut with_host = self.settings.iter().filter(has_host);
        let with_port = with_host.clone().find(|it| it.address.port == address.port);
        with_port.or_else(|| with_host.find(|it| it.address.port.is_none() || address.port.is_none()))
    }

    pub fn quoting_setting(&self, finding: Finding, address: &Address) -> Finding {
        self.setting(address).into_iter().flat_map(Setting::evidence).fold(finding, Finding::supported_by)
    }

    /// Blames whatever gives `address`, and says how to make it `right`.
    pub fn correct(&self, finding: Finding, address: &Address, right: Option<&Address>) -> Finding {
        let snapshot = self.analyzer.snapshot;
        if let Some(setting) = self.setting(address) {
            let right = right.map(|right| Address { port: right.port.or(setting.address.port), ..right.clone() });
            return setting.correct(finding, snapshot, self.pod, right.as_ref());
        }
        let to = right.map(|right| format!(" to {right}")).unwrap_or_default();
        let advice = format!("correct the address{to}; it comes from a Secret, the image or the program's default");
        finding.blaming(Culprit::workload(snapshot, self.pod)).advise(advice)
    }
}
