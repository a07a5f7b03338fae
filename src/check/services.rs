//! Whether each Service of the input would lead to a pod, and to a port that the pod serves.

use serde::Deserialize;

use super::plan::Submitted;
use super::results::Topic;
use super::{Plan, Results};
use crate::analysis::listening::{declared, is_given, probed};
use crate::k8s::{Kind, Labels, Pod, PortRef, Service, ServicePort, protocol_or_tcp};
use crate::rules::causes::service::{NO_ENDPOINTS, WRONG_PORT};
use crate::rules::{Evidence, Finding};
use crate::text::some_of;

/// Parts of the keys of the labels that controllers put on their pods.
const SET_BY_CONTROLLERS: [&str; 11] = [
    "statefulset.kubernetes.io/",
    "apps.kubernetes.io/",
    "batch.kubernetes.io/",
    "ray.io/",
    "kubeflow.org/",
    "sigs.k8s.io/",
    "volcano.sh/",
    "tekton.dev/",
    "argoproj.io/",
    "kserve.io/",
    "sparkoperator.k8s.io/",
];

pub fn check(plan: &Plan, results: &mut Results) {
    let all: Vec<(Pod, bool)> =
        plan.pods.iter().map(|pod| (pod.view(), pod.is_partial || is_operated(plan, pod))).collect();
    for object in plan.of_kind(Kind::SERVICE) {
        let view = object.view();
        let Some(service) = Service::of(&view).filter(|it| !it.spec.selector.is_empty() && !it.is_external()) else {
            continue;
        };
        let beside = all.iter().filter(|(pod, _)| pod.metadata.namespace == service.namespace());
        let (selected, others): (Vec<_>, Vec<_>) =
            beside.partition(|(pod, _)| may_select(&service, &pod.metadata.labels));
        let listed = plan.facts.list(Kind::POD, service.namespace(), &service.selector());
        let running: Vec<Pod> = listed.items().iter().filter_map(|pod| Pod::deserialize(pod).ok()).collect();
        if selected.is_empty() && running.is_empty() {
            match listed.found() {
                Some(_) => results.warn(selects_nothing(object, &service, others.iter().map(|(pod, _)| pod))),
                None => {
                    results.unanswered(listed, "list the pods of", &object.subject, "whether it selects any");
                    continue;
                }
            }
        }
        results.checked(Topic::Service, &object.subject);
        // The pods that run now may be about to be replaced, and an operator adds ports of its own.
        let pods: Vec<&Pod> =
            if selected.is_empty() { running.iter().collect() } else { selected.iter().map(|(pod, _)| pod).collect() };
        if service.is_headless() || pods.is_empty() || selected.iter().any(|(_, is_operated)| *is_operated) {
            continue;
        }
        for (index, port) in service.spec.ports.iter().enumerate() {
            let Some((key, finding)) = check_port(&service, port, &pods) else { continue };
            let finding = object.at(&format!("spec.ports[{index}].{key}"), finding);
            // A port that is left over beside one that works stops nothing.
            let is_dead = service.spec.ports.iter().all(|port| check_port(&service, port, &pods).is_some());
            let is_served_now =
                running.iter().any(|pod| port.target().number(declared(pod)).is_some()) && object.live.is_none();
            if finding.is_certain() && is_dead && !is_served_now { results.add(finding) } else { results.warn(finding) }
        }
    }
}

fn is_operated(plan: &Plan, pod: &super::pods::PlannedPod) -> bool {
    crate::workloads::is_operated(plan.owner(pod).subject.kind)
}

fn may_select(service: &Service, labels: &Labels) -> bool {
    service.spec.selector.iter().all(|(key, value)| match labels.get(key) {
        Some(own) => own == value,
        None => SET_BY_CONTROLLERS.iter().any(|part| key.contains(part)),
    })
}

fn selects_nothing<'a>(object: &Submitted, service: &Service, pods: impl Iterator<Item = &'a Pod>) -> Finding {
    let selector = &service.spec.selector;
    let mut finding =
        Finding::new(NO_ENDPOINTS, format!("service {} selects no pod of the input or the cluster", service.name()))
            .detail("selector")
            .likely()
            .quoting(Evidence::field("selector", service.selector()))
            .advise("make its selector match the labels of the pod template");
    let likeness = |pod: &&Pod| {
        let labels = &pod.metadata.labels;
        selector.iter().filter_map(|(key, value)| Some(strsim::jaro(labels.get(key)?, value))).sum::<f64>()
    };
    if let Some(nearest) = pods.max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        let own = |key: &String| format!("{key}={}", nearest.metadata.label(key).unwrap_or("(none)"));
        let labels: Vec<String> = selector.keys().map(own).collect();
        finding = finding.supported_by(Evidence::field("labels of the nearest pod", labels.join(",")));
    }
    object.at("spec.selector", finding)
}

/// Also returns the field that is wrong.
fn check_port(service: &Service, port: &ServicePort, pods: &[&Pod]) -> Option<(&'static str, Finding)> {
    let ports = || pods.iter().flat_map(|pod| declared(pod));
    let (name, target, protocol) = (service.name(), port.target(), protocol_or_tcp(&port.protocol));
    let listed = ports()
        .map(|it| format!("{}/{} {}", it.container_port, protocol_or_tcp(&it.protocol), it.name).trim_end().to_owned());
    let evidence = Evidence::field(
        "ports of its pods",
        Some(some_of(listed, 6)).filter(|it| !it.is_empty()).unwrap_or("none".into()),
    );
    let wrong = |key: &'static str, detail: &str, how: String| {
        let finding = Finding::new(WRONG_PORT, format!("service {name} forwards port {} {how}", port.port));
        (
            key,
            finding
                .detail(detail)
                .quoting(evidence.clone())
                .advise(format!("set its {key} to the one that the pods serve")),
        )
    };
    let Some(number) = target.number(ports()) else {
        return matches!(target, PortRef::Name(_))
            .then(|| wrong("targetPort", "port", format!("to {target}, and its pods have no port of that name")));
    };
    let served: Vec<&str> =
        ports().filter(|it| it.container_port == number).map(|it| protocol_or_tcp(&it.protocol)).collect();
    let has_both = |other: &str| {
        service.spec.ports.iter().any(|it| it.target() == target && protocol_or_tcp(&it.protocol) == other)
    };
    let may_be_open =
        ports().next().is_none() || pods.iter().any(|pod| probed(pod).contains(&number) || is_given(pod, number));
    let (key, finding) = match served.first() {
        Some(right) if !served.contains(&protocol) && !has_both(right) => {
            wrong("protocol", "protocol", format!("over {protocol}, and its pods serve {right}"))
        }
        None if !may_be_open => wrong("targetPort", "port", format!("to {number}, which its pods do not declare")),
        _ => return None,
    };
    Some((key, finding.likely()))
}
