//! What a host stands for in the cluster's DNS.

use super::directory::Directory;
use crate::k8s::{Address, Service};
use crate::snapshot::Lookup;

/// After a name's last dot, these and any two letters are taken for a domain, not for a namespace.
const DOMAINS: [&str; 16] = [
    "com",
    "net",
    "org",
    "edu",
    "gov",
    "dev",
    "app",
    "cloud",
    "info",
    "local",
    "internal",
    "example",
    "invalid",
    "lan",
    "corp",
    "localhost",
];

pub enum Host<'d, 'a> {
    /// `pod` is the first label of `db-0.db`.
    Service {
        service: &'d Service<'a>,
        pod: Option<String>,
    },
    /// A name of a Service's form that no known Service has. `is_proved` if all those of the namespace are known.
    Missing {
        namespace: String,
        name: String,
        is_proved: bool,
    },
    Loopback,
    Outside,
    /// The cluster has yet to be asked.
    Pending,
}

/// `own` is the caller's namespace.
pub fn resolve<'d, 'a>(directory: &'d Directory<'a>, own: &str, address: &Address, is_live: bool) -> Host<'d, 'a> {
    if address.is_loopback() {
        return Host::Loopback;
    }
    if directory.ask_for_services(own) == Lookup::NotFetched && is_live {
        return Host::Pending;
    }
    if address.ip().is_some() {
        return by_ip(directory, own, &address.host);
    }
    let labels: Vec<&str> = address.host.split('.').collect();
    let before_svc = labels.iter().position(|label| *label == "svc").map(|end| &labels[..end]);
    let is_own_headless = |name| directory.service(own, name).is_some_and(Service::is_headless);
    let is_namespace = |label: &str| {
        label == own || !directory.services(label).is_empty() || label.len() > 2 && !DOMAINS.contains(&label)
    };
    let (pod, name, namespace) = match (before_svc, labels.as_slice()) {
        (Some(&[name, namespace]), _) => (None, name, namespace),
        (Some(&[pod, name, namespace]), _) => (Some(pod), name, namespace),
        (_, &[name]) => (None, name, own),
        (_, &[pod, name]) if is_own_headless(name) => (Some(pod), name, own),
        (_, &[pod, name]) if is_replica(pod) => (Some(pod), name, own),
        (_, &[name, namespace]) if is_namespace(namespace) => (None, name, namespace),
        (_, &[pod, name, namespace]) if namespace == own => (Some(pod), name, own),
        _ => return Host::Outside,
    };
    match (directory.ask_for_services(namespace), directory.service(namespace, name)) {
        (_, Some(service)) => Host::Service { service, pod: pod.map(str::to_owned) },
        (Lookup::NotFetched, None) if is_live => Host::Pending,
        // Nothing shows that the second label is a namespace at all.
        (_, None) if before_svc.is_none() && namespace != own && directory.services(namespace).is_empty() => {
            match directory.service(own, name) {
                Some(_) => Host::Missing { namespace: namespace.to_owned(), name: name.to_owned(), is_proved: false },
                None => Host::Outside,
            }
        }
        (lookup, None) => {
            Host::Missing { namespace: namespace.to_owned(), name: name.to_owned(), is_proved: lookup.is_known() }
        }
    }
}

/// `db-0`.
fn is_replica(label: &str) -> bool {
    label.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
}

fn by_ip<'d, 'a>(directory: &'d Directory<'a>, own: &str, ip: &str) -> Host<'d, 'a> {
    let mut all = directory.all_services().values().flatten();
    if let Some(service) = all.find(|service| service.spec.cluster_ip == ip) {
        return Host::Service { service, pod: None };
    }
    let pod = directory.pods(own).iter().find(|pod| pod.status.pod_ip == ip && !pod.spec.host_network);
    let headless = pod.and_then(|pod| {
        let mut services = directory.services(own).iter();
        let service = services.find(|service| service.is_headless() && service.selects(&pod.metadata.labels))?;
        Some(Host::Service { service, pod: Some(pod.metadata.name.clone()) })
    });
    headless.unwrap_or(Host::Outside)
}

/// Whether one name is a slip of the hand for the other.
pub fn is_typo(one: &str, other: &str) -> bool {
    let allowed = (one.len().min(other.len()) / 4).clamp(1, 3);
    let without_digits = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    // `shard-1` and `shard-2` are two things.
    let are_numbered = one.len() == other.len() && without_digits(one) == without_digits(other);
    strsim::damerau_levenshtein(one, other) <= allowed && !are_numbered
}

/// Whether one name is the other with a word added, as `db-svc` is `db`.
pub fn is_variant(one: &str, other: &str) -> bool {
    let extends = |long: &str, short: &str| {
        long.strip_prefix(short).is_some_and(|rest| rest.starts_with(['-', '_']))
            || long.strip_suffix(short).is_some_and(|rest| rest.ends_with(['-', '_']))
    };
    extends(one, other) || extends(other, one)
}
