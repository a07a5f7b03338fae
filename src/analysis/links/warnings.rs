//! Services and addresses that are wrong although nothing is seen failing of them.

use std::collections::{HashMap, HashSet};

use super::endpoints::{self, Endpoints};
use super::lead::is_telemetry;
use super::names::Host;
use super::settings::{self, FOR_SETTINGS};
use super::target_port;
use super::trace::{Caller, Obstacle, State, contradiction, trace};
use crate::analysis::{Analyzer, Assessment};
use crate::k8s::{Kind, Pod, Service, Subject};
use crate::rules::{Culprit, Finding};
use crate::snapshot::Query;

/// `whole` holds the findings of everything that was selected.
pub fn add(analyzer: &Analyzer, whole: &mut Assessment) {
    let (snapshot, directory) = (analyzer.snapshot, &analyzer.links.directory);
    let selection = &snapshot.selection;
    if selection.is_unfiltered() {
        snapshot.ask(Query::list(Kind::SERVICE, selection.namespace.as_deref()), super::directory::FOR_SERVICES);
    }
    let (mut warnings, mut callers) = (Vec::new(), HashMap::new());
    for pod in directory.one_pod_of_each_owner() {
        let namespace = &pod.metadata.namespace;
        if !selection.is_unfiltered() {
            directory.ask_for_services(namespace);
        }
        if !directory.services(namespace).is_empty() {
            warnings.extend(of_settings(analyzer, pod, &mut callers));
        }
    }
    if selection.is_unfiltered() {
        let mut services: Vec<&Service> = directory.all_services().values().flatten().collect();
        services.retain(|service| selection.covers_namespace(service.namespace()));
        services.sort_by_key(|service| (service.namespace(), service.name()));
        let broken = services.into_iter().filter_map(|it| of_service(analyzer, it, callers.get(&it.subject())));
        warnings.splice(..0, broken.collect::<Vec<_>>());
    }
    let chains = whole.findings.iter().flat_map(Finding::and_roots);
    let mut told: HashSet<Option<Culprit>> = chains.map(|finding| finding.culprit.clone()).collect();
    warnings.retain(|warning| told.insert(warning.culprit.clone()));
    // What a sure sign shows comes before what may be on purpose.
    warnings.sort_by_key(|warning| !warning.is_certain());
    whole.warnings.append(&mut warnings);
}

fn of_service(analyzer: &Analyzer, service: &Service, caller: Option<&Subject>) -> Option<Finding> {
    if service.spec.selector.is_empty() && caller.is_none() {
        return None;
    }
    match endpoints::of(analyzer, service) {
        Endpoints::Broken(finding) => Some(finding),
        Endpoints::Idle(finding) => Some(finding.note(format!("{} has its address", caller?.local()))),
        Endpoints::Ready(pods) => target_port::check(analyzer, service, &pods, None),
        Endpoints::Unready(_) | Endpoints::NotCreated(_) | Endpoints::Unknown => None,
    }
}

/// Also notes in `callers` one workload for each Service that the pod's settings name.
fn of_settings(analyzer: &Analyzer, pod: &Pod, callers: &mut HashMap<Subject, Subject>) -> Vec<Finding> {
    let snapshot = analyzer.snapshot;
    let need = analyzer.links.directory.is_sampled(pod).then_some(FOR_SETTINGS);
    let mut warnings = Vec::new();
    for container in &pod.spec.containers {
        let settings = settings::of(snapshot, pod, container, need, false);
        let caller = Caller { analyzer, pod, settings, state: State::Running };
        for setting in caller.settings.iter().filter(|setting| !setting.address.is_loopback()) {
            let address = &setting.address;
            // A name in another namespace is worth a request only once a call to it has failed.
            if address.host.contains('.') && !analyzer.links.directory.is_near(caller.namespace(), &address.host) {
                continue;
            }
            let warning = match caller.resolve(address) {
                Host::Service { service, .. } => {
                    setting.keep();
                    callers.entry(service.subject()).or_insert_with(|| caller.workload());
                    // A server's own settings also name the ports that it offers only to its peers.
                    contradiction(&caller, address, service).filter(|_| !service.selects(&pod.metadata.labels))
                }
                Host::Missing { .. } if !is_telemetry(address) => match trace(&caller, address, None) {
                    Some(Obstacle::Own(finding)) => Some(*finding),
                    _ => None,
                },
                _ => None,
            };
            let about = |warning: Finding| Finding {
                workload: snapshot.top_owner(&pod.metadata),
                failed_container: Some(container.name.clone()),
                error_message: warning.evidence.last().map(|evidence| evidence.text.clone()),
                ..warning.about(caller.workload())
            };
            warnings.extend(warning.map(about));
        }
    }
    warnings
}
