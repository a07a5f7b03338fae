//! Services, Endpoints and ConfigMaps.

use serde_json::{Map, Value, json};

use super::outline::Block;
use super::{Description, fields, meta_of, network_policy};
use crate::k8s::{Kind, PortRef, ServicePort, ServiceSpec, Stated};
use crate::source::files::item::Item;

/// `None` for any other kind. `text` is the description as it was printed.
pub fn read(page: Block, text: &str) -> Option<Description> {
    let has = |key: &str| page.get(key).is_some();
    let item = |kind: Kind, stated: Stated| {
        Item::Object(Stated { metadata: meta_of(page), ..stated }.of_kind(&kind.api_version(), kind.name).into())
    };
    let with_spec = |kind, spec| item(kind, Stated { spec, ..Stated::default() });
    let endpoints =
        |count: usize| with_spec(Kind::ENDPOINTS, json!({"subsets": [{"addresses": vec![json!({}); count]}]}));
    let (item, mentioned) = if text.contains("\nData\n====") {
        (
            item(
                Kind::CONFIG_MAP,
                Stated { data: config_map_data(text).filter(|_| !has("Type"))?, ..Stated::default() },
            ),
            None,
        )
    } else if has("Selector") && has("Type") && (has("IP") || has("Session Affinity") || has("TargetPort")) {
        let lines = page.children().filter(|line| line.key() == "Endpoints");
        let ready = lines.map(|line| addresses(line.value())).max();
        (with_spec(Kind::SERVICE, serde_json::to_value(service(page)).ok()?), ready.map(endpoints))
    } else if has("Subsets") {
        let ready = page.under("Subsets").filter(|line| line.key() == "Addresses").map(|line| addresses(line.value()));
        (endpoints(ready.sum()), None)
    } else {
        (with_spec(Kind::NETWORK_POLICY, network_policy::spec(page.get("Spec")?)?), None)
    };
    Some(Description { mentioned: mentioned.into_iter().collect(), ..Description::of(item, None) })
}

/// How many a list such as `10.0.0.1:80,10.0.0.2:80` shows.
fn addresses(list: &str) -> usize {
    list.split(',').filter(|address| address.starts_with(|c: char| c.is_ascii_hexdigit() || c == '[')).count()
}

/// Each `Port:  http  80/TCP` is followed by its `TargetPort:  8080/TCP`.
fn service(page: Block) -> ServiceSpec {
    let mut ports: Vec<ServicePort> = Vec::new();
    for line in page.children() {
        let mut words = line.line.split_once(':').unwrap_or_default().1.split_whitespace();
        let Some((number, protocol)) = words.next_back().and_then(|last| last.split_once('/')) else { continue };
        match (line.key(), ports.last_mut()) {
            ("Port", _) => ports.push(ServicePort {
                name: words.next().filter(|name| *name != "<unset>").unwrap_or_default().to_owned(),
                port: number.parse().unwrap_or_default(),
                protocol: protocol.to_owned(),
                target_port: PortRef::default(),
            }),
            ("TargetPort", Some(port)) => port.target_port = PortRef::of(number),
            _ => {}
        }
    }
    ServiceSpec {
        selector: fields::labels(page.get("Selector")),
        ports,
        cluster_ip: page.text("IP").to_owned(),
        external_name: page.text("External Name").to_owned(),
        publish_not_ready_addresses: false,
    }
}

/// Each key stands on a line of its own, above `----` and its value.
fn config_map_data(text: &str) -> Option<Value> {
    let data = text.split_once("\nData\n====")?.1;
    let mut parts = data.split("\nBinaryData\n====").next()?.split(":\n----\n").peekable();
    let (mut entries, mut key) = (Map::new(), parts.next()?.trim());
    while let Some(part) = parts.next() {
        let (value, next) =
            if parts.peek().is_some() { part.rsplit_once('\n').unwrap_or_default() } else { (part, "") };
        entries.insert(key.to_owned(), value.into());
        key = next;
    }
    Some(entries.into())
}
