//! Probes that contradict their own container.

use serde::Deserialize;

use super::results::Topic;
use super::{Plan, Results, field};
use crate::analysis::listening::{declared, is_given};
use crate::k8s::{Container, Kind, Pod, PortRef, Probe, ProbeTarget, protocol_or_tcp};
use crate::rules::causes::probe::{NOT_READY, PROBE_KILLED};
use crate::rules::{Evidence, Finding};
use crate::text::{says, some_of};

pub fn check(plan: &Plan, results: &mut Results) {
    for planned in &plan.pods {
        let pod = planned.view();
        for (at, json) in planned.containers() {
            let container = Container::deserialize(json).unwrap_or_default();
            let mut told = Vec::new();
            for kind in ["startup", "liveness", "readiness"] {
                let path = format!("{at}.{kind}Probe");
                let Ok(probe) = Probe::deserialize(field::get(&planned.json, &path)) else { continue };
                let Some(target) = probe.target() else { continue };
                results.checked(Topic::Probe, format!("{} {} {path}", planned.owner, planned.role));
                let Some(Fault { key, detail, how, advice }) = fault(&pod, &container, &probe, target) else {
                    continue;
                };
                // A file of settings may have the port.
                if detail == "wrong-port"
                    && key == "port"
                    && matches!(target.port, PortRef::Number(it) if is_in_settings(plan, it))
                {
                    continue;
                }
                // The kubelet does not run a probe whose port it cannot find, so that one never passes and never kills.
                let cannot_run = target.port.number(&container.ports).is_none();
                if !cannot_run && told.contains(&how) {
                    continue;
                }
                told.push(how.clone());
                let cause = if kind == "readiness" || cannot_run { NOT_READY } else { PROBE_KILLED };
                let ports =
                    container.ports.iter().map(|it| format!("{} {}", it.container_port, it.name).trim_end().to_owned());
                let ports = Some(some_of(ports, 6)).filter(|it| !it.is_empty()).unwrap_or("none".to_owned());
                let finding = Finding::new(cause, format!("the {kind} probe of container {} {how}", container.name))
                    .detail(detail)
                    .quoting(Evidence::field("ports of the container", ports))
                    .advise(advice);
                let handler = if probe.http_get.is_some() {
                    "httpGet"
                } else if probe.grpc.is_some() {
                    "grpc"
                } else {
                    "tcpSocket"
                };
                let finding = plan.in_pod(planned, &format!("{path}.{handler}.{key}"), finding);
                match cannot_run {
                    true if kind != "liveness" && pod.spec.is_service() && !planned.is_partial => {
                        results.add_for(planned, finding)
                    }
                    true => results.warn(finding),
                    false => results.warn(finding.likely()),
                }
            }
        }
    }
}

fn is_in_settings(plan: &Plan, port: i64) -> bool {
    let files = plan.of_kind(Kind::CONFIG_MAP).filter_map(|it| it.json["data"].as_object()).flat_map(|it| it.values());
    let mut numbers = files.filter_map(|it| it.as_str()).flat_map(|text| text.split(|c: char| !c.is_ascii_digit()));
    numbers.any(|number| number.parse() == Ok(port))
}

struct Fault {
    /// The field of the probe's handler.
    key: &'static str,
    detail: &'static str,
    /// Completes "the probe ...".
    how: String,
    advice: &'static str,
}

fn fault(pod: &Pod, container: &Container, probe: &Probe, target: &ProbeTarget) -> Option<Fault> {
    const SET_PORT: &str = "give the probe a port that the container serves";
    let found = |key, detail, how, advice| Some(Fault { key, detail, how, advice });
    let number = match (target.port.number(&container.ports), &target.port) {
        (Some(number), _) => number,
        (None, PortRef::Name(name)) => {
            return found(
                "port",
                "wrong-port",
                format!("names port {name}, which the container does not have"),
                SET_PORT,
            );
        }
        // The server refuses that.
        (None, PortRef::Number(_)) => return None,
    };
    if matches!(target.host.as_str(), "localhost" | "127.0.0.1") && !pod.spec.host_network {
        return found(
            "host",
            "wrong-port",
            format!("calls {}, which for the kubelet is the node", target.host),
            "remove its host",
        );
    }
    // A program with several ports, or one for its metrics, often has one more for its health that it does not declare.
    let has_one_plain_port =
        matches!(&container.ports[..], [only] if !says(&only.name, &["*metric*", "*monitor*", "*prom*", "*webhook*"]));
    let same: Vec<_> = declared(pod).filter(|port| port.container_port == number).collect();
    match same.first() {
        _ if !target.host.is_empty() => None,
        None if !has_one_plain_port || is_given(pod, number) => None,
        None => found("port", "wrong-port", format!("calls port {number}, which the pod does not declare"), SET_PORT),
        Some(_) if same.iter().all(|port| protocol_or_tcp(&port.protocol) != "TCP") => found(
            "port",
            "wrong-protocol",
            format!("calls port {number} over TCP, which the pod does not serve there"),
            SET_PORT,
        ),
        Some(port) if probe.http_get.is_some() && port.name == "https" && target.scheme != "HTTPS" => found(
            "scheme",
            "wrong-protocol",
            "speaks plain HTTP to the port named https".to_owned(),
            "set its scheme to HTTPS",
        ),
        Some(_) => None,
    }
}
