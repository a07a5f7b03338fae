//! Whether a probe speaks the protocol that its port does.

use serde_json::{Value, json};

use super::WRONG_PROTOCOL;
use super::check::Check;
use super::fault::{Case, Fault, Sureness, passes};
use super::remedy::Fix;
use super::reply::{Protocol, Reply};
use super::{output, ports};
use crate::rules::Evidence;
use crate::text::{Phrases, says};

const PORT_NAMES: &[(Phrases, Protocol)] = &[
    (&["grpc"], Protocol::Grpc),
    (&["https", "tls"], Protocol::Https),
    (&["http", "web"], Protocol::Http),
    (&["redis", "postgres*", "mysql", "mongo*", "amqp", "kafka", "memcache*"], Protocol::Other),
];
/// What a server logs when it is spoken to in the wrong protocol.
const COMPLAINTS: &[(Phrases, Protocol)] = &[
    (&["http request to an https server", "sent to https port", "does not look like a tls handshake"], Protocol::Https),
    (&["ssl: http_request"], Protocol::Https),
    (&["bad request version", r"\x16\x03*"], Protocol::Http),
    (&["bogus greeting from client"], Protocol::Grpc),
    (&["invalid length of startup packet", "cross protocol scripting", "packets out of order"], Protocol::Other),
];

pub fn mismatch(case: &Case) -> Option<Fault> {
    let check = case.check;
    if let Some(fault) = udp_only(case) {
        return Some(fault);
    }
    let (own, port) = (spoken_by(check)?, check.port()?);
    let (served, sureness, proof) = match case.reply {
        Reply::Speaks(_) if by_number(port) == Some(Protocol::Other) => (Protocol::Other, Sureness::Proven, None),
        Reply::Speaks(served) => (served, Sureness::Proven, None),
        Reply::NoGrpcHealth => (Protocol::Grpc, Sureness::Sure, None),
        // These have other causes too, so something else must say what the port speaks.
        Reply::Status(400 | 415 | 426) | Reply::Dropped => guess(case, port, true)?,
        Reply::Slow if own == Protocol::Https => guess(case, port, false)?,
        // A gRPC server that is slow to shake hands gets the same words, so an open port alone shows nothing.
        Reply::NoGrpcConnection if is_meant_for_grpc(case, port) => return None,
        Reply::NoGrpcConnection => guess(case, port, ports::announcement(case).is_some())?,
        _ => return None,
    };
    let problem = match served {
        _ if case.reply == Reply::NoGrpcHealth => "calls the gRPC health service, which the server lacks".to_owned(),
        _ if served == own => return None,
        Protocol::Other => format!("speaks {} to port {port}, which speaks something else", name(own)),
        _ => format!("speaks {} to port {port}, which speaks {}", name(own), name(served)),
    };
    let is_scheme = own != Protocol::Grpc && matches!(served, Protocol::Http | Protocol::Https);
    let advice = match is_scheme {
        true => format!("set the probe's scheme to {}", name(served)),
        false => "check only that the port is open".to_owned(),
    };
    let change = |it: Check| -> Option<Value> {
        (spoken_by(it) == Some(own) && it.port() == Some(port)).then(|| match is_scheme {
            true => json!({"httpGet": {"scheme": name(served)}}),
            false => json!({it.handler(): null, "tcpSocket": {"port": port}}),
        })
    };
    Some(Fault {
        detail: WRONG_PROTOCOL,
        sureness,
        problem,
        field: if is_scheme { "httpGet.scheme" } else { check.handler() }.to_owned(),
        proof: proof.into_iter().collect(),
        fix: Fix::patch_all(advice, check, change),
    })
}

fn udp_only(case: &Case) -> Option<Fault> {
    let check = case.check;
    let port = check.port().filter(|_| case.reply.found_no_server() && check.handler() != "exec")?;
    let mut declared = check.cx.spec()?.ports.iter().filter(|it| it.container_port == port).peekable();
    (declared.peek().is_some() && declared.all(|it| it.protocol == "UDP") && !case.is_in_trouble()).then(|| Fault {
        detail: WRONG_PROTOCOL,
        sureness: Sureness::Likely,
        problem: format!("connects over TCP to port {port}, which is UDP"),
        field: check.handler().to_owned(),
        proof: vec![Evidence::field("ports", format!("{port}/UDP"))],
        fix: Fix::advice("probe a TCP port, or use an exec probe; the kubelet cannot probe UDP"),
    })
}

fn is_meant_for_grpc(case: &Case, port: u16) -> bool {
    let mut declared = case.check.cx.spec().into_iter().flat_map(|spec| &spec.ports);
    declared.any(|it| it.container_port == port && says(&it.name, &["grpc*"]))
        || case.listeners.iter().any(|it| it.port == port && it.line.says(&["grpc*"]))
}

/// What the port speaks, by another probe or the log. Its name and number count only once something has answered.
fn guess(case: &Case, port: u16, has_answered: bool) -> Option<(Protocol, Sureness, Option<Evidence>)> {
    let by_probe = || {
        let mut on_port = case.passing().filter(|other| other.port() == Some(port));
        on_port.find_map(|other| Some((spoken_by(other)?, Sureness::Sure, passes(other))))
    };
    let by_complaint = || {
        COMPLAINTS.iter().find_map(|(phrases, protocol)| {
            let line = case.in_log(|log| output::recent(log).find(|line| line.says(phrases)))?;
            Some((*protocol, Sureness::Likely, line))
        })
    };
    let by_announcement = || {
        let line = case.listeners.iter().rfind(|listener| listener.port == port)?.line;
        // Kestrel and Quarkus announce gRPC in these words too, so they only rule out TLS.
        if line.says(&["listening on: http://*"]) && spoken_by(case.check) != Some(Protocol::Https) {
            return None;
        }
        let (_, protocol) = PORT_NAMES.iter().find(|(phrases, _)| line.says(phrases))?;
        Some((*protocol, Sureness::Likely, case.log?.evidence(line)))
    };
    let by_port = || {
        let declared = case.check.cx.spec()?.ports.iter().find(|it| it.container_port == port);
        let name = declared.map_or("", |it| it.name.as_str());
        let by_name = PORT_NAMES.iter().find(|(phrases, _)| says(name, phrases)).map(|(_, protocol)| *protocol);
        let protocol = by_name.or(by_number(port)).filter(|_| has_answered)?;
        Some((protocol, Sureness::Likely, Evidence::field("ports", format!("{port} {name}"))))
    };
    let (protocol, sureness, proof) = by_probe().or_else(by_complaint).or_else(by_announcement).or_else(by_port)?;
    // Charts call any web port `http`, and a server that sends a status does speak what it was spoken to in.
    let is_contradicted = protocol == Protocol::Http && matches!(case.reply, Reply::Status(_));
    (!is_contradicted).then_some((protocol, sureness, Some(proof)))
}

fn by_number(port: u16) -> Option<Protocol> {
    match port {
        443 | 8443 | 9443 => Some(Protocol::Https),
        50051 => Some(Protocol::Grpc),
        3306 | 5432 | 5672 | 6379 | 9092 | 11211 | 27017 => Some(Protocol::Other),
        _ => None,
    }
}

/// `None` for a probe that any server passes, or that runs a command.
fn spoken_by(check: Check) -> Option<Protocol> {
    let probe = check.probe?;
    let of_scheme = |scheme: &str| if scheme == "HTTPS" { Protocol::Https } else { Protocol::Http };
    probe.http_get.as_ref().map(|it| of_scheme(&it.scheme)).or(probe.grpc.as_ref().map(|_| Protocol::Grpc))
}

fn name(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::Http => "HTTP",
        Protocol::Https => "HTTPS",
        Protocol::Grpc => "gRPC",
        Protocol::Other => "another protocol",
    }
}
