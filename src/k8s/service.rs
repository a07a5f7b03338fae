//! A Service, and the addresses that stand behind it.

use serde_json::Value;

use super::{Kind, LabelSelector, Labels, Object, PortRef, Subject};

api_structs! {
    pub struct ServiceSpec {
        pub selector: Labels,
        pub ports: Vec<ServicePort>,
        #[serde(rename = "clusterIP")]
        pub cluster_ip: String,
        pub external_name: String,
        pub publish_not_ready_addresses: bool,
    }

    pub struct ServicePort {
        pub name: String,
        pub port: u16,
        pub target_port: PortRef,
        pub protocol: String,
    }
}

pub struct Service<'a> {
    pub object: &'a Object,
    pub spec: ServiceSpec,
}

impl<'a> Service<'a> {
    pub fn of(object: &'a Object) -> Option<Self> {
        Some(Self { object, spec: object.read("/spec")? })
    }

    pub fn name(&self) -> &'a str {
        &self.object.metadata.name
    }

    pub fn namespace(&self) -> &'a str {
        &self.object.metadata.namespace
    }

    pub fn subject(&self) -> Subject {
        self.object.subject()
    }

    /// Its name resolves to its pods' own addresses, so its ports limit nothing.
    pub fn is_headless(&self) -> bool {
        self.spec.cluster_ip == "None"
    }

    pub fn is_external(&self) -> bool {
        !self.spec.external_name.is_empty()
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        let selector = &self.spec.selector;
        !selector.is_empty() && selector.iter().all(|(key, value)| labels.get(key) == Some(value))
    }

    /// `app=db,tier=data`.
    pub fn selector(&self) -> String {
        LabelSelector { match_labels: self.spec.selector.clone(), match_expressions: Vec::new() }.to_string()
    }

    pub fn has_port(&self, port: u16) -> bool {
        self.spec.ports.iter().any(|own| own.port == port)
    }
}

impl ServicePort {
    pub fn target(&self) -> PortRef {
        if self.target_port == PortRef::default() {
            PortRef::Number(self.port.into())
        } else {
            self.target_port.clone()
        }
    }
}

/// The API's default for a port that states none.
pub fn protocol_or_tcp(protocol: &str) -> &str {
    if protocol.is_empty() { "TCP" } else { protocol }
}

/// How many ready addresses an Endpoints object or an EndpointSlice holds.
pub fn ready_addresses(object: &Object) -> usize {
    let items = |pointer| object.at(pointer).and_then(Value::as_array).into_iter().flatten();
    match object.kind() {
        Kind::ENDPOINTS => items("/spec/subsets").filter_map(|it| it["addresses"].as_array()).map(Vec::len).sum(),
        _ => items("/spec/endpoints").filter(|endpoint| endpoint["conditions"]["ready"] != false).count(),
    }
}
