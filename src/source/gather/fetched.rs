//! What one read brought, and the store that takes in each object once.

use std::collections::{HashMap, HashSet};

use crate::cluster::{ApiError, Listing};
use crate::k8s::{Event, Kind, Node, Object, Pod, Subject};
use crate::snapshot::{Answer, ClusterData, Gap, ListFilter, LogTail, Query};
use crate::text::count;
use crate::workloads;

#[derive(Default)]
pub struct Fetched {
    pub pods: Vec<Pod>,
    /// Pods without what they run.
    pub slim_pods: Vec<Pod>,
    pub healthy_unread: Vec<Subject>,
    pub nodes: Vec<Node>,
    pub objects: Vec<Object>,
    pub events: Vec<Event>,
    pub logs: Vec<LogTail>,
    pub gaps: Vec<Gap>,
    pub answers: Vec<(Query, Answer)>,
}

impl Fetched {
    pub fn merge(mut self, other: Self) -> Self {
        self.pods.extend(other.pods);
        self.slim_pods.extend(other.slim_pods);
        self.healthy_unread.extend(other.healthy_unread);
        self.nodes.extend(other.nodes);
        self.objects.extend(other.objects);
        self.events.extend(other.events);
        self.logs.extend(other.logs);
        self.gaps.extend(other.gaps);
        self.answers.extend(other.answers);
        self
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::default(), Self::merge)
    }

    /// The items of a list, with a gap for those that could not be decoded.
    pub fn items<T>(&mut self, kind: Kind, listing: Listing<T>) -> Vec<T> {
        if let Some(why) = listing.undecodable.first() {
            let what = format!("could not decode {}: {why}", count(listing.undecodable.len(), &kind.noun()));
            self.gaps.push(Gap { affects_verdict: workloads::has_row(kind), ..Gap::new(what, "whatever they show") });
        }
        listing.items
    }

    /// Notes how `queries` went. Anything that left a gap is not known in full.
    pub fn answering<'q>(mut self, queries: impl IntoIterator<Item = &'q Query>) -> Self {
        let answer = if self.gaps.is_empty() { Answer::Read } else { Answer::Unreadable };
        self.answers.extend(queries.into_iter().map(|query| (query.clone(), answer)));
        self
    }
}

impl From<Gap> for Fetched {
    fn from(gap: Gap) -> Self {
        Self { gaps: vec![gap], ..Self::default() }
    }
}

pub fn cannot_list(what: &str, error: &ApiError) -> String {
    format!("cannot list {what}: {}", error.brief())
}

pub struct Store {
    pub data: ClusterData,
    /// Several reads can return the same object. The first copy stays, unless it is slim.
    known: HashSet<Subject>,
    /// Where the slim pods are, which a whole copy replaces.
    slim: HashMap<Subject, usize>,
}

impl Store {
    pub fn new(data: ClusterData) -> Self {
        Self { data, known: HashSet::new(), slim: HashMap::new() }
    }

    pub fn add(&mut self, fetched: Fetched) {
        let Self { data, known, slim } = self;
        for pod in fetched.pods {
            match slim.remove(&pod.subject()) {
                Some(position) => data.pods[position] = pod,
                None => data.pods.extend(known.insert(pod.subject()).then_some(pod)),
            }
        }
        for pod in fetched.slim_pods.into_iter().filter(|pod| known.insert(pod.subject())) {
            slim.insert(pod.subject(), data.pods.len());
            data.pods.push(pod);
        }
        data.nodes.extend(fetched.nodes.into_iter().filter(|node| known.insert(node.subject())));
        data.objects.extend(fetched.objects.into_iter().filter(|object| known.insert(object.subject())));
        data.events.extend(fetched.events);
        data.logs.extend(fetched.logs);
        data.coverage.healthy_unread.extend(fetched.healthy_unread);
        for gap in fetched.gaps {
            match data.gaps.iter_mut().find(|known| (&known.what, &known.hides) == (&gap.what, &gap.hides)) {
                Some(known) => known.affects_verdict |= gap.affects_verdict,
                None => data.gaps.push(gap),
            }
        }
        for (query, answer) in fetched.answers {
            if let Query::List { kind, filter: ListFilter::All | ListFilter::OnNode, .. } = query
                && answer != Answer::Unreadable
                && !data.coverage.complete.contains(&kind)
            {
                data.coverage.complete.push(kind);
            }
            data.coverage.answers.insert(query, answer);
        }
    }
}
