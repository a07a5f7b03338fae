//! Lookups that ask. Each says what is known, and notes its query so that the source can fetch what was missed.
//!
//! A need of `None` consults what is there, and never leads to a request.

use std::collections::BTreeMap;

use super::owners::MAX_OWNER_DEPTH;
use super::{Answer, LogSource, Lookup, Need, Query, Snapshot};
use crate::k8s::{Event, Kind, Meta, Node, Object, Resource, Subject, UNSUBMITTED, same_uid};
use crate::workloads;

pub const FOR_EVENTS: Need = Need::new("why pulls, mounts, probes or admission fail");
pub const FOR_LOGS: Need = Need::new("the program's own error");
const FOR_OWNERS: Need = Need::new("whether a later attempt has succeeded");

pub(super) struct Recording {
    queries: BTreeMap<Query, Option<Need>>,
    is_collecting_queries: bool,
}

impl Snapshot {
    /// Runs an analysis for its queries alone, and returns those that the cluster has yet to be asked.
    pub fn unanswered_queries(&self, analyse: impl FnOnce()) -> BTreeMap<Query, Need> {
        let queries = self.record(true, analyse).into_iter();
        queries
            .filter_map(|(query, need)| Some((query, need?)))
            .filter(|(query, _)| self.answer(query).is_none())
            .collect()
    }

    /// Runs an analysis, and returns every query that it made.
    pub fn queries_made(&self, analyse: impl FnOnce()) -> BTreeMap<Query, Option<Need>> {
        self.record(false, analyse)
    }

    /// Whether the findings will be thrown away, so that long work which asks for nothing can be skipped.
    pub fn is_collecting_queries(&self) -> bool {
        self.recording.borrow().as_ref().is_some_and(|recording| recording.is_collecting_queries)
    }

    fn record(&self, is_collecting_queries: bool, analyse: impl FnOnce()) -> BTreeMap<Query, Option<Need>> {
        self.recording.replace(Some(Recording { queries: BTreeMap::new(), is_collecting_queries }));
        analyse();
        self.recording.take().map(|recording| recording.queries).unwrap_or_default()
    }

    fn note(&self, query: impl FnOnce() -> Query, need: Option<Need>) {
        if let Some(recording) = self.recording.borrow_mut().as_mut() {
            let noted = recording.queries.entry(query()).or_default();
            if noted.is_none() || need.is_some_and(|need| need.affects_verdict) {
                *noted = need;
            }
        }
    }

    /// `Found` means that all that matches is in the snapshot. A file may hold some of it without saying so.
    pub fn ask(&self, query: Query, need: impl Into<Option<Need>>) -> Lookup<()> {
        let lookup = match self.answer(&query) {
            Some(Answer::Read) => Lookup::Found(()),
            Some(Answer::NotServed) => Lookup::Absent,
            Some(Answer::Unreadable) => Lookup::Unreadable,
            None => Lookup::NotFetched,
        };
        self.note(|| query, need.into());
        lookup
    }

    fn answer(&self, query: &Query) -> Option<Answer> {
        let answers = &self.coverage.answers;
        if answers.is_empty() {
            return None;
        }
        // A list that was refused says nothing of a narrower request.
        let mut wider = query.wider().into_iter().filter_map(|list| answers.get(&list).copied());
        answers.get(query).copied().or_else(|| wider.find(|answer| *answer != Answer::Unreadable)).or_else(|| {
            let Query::Descendants { owner, kind } = query else { return None };
            self.answer_from_above(self.object(owner)?, *kind)
        })
    }

    /// Reading what is below an owner also answers for each owner in between, if that was found in the same way.
    fn answer_from_above(&self, owner: &Object, kind: Kind) -> Option<Answer> {
        let mut between = vec![owner.kind()];
        self.owners(&owner.metadata).find_map(|above| {
            let below = |kind| self.coverage.answers.get(&Query::Descendants { owner: above.subject(), kind }).copied();
            let was_listed = Resource::of(above.kind()).is_some() || between.iter().all(|it| below(*it).is_some());
            between.push(above.kind());
            below(kind).filter(|_| was_listed)
        })
    }

    /// Any object but a pod or a node.
    pub fn ask_for(&self, subject: &Subject, need: impl Into<Option<Need>>) -> Lookup<&Object> {
        self.look_up(subject, self.object(subject), need.into())
    }

    pub fn ask_for_node(&self, name: &str, need: impl Into<Option<Need>>) -> Lookup<&Node> {
        self.look_up(&Subject::new(Kind::NODE, "", name), self.node(name), need.into())
    }

    fn look_up<T>(&self, subject: &Subject, found: Option<T>, need: Option<Need>) -> Lookup<T> {
        if let Some(found) = found {
            self.note(|| Query::Get(subject.clone()), None);
            return Lookup::Found(found);
        }
        match self.ask(Query::Get(subject.clone()), need) {
            Lookup::Found(()) | Lookup::Absent => Lookup::Absent,
            Lookup::Unreadable => Lookup::Unreadable,
            Lookup::NotFetched => Lookup::NotFetched,
        }
    }

    /// Asks for the owners of `child`, up to the top. A kind that is not well known takes discovery and often more
    /// than the `view` role, so it is read only for a child that may be failing.
    pub fn ask_for_owners(&self, child: &Meta, may_be_failing: bool) {
        let is_wanted = |kind: Kind| {
            kind != Kind::POD && workloads::is_workload(kind) && (may_be_failing || Resource::of(kind).is_some())
        };
        let ask = |owner: Subject| self.ask_for(&owner, is_wanted(owner.kind).then_some(FOR_OWNERS));
        let owner_of = |child: &Meta| {
            let direct = child.owner().map(|owner| self.referred_to(owner, &child.namespace));
            let is_passed_over = direct.as_ref().is_none_or(|owner| workloads::is_passed_over(owner.kind));
            match workloads::owners_by_label(child).next().filter(|_| is_passed_over).map(ask) {
                Some(Lookup::Found(owner)) => Some(owner),
                Some(Lookup::NotFetched | Lookup::Unreadable) => None,
                Some(Lookup::Absent) | None => ask(direct?).found().or_else(|| self.indirect_owner(child)),
            }
        };
        std::iter::successors(owner_of(child), |owner| owner_of(&owner.metadata)).take(MAX_OWNER_DEPTH).for_each(drop);
    }

    /// An object's events, oldest first. Those of an earlier object with its name are left out.
    pub fn events_of(&self, subject: &Subject, uid: &str) -> Vec<&Event> {
        self.events_for(subject, uid, Some(FOR_EVENTS))
    }

    pub fn events_for(&self, subject: &Subject, uid: &str, need: Option<Need>) -> Vec<&Event> {
        if uid == UNSUBMITTED {
            return Vec::new();
        }
        let positions = self.events_by_subject.get(subject);
        if need.is_some() || positions.is_some() {
            self.note(|| Query::Events(subject.clone()), need);
        }
        let events = positions.into_iter().flatten().map(|&index| &self.events[index]);
        events.filter(|event| same_uid(&event.involved_object.uid, uid)).collect()
    }

    /// Logs cost the most, so the analysis asks for them last, once it knows which failures are history.
    pub fn ask_for_logs(&self, sources: &[LogSource]) {
        sources.iter().for_each(|source| self.note(|| Query::Log(source.clone()), Some(FOR_LOGS)));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::snapshot::ClusterData;

    const NEED: Need = Need::new("why");

    fn snapshot(answers: impl IntoIterator<Item = (Query, Answer)>) -> Snapshot {
        let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "there", "namespace": "ml"}});
        let mut data = ClusterData { objects: vec![serde_json::from_value(claim).unwrap()], ..ClusterData::default() };
        data.coverage.answers.extend(answers);
        Snapshot::new(data)
    }

    fn claim(namespace: &str, name: &str) -> Subject {
        Subject::new(Kind::PVC, namespace, name)
    }

    #[test]
    fn a_lookup_tells_absent_from_unreadable_and_from_not_fetched() {
        let snapshot = snapshot([
            (Query::Get(claim("ml", "gone")), Answer::Read),
            (Query::Get(claim("ml", "hidden")), Answer::Unreadable),
            (Query::list(Kind::PVC, Some("listed")), Answer::Read),
            (Query::list(Kind::PVC, None), Answer::Unreadable),
        ]);
        let missed = snapshot.unanswered_queries(|| {
            assert!(snapshot.ask_for(&claim("ml", "there"), NEED).found().is_some());
            assert_eq!(snapshot.ask_for(&claim("ml", "gone"), NEED), Lookup::Absent);
            assert_eq!(snapshot.ask_for(&claim("listed", "any"), NEED), Lookup::Absent);
            assert_eq!(snapshot.ask_for(&claim("ml", "hidden"), NEED), Lookup::Unreadable);
            assert_eq!(snapshot.ask_for(&claim("ml", "new"), NEED), Lookup::NotFetched);
            assert_eq!(snapshot.ask_for(&claim("ml", "optional"), None), Lookup::NotFetched);
        });
        assert_eq!(missed, BTreeMap::from([(Query::Get(claim("ml", "new")), NEED)]));
    }

    #[test]
    fn the_greatest_need_for_one_query_counts() {
        let snapshot = snapshot([]);
        for needs in
            [[None, Some(NEED.affecting_verdict()), Some(NEED)], [Some(NEED), Some(NEED.affecting_verdict()), None]]
        {
            let missed = snapshot.unanswered_queries(|| {
                needs.into_iter().for_each(|need| _ = snapshot.ask_for(&claim("ml", "a"), need))
            });
            assert_eq!(missed.into_values().collect::<Vec<_>>(), [NEED.affecting_verdict()]);
        }
    }
}
