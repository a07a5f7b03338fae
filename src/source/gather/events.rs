//! Answers queries for events.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;

use super::{Fetched, Queries, Reader};
use crate::cluster::Request;
use crate::k8s::{Event, Kind, Subject};
use crate::snapshot::{Need, Query, Snapshot};
use crate::workloads::{Phase, phase};

/// The server scans all of a namespace's events for every request, so a few by name are all that pay.
const FEW_SUBJECTS: usize = 3;
/// Beyond these, a sweep of all namespaces lists the events of all at once.
const FEW_NAMESPACES: usize = 8;
/// The most numerous events, from which no rule learns anything that `Pulled` does not say.
const WITHOUT_ROUTINE: &str = "reason!=Scheduled,reason!=Created,reason!=Started,reason!=AddedInterface";

type Wanted<'q> = (&'q Query, &'q Subject, Need);

impl Reader<'_> {
    pub(super) async fn events(&self, snapshot: &Snapshot, queries: &Queries) -> Fetched {
        let wanted = queries.iter().filter_map(|(query, need)| match query {
            Query::Events(subject) => Some((query, subject, *need)),
            _ => None,
        });
        let is_few = wanted.clone().count() <= FEW_SUBJECTS;
        let namespaces: HashSet<&str> = wanted.clone().map(|(_, subject, _)| subject.namespace.as_str()).collect();
        let is_widened =
            namespaces.len() > FEW_NAMESPACES && self.namespace().is_none() && !self.selection.names_objects();
        let mut lists: BTreeMap<(&str, String), Vec<Wanted>> = BTreeMap::new();
        for wanted @ (_, subject, _) in wanted {
            let selector =
                if is_few { format!("involvedObject.name={}", subject.name) } else { WITHOUT_ROUTINE.to_owned() };
            lists.entry((if is_widened { "" } else { &subject.namespace }, selector)).or_default().push(wanted);
        }
        let reads =
            lists.iter().map(|((namespace, selector), wanted)| self.event_list(snapshot, namespace, selector, wanted));
        Fetched::all(join_all(reads).await)
    }

    async fn event_list(&self, snapshot: &Snapshot, namespace: &str, selector: &str, wanted: &[Wanted<'_>]) -> Fetched {
        let subjects: HashSet<&Subject> = wanted.iter().map(|(_, subject, _)| *subject).collect();
        let list =
            Request::list(Kind::EVENT, Some(namespace).filter(|it| !it.is_empty())).param("fieldSelector", selector);
        // A failed Job's own events name its deleted pods, whose events would take the same list again.
        let is_deleted_pod = |Subject { kind, namespace, name }: &Subject| {
            let job = name.rsplit_once('-').map(|(job, _)| Subject::new(Kind::JOB, namespace, job));
            *kind == Kind::POD
                && job.is_some_and(|job| {
                    subjects.contains(&job) && snapshot.object(&job).map(phase) == Some(Phase::Failed)
                })
                && snapshot.pod(namespace, name).is_none()
        };
        let is_wanted =
            |event: &Event| Some(event.subject()).is_some_and(|it| subjects.contains(&it) || is_deleted_pod(&it));
        let mut fetched = Fetched::default();
        match self.cluster.list_where(&list, is_wanted).await {
            Ok(listing) => fetched.events = fetched.items(Kind::EVENT, listing),
            Err(error) => {
                let need = wanted.iter().map(|(.., need)| need).max_by_key(|need| need.affects_verdict);
                fetched.gaps.extend(need.map(|need| need.gap(format!("cannot read events: {}", error.brief()))));
            }
        }
        let seen: Vec<Query> = fetched.events.iter().map(|event| Query::Events(event.subject())).collect();
        fetched.answering(wanted.iter().map(|(query, ..)| *query).chain(&seen))
    }
}
