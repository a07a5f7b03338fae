//! A snapshot's Services, pods and templates by namespace. Each index is built when it is first needed.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::k8s::{Kind, Labels, Object, Pod, Service, ready_addresses};
use crate::snapshot::{Lookup, Need, Query, Snapshot};

pub const FOR_SERVICES: Need = Need::new("faults of Services, and the calls that fail of them");
pub const FOR_BACKENDS: Need = Need::new("what stands behind a Service");
const REPLICATED: [Kind; 3] = [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET];
/// A sweep reads the logs of this many pods that are not failing, and of none if it has more owners than this.
const MOST_SAMPLED: usize = 50;

/// A namespace, a key and a value.
type Label<'a> = (&'a str, &'a str, &'a str);
type ByNamespace<'a, T> = OnceCell<HashMap<&'a str, Vec<T>>>;

pub struct Directory<'a> {
    snapshot: &'a Snapshot,
    services: ByNamespace<'a, Service<'a>>,
    services_by_name: OnceCell<HashMap<[String; 2], usize>>,
    /// Each under the label of its selector that the fewest others share.
    services_by_label: OnceCell<HashMap<[String; 3], Vec<usize>>>,
    pods: ByNamespace<'a, &'a Pod>,
    pods_by_label: OnceCell<HashMap<Label<'a>, Vec<&'a Pod>>>,
    templates: ByNamespace<'a, Template<'a>>,
    ready_addresses: OnceCell<HashMap<(&'a str, &'a str), usize>>,
    triaged: OnceCell<HashSet<&'a str>>,
    sampled: OnceCell<HashSet<(&'a str, &'a str)>>,
}

/// A workload that keeps pods running, and the pod that it makes.
pub struct Template<'a> {
    pub workload: &'a Object,
    pub pod: Pod,
}

impl<'a> Directory<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            services: OnceCell::new(),
            services_by_name: OnceCell::new(),
            services_by_label: OnceCell::new(),
            pods: OnceCell::new(),
            pods_by_label: OnceCell::new(),
            templates: OnceCell::new(),
            ready_addresses: OnceCell::new(),
            triaged: OnceCell::new(),
            sampled: OnceCell::new(),
        }
    }

    /// `Found` if `services` then gives all of them.
    pub fn ask_for_services(&self, namespace: &str) -> Lookup<()> {
        self.snapshot.ask(Query::list(Kind::SERVICE, Some(namespace)), FOR_SERVICES)
    }

    pub fn services(&self, namespace: &str) -> &[Service<'a>] {
        self.all_services().get(namespace).map_or(&[], Vec::as_slice)
    }

    pub fn all_services(&self) -> &HashMap<&'a str, Vec<Service<'a>>> {
        self.services.get_or_init(|| {
            let services = self.snapshot.objects_of(Kind::SERVICE).filter_map(Service::of);
            grouped(services.map(|service| (service.namespace(), service)))
        })
    }

    pub fn service(&self, namespace: &str, name: &str) -> Option<&Service<'a>> {
        let key = |service: &Service| [service.namespace(), service.name()].map(str::to_owned);
        let index = self.services_by_name.get_or_init(|| self.placed().map(|(at, it)| (key(it), at)).collect());
        self.services(namespace).get(*index.get(&[namespace, name].map(str::to_owned))?)
    }

    /// Each Service, with its position among those of its namespace.
    fn placed(&self) -> impl Iterator<Item = (usize, &Service<'a>)> {
        self.all_services().values().flat_map(|services| services.iter().enumerate())
    }

    /// The Services that select a pod with these labels.
    pub fn services_for(&self, namespace: &str, labels: &Labels) -> Vec<&Service<'a>> {
        let keys = |namespace: &str, labels: &Labels| -> Vec<[String; 3]> {
            labels.iter().map(|(key, value)| [namespace, key, value].map(str::to_owned)).collect()
        };
        let index = self.services_by_label.get_or_init(|| {
            let (mut uses, mut index) = (HashMap::<_, usize>::new(), HashMap::<_, Vec<usize>>::new());
            let own = |service: &Service| keys(service.namespace(), &service.spec.selector);
            self.placed().flat_map(|(_, service)| own(service)).for_each(|key| *uses.entry(key).or_default() += 1);
            for (position, service) in self.placed() {
                if let Some(rarest) = own(service).into_iter().min_by_key(|key| uses[key]) {
                    index.entry(rarest).or_default().push(position);
                }
            }
            index
        });
        let mut found: Vec<usize> =
            keys(namespace, labels).iter().flat_map(|key| index.get(key)).flatten().copied().collect();
        found.sort_unstable();
        let services = self.services(namespace);
        found.into_iter().map(|position| &services[position]).filter(|service| service.selects(labels)).collect()
    }

    /// The pods that have neither ended nor been deleted.
    pub fn pods(&self, namespace: &str) -> &[&'a Pod] {
        let pods = || grouped(self.live_pods().map(|pod| (pod.metadata.namespace.as_str(), pod)));
        self.pods.get_or_init(pods).get(namespace).map_or(&[], Vec::as_slice)
    }

    fn live_pods(&self) -> impl Iterator<Item = &'a Pod> {
        self.snapshot.pods.iter().filter(|pod| !pod.is_finished() && pod.metadata.deletion_timestamp.is_none())
    }

    pub fn pods_selected_by(&self, service: &Service) -> Vec<&'a Pod> {
        let index = self.pods_by_label.get_or_init(|| {
            grouped(self.live_pods().flat_map(|pod| {
                let namespace = pod.metadata.namespace.as_str();
                pod.metadata.labels.iter().map(move |(key, value)| ((namespace, key.as_str(), value.as_str()), pod))
            }))
        });
        let with = service
            .spec
            .selector
            .iter()
            .map(|(key, value)| index.get(&(service.namespace(), key.as_str(), value.as_str())));
        let mut pods = with.min_by_key(|found| found.map(Vec::len)).flatten().cloned().unwrap_or_default();
        pods.retain(|pod| service.selects(&pod.metadata.labels));
        pods.sort_by_key(|pod| &pod.metadata.name);
        pods
    }

    /// Asks for every pod and replicated workload of the namespace. True if they are all known.
    pub fn ask_for_workloads(&self, namespace: &str) -> bool {
        let kinds = REPLICATED.into_iter().chain([Kind::REPLICA_SET, Kind::POD]);
        let lookups = kinds.map(|kind| self.snapshot.ask(Query::list(kind, Some(namespace)), FOR_BACKENDS));
        lookups.filter(|lookup| !lookup.is_known()).count() == 0
    }

    pub fn templates(&self, namespace: &str) -> &[Template<'a>] {
        let template = |workload: &'a Object| {
            let mut pod: Pod = workload.read("/spec/template")?;
            pod.metadata.namespace.clone_from(&workload.metadata.namespace);
            Some((workload.metadata.namespace.as_str(), Template { workload, pod }))
        };
        let all = || {
            let workloads = self.snapshot.objects.iter().filter(|object| REPLICATED.contains(&object.kind()));
            grouped(workloads.filter_map(template))
        };
        self.templates.get_or_init(all).get(namespace).map_or(&[], Vec::as_slice)
    }

    /// Whether some Service of the namespace selects a pod with these labels.
    pub fn is_served(&self, namespace: &str, labels: &Labels) -> bool {
        !self.services_for(namespace, labels).is_empty()
    }

    /// Whether healthy pods of the namespace were left unread, so that a list of its pods proves no absence.
    pub fn is_triaged(&self, namespace: &str) -> bool {
        let unread = || self.snapshot.coverage.healthy_unread.iter().map(|pod| pod.namespace.as_str()).collect();
        self.triaged.get_or_init(unread).contains(namespace)
    }

    /// How many ready addresses the Service has by its Endpoints or EndpointSlices, if any of those is known.
    pub fn ready_addresses(&self, service: &Service) -> Option<usize> {
        let (namespace, snapshot) = (service.namespace(), self.snapshot);
        let slices = snapshot.ask(Query::list(Kind::ENDPOINT_SLICE, Some(namespace)), FOR_BACKENDS);
        snapshot.ask(Query::list(Kind::ENDPOINTS, Some(namespace)), None);
        let counts = self.ready_addresses.get_or_init(|| {
            let mut counts = HashMap::new();
            for object in &snapshot.objects {
                let name = match object.kind() {
                    Kind::ENDPOINTS => Some(object.metadata.name.as_str()),
                    Kind::ENDPOINT_SLICE => object.metadata.label("kubernetes.io/service-name"),
                    _ => None,
                };
                if let Some(name) = name {
                    *counts.entry((object.metadata.namespace.as_str(), name)).or_default() += ready_addresses(object);
                }
            }
            counts
        });
        counts.get(&(namespace, service.name())).copied().or(slices.found().map(|()| 0))
    }

    fn selected_pods(&self) -> impl Iterator<Item = &'a Pod> {
        let (snapshot, selection) = (self.snapshot, &self.snapshot.selection);
        self.live_pods().filter(move |pod| {
            let mut owners = snapshot.owners(&pod.metadata);
            selection.selects(Kind::POD, &pod.metadata) || owners.any(|it| selection.selects(it.kind(), &it.metadata))
        })
    }

    /// Of the selected pods. Those of one owner have the same settings.
    pub fn one_pod_of_each_owner(&self) -> impl Iterator<Item = &'a Pod> {
        let mut owners = HashSet::new();
        let owner_of = |pod: &'a Pod| pod.metadata.owner().map_or(&pod.metadata.name, |owner| &owner.name);
        self.selected_pods().filter(move |pod| owners.insert((&pod.metadata.namespace, owner_of(pod))))
    }

    /// Whether some label after the first in `host` is a namespace whose Services are at hand, or one of `own`'s.
    pub fn is_near(&self, own: &str, host: &str) -> bool {
        host.split('.').skip(1).any(|label| !self.services(label).is_empty() || self.service(own, label).is_some())
    }

    /// Whether a pod that is not failing has its log read. Each owner gets one pod read before any gets a second.
    pub fn is_sampled(&self, pod: &Pod) -> bool {
        let sampled = self.sampled.get_or_init(|| {
            let (mut turns, mut pods) = (HashMap::new(), Vec::new());
            for pod in self.selected_pods() {
                let (namespace, name) = (pod.metadata.namespace.as_str(), pod.metadata.name.as_str());
                let owner = pod.metadata.owner().map_or(name, |owner| &owner.name);
                pods.push((
                    *turns.entry((namespace, owner)).and_modify(|turn| *turn += 1).or_insert(0),
                    namespace,
                    name,
                ));
                if turns.len() > MOST_SAMPLED {
                    return HashSet::new();
                }
            }
            pods.sort_unstable();
            pods.into_iter().take(MOST_SAMPLED).map(|(_, namespace, name)| (namespace, name)).collect()
        });
        sampled.contains(&(pod.metadata.namespace.as_str(), pod.metadata.name.as_str()))
    }
}

fn grouped<K: std::hash::Hash + Eq, T>(items: impl Iterator<Item = (K, T)>) -> HashMap<K, Vec<T>> {
    let mut groups: HashMap<K, Vec<T>> = HashMap::new();
    items.for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
}
