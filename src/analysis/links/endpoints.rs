//! Whether a Service has ready pods, and why not.

use super::directory::{Directory, FOR_BACKENDS, Template};
use super::listening::declared;
use super::names::{is_typo, is_variant};
use crate::analysis::Analyzer;
use crate::k8s::{Labels, Object, Pod, Service};
use crate::kubectl::Kubectl;
use crate::rules::causes::service::NO_ENDPOINTS;
use crate::rules::{Culprit, Evidence, Finding};
use crate::snapshot::{ListFilter, Query, Snapshot};

pub enum Endpoints<'d> {
    /// Its ready pods or, where those were not read, their templates. Empty if only their number is known.
    Ready(Vec<&'d Pod>),
    /// It selects pods, and none of them is ready.
    Unready(Vec<&'d Pod>),
    /// It selects the pods of this workload, which should have some.
    NotCreated(&'d Object),
    /// It selects nothing that runs, and something shows that it was meant to.
    Broken(Finding),
    /// It selects nothing that runs, which is a fault only if it is called.
    Idle(Finding),
    Unknown,
}

pub fn of<'d>(analyzer: &'d Analyzer, service: &Service) -> Endpoints<'d> {
    let (snapshot, directory, namespace) = (analyzer.snapshot, &analyzer.links.directory, service.namespace());
    if service.is_external() {
        return Endpoints::Ready(Vec::new());
    }
    if service.spec.selector.is_empty() {
        return without_selector(analyzer, service);
    }
    let listed = snapshot.ask(Query::pods(Some(namespace), ListFilter::Labels(service.selector())), FOR_BACKENDS);
    if snapshot.coverage.from_cluster && !listed.is_known() {
        return Endpoints::Unknown;
    }
    let pods = directory.pods_selected_by(service);
    let ready: Vec<&Pod> = pods.iter().copied().filter(|pod| pod.is_ready()).collect();
    if !ready.is_empty() {
        return Endpoints::Ready(ready);
    }
    let templates = || directory.templates(namespace).iter().filter(|it| service.selects(&it.pod.metadata.labels));
    let has_all_pods = listed.is_known() && !directory.is_triaged(namespace);
    let addresses = if has_all_pods { Some(0) } else { directory.ready_addresses(service) };
    let has_ready_pods = |it: &&Template| it.workload.number("/status/readyReplicas") > Some(0) && !has_all_pods;
    if addresses > Some(0) && !service.spec.publish_not_ready_addresses || templates().any(|it| has_ready_pods(&it)) {
        return Endpoints::Ready(templates().filter(has_ready_pods).map(|it| &it.pod).collect());
    }
    let has_workloads = directory.ask_for_workloads(namespace);
    if !pods.is_empty() {
        return Endpoints::Unready(pods);
    }
    if let Some(wanting) = templates().find(|it| it.workload.number("/spec/replicas") != Some(0)) {
        return Endpoints::NotCreated(wanting.workload);
    }
    if addresses > Some(0) {
        return Endpoints::Unknown;
    }
    if let Some(template) = templates().next() {
        return Endpoints::Idle(scaled_to_zero(snapshot, service, template.workload));
    }
    let near = nearest(directory, service);
    if addresses.is_none() && (near.is_none() || snapshot.coverage.from_cluster) {
        return Endpoints::Unknown;
    }
    let finding = selects_nothing(snapshot, service, near.as_ref(), has_workloads);
    let finding = if addresses.is_none() { finding.likely() } else { finding };
    if near.is_some_and(|near| near.is_meant) { Endpoints::Broken(finding) } else { Endpoints::Idle(finding) }
}

/// For a Service whose pods do not serve its target port: it may be meant for its namesake, which no Service selects.
pub fn selects_others(analyzer: &Analyzer, service: &Service) -> Option<Finding> {
    let directory = &analyzer.links.directory;
    directory.ask_for_workloads(service.namespace());
    let is_meant = |pod: &&&Pod| {
        let mut targets = service.spec.ports.iter().filter_map(|port| port.target().number(declared(pod)));
        pod.metadata.labels.values().any(|value| value == service.name())
            && targets.any(|target| declared(pod).any(|port| port.container_port == target))
            && !directory.is_served(service.namespace(), &pod.metadata.labels)
    };
    let pod = directory.pods(service.namespace()).iter().find(is_meant)?;
    let selector = selector_for(service, &pod.metadata.labels);
    let near = Near { name: format!("pod {}", pod.metadata.name), pod, selector, is_meant: true };
    let summary =
        format!("service {} selects {}, whose pods do not serve its port", service.name(), service.selector());
    Some(Finding { summary, ..selects_nothing(analyzer.snapshot, service, Some(&near), true) })
}

fn about(service: &Service, summary: String) -> Finding {
    Finding::new(NO_ENDPOINTS, summary).about(service.subject())
}

/// Its addresses are someone else's to keep.
fn without_selector<'d>(analyzer: &'d Analyzer, service: &Service) -> Endpoints<'d> {
    match analyzer.links.directory.ready_addresses(service) {
        Some(0) => Endpoints::Idle(
            about(service, format!("service {} has neither a selector nor an endpoint", service.name()))
                .detail("selector")
                .blaming(Culprit::in_field(service.subject(), "spec.selector"))
                .quoting(Evidence::field("spec.selector", "<none>"))
                .advise("give it a selector, or an EndpointSlice with the addresses that it stands for"),
        ),
        Some(_) => Endpoints::Ready(Vec::new()),
        None => Endpoints::Unknown,
    }
}

fn scaled_to_zero(snapshot: &Snapshot, service: &Service, workload: &Object) -> Finding {
    let owner = workload.subject();
    let command = Kubectl::new(snapshot, &owner.namespace).command("scale", &[&owner.kubectl_name(), "--replicas=1"]);
    about(service, format!("service {} has no pods, because {} is scaled to zero", service.name(), owner.local()))
        .detail("scaled-to-zero")
        .quoting(Evidence::field(format!("spec.replicas of {}", owner.local()), "0"))
        .blaming(Culprit::in_field(owner, "spec.replicas"))
        .suggest("unless it was stopped on purpose, scale it up:", command)
}

struct Near<'d> {
    /// `pod db-0`, or `deployment db`.
    name: String,
    pod: &'d Pod,
    /// The selector that would match it.
    selector: Labels,
    /// No other explanation is likely, such as a canary that is not running.
    is_meant: bool,
}

/// The pod that the selector most plausibly stands for.
fn nearest<'d>(directory: &'d Directory, service: &Service) -> Option<Near<'d>> {
    let namespace = service.namespace();
    let of_pods = directory.pods(namespace).iter().map(|pod| {
        let owner = pod.metadata.owner().map_or(&pod.metadata.name, |owner| &owner.name);
        let hash = pod.metadata.label("pod-template-hash").unwrap_or_default();
        (format!("pod {}", pod.metadata.name), owner.trim_end_matches(hash).trim_end_matches('-'), *pod)
    });
    let of_templates = (directory.templates(namespace).iter())
        .map(|it| (it.workload.subject().local(), it.workload.metadata.name.as_str(), &it.pod));
    let scored = of_pods.chain(of_templates).filter_map(|(name, workload, pod)| {
        let labels = &pod.metadata.labels;
        let pairs = || service.spec.selector.iter();
        let is_equal = |(key, value): &(&String, &String)| labels.get(*key) == Some(value);
        let has_typo = |(key, value): &(&String, &String)| labels.get(*key).is_some_and(|own| is_typo(own, value));
        let is_alike = |(key, value): &(&String, &String)| {
            labels.get(*key).is_some_and(|own| is_variant(own, value)) || labels.values().any(|own| own == *value)
        };
        let is_served = directory.is_served(namespace, labels);
        let is_namesake = workload == service.name() || labels.values().any(|value| value == service.name());
        let is_mistyped = pairs().all(|pair| is_equal(&pair) || has_typo(&pair));
        let alike = pairs().filter(|pair| is_equal(pair) || is_alike(pair)).count();
        let declared = || pod.spec.all_containers().flat_map(|container| &container.ports);
        let targets = || service.spec.ports.iter().filter_map(|port| port.target().number(declared()));
        let has_port = targets().any(|target| declared().any(|port| port.container_port == target));
        let is_related = alike > 0 || is_variant(workload, service.name());
        let is_meant = is_namesake || is_mistyped || !is_served && is_related && has_port;
        let score = (is_meant, is_mistyped && is_namesake, !is_served, is_namesake, is_mistyped, alike, pod.is_ready());
        (is_meant || !is_served && (has_port || is_related))
            .then(|| (score, Near { name, pod, selector: selector_for(service, labels), is_meant }))
    });
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, near)| near)
}

/// The Service's own keys with the pod's values where it has them all, and else the labels that all its replicas share.
fn selector_for(service: &Service, labels: &Labels) -> Labels {
    let selector = &service.spec.selector;
    let has_all_keys = selector.keys().all(|key| labels.contains_key(key));
    let mut labels = shared_labels(labels);
    labels.retain(|key, _| !has_all_keys || selector.contains_key(key));
    labels
}

/// Without those that controllers give to one revision, one run or one replica.
pub fn shared_labels(labels: &Labels) -> Labels {
    let mut shared = labels.clone();
    shared.retain(|key, _| !["-hash", "/pod-name", "/pod-index", "controller-uid"].iter().any(|it| key.ends_with(it)));
    shared
}

fn selects_nothing(snapshot: &Snapshot, service: &Service, near: Option<&Near>, has_workloads: bool) -> Finding {
    let (name, kubectl) = (service.name(), Kubectl::new(snapshot, service.namespace()));
    let finding = about(service, format!("service {name} selects {}, and no pod has it", service.selector()))
        .blaming(Culprit::in_field(service.subject(), "spec.selector"))
        .quoting(Evidence::field("spec.selector", service.selector()));
    let Some(near) = near.filter(|near| !near.selector.is_empty()) else {
        // Without the namespace's workloads, one that is scaled to zero looks the same.
        let finding = if has_workloads || near.is_some() { finding.detail("selector") } else { finding };
        let pods = kubectl.command("get pods", &["--show-labels"]);
        return finding.suggest("deploy what it should select, or correct the selector; to see the labels:", pods);
    };
    let pairs: Vec<String> = near.selector.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let (selector, state) = (pairs.join(","), if near.pod.is_ready() { "is Ready, with" } else { "has" });
    let advice = match near.is_meant {
        true => "correct the selector, here and in its manifest:",
        false => "if that is what it should select, correct the selector, here and in its manifest:",
    };
    let command = kubectl.command("set selector", &[&format!("service/{name}"), &selector]);
    finding.detail("selector").note(format!("{} {state} {selector}", near.name)).suggest(advice, command)
}
