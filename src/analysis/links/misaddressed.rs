//! Addresses that lead to no Service's port: a name that none has, another port, or the pod's own loopback.

use super::directory::Template;
use super::listening::{declared, is_given, probed};
use super::names::{Host, is_typo, is_variant};
use super::settings;
use super::trace::Caller;
use crate::failure::closest;
use crate::k8s::{Address, Kind, Service, Subject};
use crate::rules::causes::connection::{DNS, UNREACHABLE};
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::snapshot::{Need, Query};
use crate::text::some_of;

const FOR_NAMESAKES: Need = Need::new("whether another namespace has a Service of that name");
const RETRY: Retry = Retry::Futile("new pods would use the same address");

/// Unless its lookup `has_failed`, a name needs a sign that it is a mistake: settings often name parts that are optional.
pub fn no_such_service(caller: &Caller, address: &Address, missing: &Subject, has_failed: bool) -> Option<Finding> {
    let (directory, own) = (&caller.analyzer.links.directory, caller.namespace());
    let Subject { namespace, name, .. } = missing;
    let place = if namespace == own { String::new() } else { format!(" in namespace {namespace}") };
    let summary = format!("{} calls {}, and there is no service {name}{place}", caller.name(), address.host);
    let finding = Finding::new(DNS, summary).detail("no-such-service").retry(RETRY);
    let fits = |service: &&Service| service.is_headless() || address.port.is_none_or(|port| service.has_port(port));
    let local = || directory.services(namespace).iter().filter(fits);
    let corrected = |finding: Finding, service: &Service| {
        let is_here = service.namespace() == own;
        let host = match (service.namespace() == namespace, address.host.split_once(name.as_str())) {
            (true, Some((pod, rest))) if !pod.is_empty() || !rest.is_empty() => {
                format!("{pod}{}{rest}", service.name())
            }
            _ if is_here => service.name().to_owned(),
            _ => format!("{}.{}", service.name(), service.namespace()),
        };
        let noted = finding.note(format!(
            "there is a {}",
            if is_here { service.subject().local() } else { service.subject().to_string() }
        ));
        caller.correct(noted, address, Some(&Address::new(&host, address.port)))
    };
    if has_failed {
        directory.ask_for_workloads(namespace);
    }
    if let Some(template) = directory.templates(namespace).iter().find(|it| is_named(it, name)) {
        return Some(match local().find(|service| service.selects(&template.pod.metadata.labels)) {
            Some(service) => corrected(finding, service),
            None => create(caller, finding, missing, address, Some(template)),
        });
    }
    let is_unserved_namesake = |pod: &&crate::k8s::Pod| {
        pod.metadata.labels.values().any(|value| value == name) && !directory.is_served(namespace, &pod.metadata.labels)
    };
    if directory.pods(namespace).iter().any(is_unserved_namesake) {
        return Some(create(caller, finding, missing, address, None));
    }
    let is_own = |service: &&Service| service.selects(&caller.pod.metadata.labels);
    let mistyped = local().filter(|service| is_typo(service.name(), name));
    let near = (mistyped.min_by_key(|service| strsim::damerau_levenshtein(service.name(), name)))
        .or_else(|| directory.service(own, name))
        .or_else(|| local().filter(|it| is_variant(it.name(), name) && !is_own(it)).max_by_key(|it| it.name().len()));
    if let Some(service) = near {
        return Some(corrected(finding, service));
    }
    if !has_failed {
        return None;
    }
    caller.analyzer.snapshot.ask(Query::list(Kind::SERVICE, None), FOR_NAMESAKES);
    let elsewhere: Vec<_> = directory.all_services().values().flatten().filter(|it| it.name() == name).collect();
    let resembling = closest(name, local().map(Service::name)).and_then(|close| directory.service(namespace, close));
    if let Some(service) = elsewhere.first().copied().filter(|_| elsewhere.len() == 1).or(resembling) {
        return Some(corrected(finding, service));
    }
    if !others_calling(caller, |other| other.host == address.host).is_empty() {
        return Some(create(caller, finding, missing, address, None));
    }
    let finding = caller.correct(finding, address, None).or_advise(format!("create service {name}"));
    let names = some_of(directory.services(namespace).iter().map(Service::name), 8);
    Some(if names.is_empty() { finding } else { finding.note(format!("the Services there are {names}")) })
}

fn is_named(template: &Template, name: &str) -> bool {
    let app = ["app", "app.kubernetes.io/name"].into_iter().filter_map(|key| template.pod.metadata.label(key));
    app.chain([template.workload.metadata.name.as_str(), template.workload.text("/spec/serviceName")])
        .any(|it| it == name)
}

fn create(caller: &Caller, finding: Finding, missing: &Subject, address: &Address, of: Option<&Template>) -> Finding {
    let finding = caller.quoting_setting(finding, address).blaming(Culprit::new(missing.clone()));
    let finding = finding.retry(Retry::Futile("the Service would still be missing"));
    let Some(Template { workload, pod }) = of else { return finding.advise(format!("create {}", missing.local())) };
    let finding = finding.note(format!("{} has no Service", workload.subject().local()));
    let ports: Vec<u16> = declared(pod).map(|port| port.container_port).collect();
    let target = address.port.filter(|port| ports.is_empty() || ports.contains(port)).or(ports.first().copied());
    match (address.port.or(target), target) {
        // `kubectl expose` takes no other kind of workload.
        (Some(port), Some(target)) if workload.is(Kind::DEPLOYMENT) => {
            let flags =
                [format!("--name={}", missing.name), format!("--port={port}"), format!("--target-port={target}")];
            let words = [&workload.subject().kubectl_name(), flags[0].as_str(), &flags[1], &flags[2]];
            let command = caller.kubectl_in(&missing.namespace).command("expose", &words);
            finding.suggest("apply the Service's manifest, or create it:", command)
        }
        _ => finding.advise(format!("apply the manifest of {}", missing.local())),
    }
}

/// The address has a port that the Service lacks.
pub fn wrong_port(caller: &Caller, address: &Address, service: &Service, port: u16) -> Finding {
    let ports = &service.spec.ports;
    let (name, listed) = (service.name(), some_of(ports.iter().map(|it| it.port), 5));
    let summary = format!("{} calls {name} on port {port}, and that Service has only {listed}", caller.name());
    let finding = Finding::new(UNREACHABLE, summary).detail("wrong-port").retry(RETRY);
    let finding = finding.supported_by(Evidence::field(format!("ports of service {name}"), listed));
    let is_it =
        |other: &Address| matches!(caller.resolve(other), Host::Service { service, .. } if service.name() == name);
    let agreeing = others_calling(caller, |other| other.port == Some(port) && is_it(other));
    let is_in_use =
        !others_calling(caller, |it| it.port.is_some_and(|port| service.has_port(port)) && is_it(it)).is_empty();
    let targeting = ports.iter().position(|it| it.target().number([]) == Some(port));
    let meant = targeting.or((ports.len() == 1).then_some(0));
    if agreeing.is_empty() || is_in_use {
        return caller.correct(
            finding,
            address,
            meant.map(|it| Address::new(&address.host, Some(ports[it].port))).as_ref(),
        );
    }
    let field = meant.map_or("spec.ports".to_owned(), |index| format!("spec.ports[{index}].port"));
    let finding = (caller.quoting_setting(finding, address))
        .blaming(Culprit::in_field(service.subject(), field))
        .note(format!("that port is also in the settings of {}", some_of(agreeing.iter().map(Subject::local), 3)));
    let Some(index) = meant else { return finding.advise(format!("add port {port} to service {name}")) };
    let patch = serde_json::json!([{"op": "replace", "path": format!("/spec/ports/{index}/port"), "value": port}]);
    let words = [name, "--type", "json", "-p", &patch.to_string()];
    let command = caller.kubectl_in(service.namespace()).command("patch service", &words);
    finding.suggest("give the Service the port that its clients use, here and in its manifest:", command)
}

/// The other workloads of the namespace that have such an address among their settings.
fn others_calling(caller: &Caller, is_wanted: impl Fn(&Address) -> bool) -> Vec<Subject> {
    let (snapshot, directory) = (caller.analyzer.snapshot, &caller.analyzer.links.directory);
    let mut others = Vec::new();
    for pod in directory.pods(caller.namespace()) {
        let workload = Culprit::workload(snapshot, pod).object;
        if workload == caller.workload() || others.contains(&workload) {
            continue;
        }
        let mut all =
            pod.spec.all_containers().flat_map(|container| settings::of(snapshot, pod, container, None, false));
        // Those that read one ConfigMap share one mistake.
        if let Some(setting) = all.find(|it| is_wanted(&it.address) && !it.is_shared()) {
            setting.keep();
            others.push(workload);
        }
    }
    others
}

/// A call to localhost that no container of the pod seems to answer.
pub fn loopback(caller: &Caller, address: &Address, has_exited: bool) -> Option<Finding> {
    let (pod, directory, port) = (caller.pod, &caller.analyzer.links.directory, address.port?);
    let is_served_here = declared(pod).any(|it| it.container_port == port) || probed(pod).contains(&port);
    if is_served_here || pod.spec.host_network || pod.spec.containers.len() > 1 && is_given(pod, port) {
        return None;
    }
    directory.ask_for_services(caller.namespace());
    let services = directory.services(caller.namespace()).iter();
    let mut offering: Vec<_> = services.filter(|it| it.has_port(port) && !it.selects(&pod.metadata.labels)).collect();
    let setting = caller.setting(address);
    if let Some(named) = offering.iter().position(|it| setting.is_some_and(|setting| setting.is_named_after(it.name())))
    {
        offering = vec![offering[named]];
    }
    if offering.iter().any(|service| !service.is_headless()) {
        offering.retain(|service| !service.is_headless());
    }
    // A program may also start a server of its own, and call that.
    if offering.is_empty() && !(has_exited && setting.is_some_and(|setting| !setting.is_in_command())) {
        return None;
    }
    let summary =
        format!("{} calls {address}, which is its own pod, and nothing there serves that port", caller.name());
    let finding = Finding::new(UNREACHABLE, summary).detail("loopback").retry(RETRY);
    Some(match offering.as_slice() {
        [] => caller.correct(finding.likely(), address, None),
        [only] => {
            let finding = finding.note(format!("service {} has port {port}", only.name()));
            caller.correct(finding, address, Some(&Address::new(only.name(), Some(port))))
        }
        several => {
            let names = some_of(several.iter().map(|service| service.name()), 5);
            caller.correct(finding.note(format!("the Services with port {port} are {names}")), address, None)
        }
    })
}
