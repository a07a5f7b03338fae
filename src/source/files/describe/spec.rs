//! The spec of a pod, or of a workload's pod template.

use super::fields;
use super::outline::Block;
use crate::k8s::{
    ClaimSource, Container, EnvVar, PodSpec, Port, Probe, Requirements, SpreadConstraint, Toleration, Volume,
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
    // A reference to a Secret or ConfigMap is written `<set to the key ...>`.
    let literals = block.under("Environment").filter(|variable| !variable.value().starts_with("<set to"));
    Container {
        name: block.key().to_owned(),
        image: block.text("Image").to_owned(),
        command: words("Command"),
        args: words("Args"),
        env: literals
            .map(|it| EnvVar { name: it.key().to_owned(), value: it.items().collect::<Vec<_>>().join("\n") })
            .collect(),
        ports: ports(block),
        resources: requirements(block),
        liveness_probe: block.get("Liveness").map(probe),
        readiness_probe: block.get("Readiness").map(probe),
        startup_probe: block.get("Startup").map(probe),
        ..Container::default()
    }
}

fn requirements(block: Block) -> Requirements {
    Requirements { requests: fields::resources(block.get("Requests")), limits: fields::resources(block.get("Limits")) }
}

/// `80/TCP (http), 53/UDP`, with the host's ports in the same order.
fn ports(container: Block) -> Vec<Port> {
    let list = |one: &str, several: &str| {
        let ports = container.get(one).or(container.get(several)).map_or("", Block::value).split(", ");
        ports.filter_map(|port| port.split(' ').next()?.split_once('/'))
    };
    let mut on_host = list("Host Port", "Host Ports");
    let ports = list("Port", "Ports").map(|(number, protocol)| Port {
        container_port: number.parse().unwrap_or_default(),
        host_port: on_host.next().and_then(|(number, _)| number.parse().ok()).unwrap_or_default(),
        protocol: protocol.to_owned(),
        ..Port::default()
    });
    ports.collect()
}

/// `exec [false] delay=3s timeout=1s period=10s #success=1 #failure=3`.
fn probe(block: Block) -> Box<Probe> {
    let setting = |name: &str| block.line.rsplit_once(name)?.1.split([' ', 's']).next()?.parse().ok();
    Box::new(Probe {
        initial_delay_seconds: setting(" delay=").unwrap_or_default(),
        period_seconds: setting(" period="),
        timeout_seconds: setting(" timeout="),
        failure_threshold: setting(" #failure=").or(setting(" failureThreshold=")),
    })
}

fn volume(block: Block) -> Volume {
    let claim = block.get("ClaimName").map(|name| ClaimSource { claim_name: name.value().to_owned() });
    Volume { name: block.key().to_owned(), persistent_volume_claim: claim }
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
