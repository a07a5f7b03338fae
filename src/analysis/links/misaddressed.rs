//! Addresses that lead to no Service's port: a name that none has, another port, or the pod's own loopback.

use super::directory::Template;
use super::listening::{declared, is_given, probed};
use super::names::{is_typo, is_variant};
use super::trace::{Caller, State};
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
        .or_else(|| named_by_setting(caller, address))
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
    if !others_calling(caller, name, |_| true).is_empty() {
        return Some(create(caller, finding, missing, address, None));
    }
    let finding = caller.correct(finding, address, None).or_advise(format!("create service {name}"));
    let names = some_of(directory.services(namespace).iter().map(Service::name), 8);
    Some(if names.is_empty() { finding } else { finding.note(format!("the Services there are {names}")) })
}

/// The Service that the setting is named after, as `CART_ADDR` is after `cart`, if it has the address's port.
fn named_by_setting<'c>(caller: &Caller<'c, '_>, address: &Address) -> Option<&'c Service<'c>> {
    let (setting, port) = (caller.setting(address)?, address.port?);
    let mut services = caller.analyzer.links.directory.services(caller.namespace()).iter();
    services.find(|service| setting.is_named_after(service.name()) && service.has_port(port))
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
    if let Some(meant) = named_by_setting(caller, address) {
        let finding = finding.note(format!("service {} has port {port}", meant.name()));
        return caller.correct(finding, address, Some(&Address::new(meant.name(), Some(port))));
    }
    let agreeing = others_calling(caller, name, |other| other == Some(port));
    let is_in_use = !others_calling(caller, name, |other| other.is_some_and(|port| service.has_port(port))).is_empty();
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

/// A few of the namespace's other workloads whose settings have that Service's name with such a port.
fn others_calling(caller: &Caller, name: &str, is_port: impl Fn(Option<u16>) -> bool) -> Vec<Subject> {
    let (analyzer, own) = (caller.analyzer, caller.workload());
    let clients = analyzer.links.clients.of(analyzer, caller.namespace());
    let others = clients.get(name).into_iter().flatten().filter(|it| is_port(it.port) && it.workload != own);
    others.take(3).map(|client| client.keep(analyzer, name).workload.clone()).collect()
}

/// A call to localhost that no container of the pod seems to answer.
pub fn loopback(caller: &Caller, address: &Address) -> Option<Finding> {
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
    let is_set = setting.is_some_and(|setting| !setting.is_in_command());
    // Libraries try their default, which is localhost, and a running program may do without them.
    if offering.is_empty() && !(caller.state == State::Exited && is_set)
        || caller.state == State::Running && setting.is_none()
    {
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
