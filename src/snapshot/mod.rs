//! All that was read, as of one moment, indexed by name and owner. Nothing here does I/O.
//!
//! The methods in this file give what is at hand. Those in `lookup` also ask for what is not.

mod builders;
mod data;
mod fragment;
mod lookup;
mod operated;
mod owners;
mod query;
mod selection;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Deref;

use jiff::{SignedDuration, Timestamp};

pub use builders::{BaseImage, Builders};
pub use data::{ClusterData, Coverage, Gap, LogSource, LogTail, is_discarded_log, is_json_line};
pub use fragment::{Fragment, UNNAMED, is_unnamed, unnamed_at};
pub use lookup::{FOR_EVENTS, FOR_LOGS};
pub use query::{Answer, ListFilter, Lookup, Need, Query};
pub use selection::{KindOrName, Selection};

use crate::k8s::{Event, Kind, Meta, Node, Object, Pod, Subject};

pub struct Snapshot {
    data: ClusterData,
    pub now: Timestamp,
    /// Pods, by their position in the data, sorted by namespace and name.
    pods_by_name: Vec<usize>,
    objects_by_subject: HashMap<Subject, usize>,
    objects_by_kind: HashMap<Kind, Vec<usize>>,
    ownership: owners::Index,
    /// Few runs need these.
    nodes_by_name: OnceCell<HashMap<String, usize>>,
    pods_by_use: OnceCell<HashMap<Subject, Vec<usize>>>,
    events_by_subject: HashMap<Subject, Vec<usize>>,
    logs_by_source: HashMap<LogSource, usize>,
    fragments_by_subject: HashMap<Subject, usize>,
    recording: RefCell<Option<lookup::Recording>>,
}

impl Deref for Snapshot {
    type Target = ClusterData;

    fn deref(&self) -> &ClusterData {
        &self.data
    }
}

impl Snapshot {
    pub fn new(mut data: ClusterData) -> Self {
        data.events.sort_by_key(Event::last_seen);
        let mut pods_by_name: Vec<usize> = (0..data.pods.len()).collect();
        pods_by_name.sort_by_key(|&index| name_key(&data.pods[index].metadata));
        let mut snapshot = Self {
            now: data.taken_at.or_else(|| data.newest_timestamp()).unwrap_or_default(),
            pods_by_name,
            objects_by_subject: data.objects.iter().map(Object::subject).zip(0..).collect(),
            objects_by_kind: positions_by(data.objects.iter().map(|object| Some(object.kind()))),
            ownership: owners::Index::default(),
            nodes_by_name: OnceCell::new(),
            pods_by_use: OnceCell::new(),
            events_by_subject: positions_by(data.events.iter().map(|event| Some(event.subject()))),
            logs_by_source: data.logs.iter().map(|log| log.source.clone()).zip(0..).collect(),
            fragments_by_subject: data.coverage.fragments.iter().map(|it| it.subject.clone()).zip(0..).collect(),
            recording: RefCell::default(),
            data,
        };
        snapshot.index_owners();
        snapshot
    }

    pub fn into_data(self) -> ClusterData {
        self.data
    }

    /// How long ago `moment` was, if it is known.
    pub fn age(&self, moment: Option<Timestamp>) -> Option<SignedDuration> {
        moment.map(|moment| self.now.duration_since(moment))
    }

    pub fn pod(&self, namespace: &str, name: &str) -> Option<&Pod> {
        let found =
            self.pods_by_name.binary_search_by_key(&(namespace, name), |&index| name_key(&self.pods[index].metadata));
        Some(&self.pods[self.pods_by_name[found.ok()?]])
    }

    pub fn object(&self, subject: &Subject) -> Option<&Object> {
        Some(&self.objects[*self.objects_by_subject.get(subject)?])
    }

    /// The metadata of a pod or of any other object.
    pub fn meta(&self, subject: &Subject) -> Option<&Meta> {
        match subject.kind == Kind::POD {
            true => self.pod(&subject.namespace, &subject.name).map(|pod| &pod.metadata),
            false => self.object(subject).map(|object| &object.metadata),
        }
    }

    pub fn objects_of(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects_by_kind.get(&kind).into_iter().flatten().map(|&index| &self.objects[index])
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        let index = || self.nodes.iter().enumerate().rev().map(|(at, node)| (node.metadata.name.clone(), at)).collect();
        Some(&self.nodes[*self.nodes_by_name.get_or_init(index).get(name)?])
    }

    /// The pods that are on this node, or that name this claim.
    pub fn pods_using<'a>(&'a self, used: &Subject) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let index = self.pods_by_use.get_or_init(|| {
            let mut index: HashMap<Subject, Vec<usize>> = HashMap::new();
            for (position, pod) in self.pods.iter().enumerate() {
                let claims = pod.claim_names().map(|name| Subject::new(Kind::PVC, &pod.metadata.namespace, name));
                for used in claims.chain([Subject::new(Kind::NODE, "", &pod.spec.node_name)]) {
                    let users = index.entry(used).or_default();
                    users.extend((users.last() != Some(&position)).then_some(position));
                }
            }
            index
        });
        index.get(used).into_iter().flatten().map(|&position| &self.pods[position])
    }

    /// How the object was rebuilt, unless it was read whole.
    pub fn fragment(&self, subject: &Subject) -> Option<&Fragment> {
        Some(&self.coverage.fragments[*self.fragments_by_subject.get(subject)?])
    }

    pub fn log(&self, source: &LogSource) -> Option<&LogTail> {
        Some(&self.logs[*self.logs_by_source.get(source)?])
    }
}

fn name_key(meta: &Meta) -> (&str, &str) {
    (&meta.namespace, &meta.name)
}

fn positions_by<K: Eq + Hash>(keys: impl Iterator<Item = Option<K>>) -> HashMap<K, Vec<usize>> {
    let mut positions: HashMap<K, Vec<usize>> = HashMap::new();
    for (position, key) in keys.enumerate() {
        if let Some(key) = key {
            positions.entry(key).or_default().push(position);
        }
    }
    positions
}
