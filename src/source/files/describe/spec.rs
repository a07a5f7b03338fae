//! The spec of a pod, or of a workload's pod template.

use super::fields;
use super::outline::Block;
use crate::k8s::{
    ClaimSource, Container, EnvFrom, EnvVar, Exec, KeyRef, Named, PodSpec, Port, PortRef, Probe, ProbeTarget,
    Requirements, SpreadConstraint, Toleration, ValueFrom, Volume,
};

pub fn read(page: Block) -> PodSpec {
    let items = |key: &str| page.get(key).into_iter().flat_map(Block::items);
    PodSpec {
        init_containers: page.under("Init Containers").map(container).collect(),
        containers: page.under("Containers").map(container).collect(),
        volumes: page.under("Volumes").map(volume).collect(),
        service_account_name: page.text("Service Account").to_owned(),
        node_name: page.text("Node").split('/').next().unwrap_or_default().to_owned(),
        priority: page.text("Priority").parse().unwrap_or_default(),
        node_selector: fields::labels(page.get("Node-Selectors")),
        tolerations: items("Tolerations").map(toleration).collect(),
        topology_spread_constraints: items("Topology Spread Constraints").filter_map(spread).collect(),
        resources: page.get("Resources").map(requirements).unwrap_or_default(),
        ..PodSpec::default()
    }
}

fn container(block: Block) -> Container {
    let words = |key: &str| block.get(key).into_iter().flat_map(Block::items).map(str::to_owned).collect();
    Container {
        name: block.key().to_owned(),
        image: block.text("Image").to_owned(),
        command: words("Command"),
        args: words("Args"),
        env: block.under("Environment").map(variable).collect(),
        env_from: block.under("Environment Variables from").map(env_from).collect(),
        ports: ports(block),
        resources: requirements(block),
        liveness_probe: block.get("Liveness").map(probe),
        readiness_probe: block.get("Readiness").map(probe),
        startup_probe: block.get("Startup").map(probe),
        ..Container::default()
    }
}

/// A reference is written `<set to the key 'k' of config map 'c'>`, or `<set to the key 'k' in secret 's'>`.
fn variable(block: Block) -> EnvVar {
    let name = block.key().to_owned();
    let Some(reference) = block.value().strip_prefix("<set to") else {
        return EnvVar { name, value: block.items().collect::<Vec<_>>().join("\n"), value_from: None };
    };
    let mut quoted = reference.split('\'').skip(1).step_by(2).map(str::to_owned);
    let key = quoted.next().zip(quoted.next()).map(|(key, name)| KeyRef { name, key });
    let from = match reference.contains("' in secret '") {
        true => ValueFrom { secret_key_ref: key, config_map_key_ref: None },
        false => ValueFrom { config_map_key_ref: key, secret_key_ref: None },
    };
    EnvVar { name, value: String::new(), value_from: Some(from.into()) }
}

/// `settings  ConfigMap  Optional: false`.
fn env_from(block: Block) -> EnvFrom {
    let mut words = block.line.split_whitespace();
    let named = words.next().map(|name| Named { name: name.to_owned() });
    match words.next() {
        Some("ConfigMap") => EnvFrom { config_map_ref: named, secret_ref: None },
        _ => EnvFrom { secret_ref: named, config_map_ref: None },
    }
}

fn requirements(block: Block) -> Requirements {
    Requirements { requests: fields::resources(block.get("Requests")), limits: fields::resources(block.get("Limits")) }
}

/// `80/TCP (http), 53/UDP`, with the host's ports in the same order.
fn ports(container: Block) -> Vec<Port> {
    let list = |one: &str, several: &str| {
        let ports = container.get(one).or(container.get(several)).map_or("", Block::value).split(", ");
        ports.filter_map(|port| port.split_once('/'))
    };
    let mut on_host = list("Host Port", "Host Ports");
    let ports = list("Port", "Ports").map(|(number, rest)| {
        let (protocol, name) = rest.split_once(' ').unwrap_or((rest, ""));
        Port {
            name: name.trim_matches(['(', ')']).to_owned(),
            container_port: number.parse().unwrap_or_default(),
            host_port: on_host.next().and_then(|(number, _)| number.parse().ok()).unwrap_or_default(),
            protocol: protocol.to_owned(),
            ..Port::default()
        }
    });
    ports.collect()
}

/// `exec [false] delay=3s timeout=1s period=10s #success=1 #failure=3`.
fn probe(block: Block) -> Box<Probe> {
    let setting = |name: &str| block.line.rsplit_once(name)?.1.split([' ', 's']).next()?.parse().ok();
    let (handler, target) = block.value().split_once(' ').unwrap_or_default();
    let target = target.rsplit_once(" delay=").map_or(target, |(target, _)| target);
    let handled_by = |wanted: &str| (handler == wanted).then_some(target);
    let words = |command: &str| command.trim_matches(['[', ']']).split(' ').map(str::to_owned).collect();
    Box::new(Probe {
        http_get: handled_by("http-get").map(probe_target),
        tcp_socket: handled_by("tcp-socket").map(probe_target),
        grpc: handled_by("grpc").map(probe_target),
        exec: handled_by("exec").map(|command| Exec { command: words(command) }),
        initial_delay_seconds: setting(" delay=").unwrap_or_default(),
        period_seconds: setting(" period="),
        timeout_seconds: setting(" timeout="),
        failure_threshold: setting(" #failure=").or(setting(" failureThreshold=")),
    })
}

/// `http://:8080/healthz`, `:http`, or for gRPC `<pod>:9000 service`.
fn probe_target(text: &str) -> ProbeTarget {
    let text = text.split(' ').next().unwrap_or_default();
    let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
    let (address, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (host, port) = address.rsplit_once(':').unwrap_or_default();
    let host = if host == "<pod>" { "" } else { host }.to_owned();
    ProbeTarget { host, port: PortRef::of(port), path: path.to_owned(), scheme: scheme.to_uppercase() }
}

fn volume(block: Block) -> Volume {
    let claim = block.get("ClaimName").map(|name| ClaimSource { claim_name: name.value().to_owned() });
    let is_config_map = block.text("Type").starts_with("ConfigMap");
    let config_map = is_config_map.then(|| Named { name: block.text("Name").to_owned() });
    Volume { name: block.key().to_owned(), persistent_volume_claim: claim, config_map }
}

/// `key=value:Effect op=Exists for 300s`. Before 1.19 the operator was left out.
fn toleration(text: &str) -> Toleration {
    let rule = text.split(' ').next().filter(|rule| *rule != "op=Exists").unwrap_or_default();
    let (key, value, effect) = fields::key_value_effect(rule);
    let operator = if value.is_empty() { "Exists" } else { "Equal" }.to_owned();
    Toleration { key, operator, value, effect }
}

/// `zone:DoNotSchedule when max skew 1 is exceeded for selector app=web`.
fn spread(text: &str) -> Option<SpreadConstraint> {
    let (rule, rest) = text.split_once(" when max skew ")?;
    let (key, action) = rule.rsplit_once(':')?;
    Some(SpreadConstraint {
        max_skew: fields::tally(rest, " is exceeded")?,
        topology_key: key.to_owned(),
        when_unsatisfiable: action.to_owned(),
        label_selector: rest.split_once(" for selector ").and_then(|(_, selector)| selector.parse().ok()),
        ..SpreadConstraint::default()
    })
}
