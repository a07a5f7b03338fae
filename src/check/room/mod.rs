//! What queues, schedulers and the volume controller would do with the planned pods.
//!
//! These rules are those of a diagnosis, so they read a `Snapshot`: the cluster's objects, and the input's.

mod claims;
mod gangs;
mod objects;
mod pods;
mod report;
mod units;

use serde::Deserialize;

use self::pods::Pending;
use super::results::Topic;
use super::{Plan, Results};
use crate::gang::forecast::{FOR_AUTOSCALERS, forecast};
use crate::k8s::{Kind, Node, Object};
use crate::snapshot::{Gap, Query, Snapshot};

const HIDES: &str = "whether any node can take the pods";

pub struct Room<'p> {
    plan: &'p Plan<'p>,
    pods: Vec<Pending<'p>>,
}

impl<'p> Room<'p> {
    pub fn of(plan: &'p Plan<'p>) -> Self {
        Self { plan, pods: Pending::all(plan) }
    }

    /// The objects of the input that the snapshot must hold, as they would be once submitted.
    pub fn objects(&self) -> Vec<Object> {
        objects::of(self.plan)
    }

    /// The nodes, if another check has listed them.
    pub fn known_nodes(&self) -> Option<Vec<Node>> {
        Vec::deserialize(self.plan.facts.list(Kind::NODE, "", "").found()?).ok()
    }

    pub fn check(&self, snapshot: &Snapshot, results: &mut Results) {
        let (plan, findings_before) = (self.plan, results.findings.len());
        claims::check(plan, &self.pods, snapshot, results);
        let (judged, unclear): (Vec<&Pending>, Vec<&Pending>) = self.pods.iter().partition(|it| it.is_clear());
        for it in unclear {
            let title = it.planned.title(&it.owner.subject);
            results.skipped("place the pods of", title, "their operator fills in what they ask of a node", HIDES);
        }
        let units = units::of(judged);
        let proposals = units.iter().map(|unit| units::proposal(unit, snapshot)).collect();
        for (unit, forecast) in units.iter().zip(forecast(proposals, snapshot)) {
            for it in unit {
                report::note_references(it, snapshot, results);
                if forecast.is_fitted {
                    results.checked(Topic::Room, &it.owner.subject);
                } else if snapshot.ask(Query::list(Kind::NODE, None), None).is_known() {
                    results.skipped("place the pods of", &it.owner.subject, "the cluster has no nodes", HIDES);
                }
            }
            forecast.predictions.into_iter().for_each(|it| report::tell(plan, unit[it.role], it, results));
        }
        // Autoscalers matter only where the nodes fall short.
        let falls_short = results.findings[findings_before..].iter().any(|it| it.cause.family() == "schedule");
        let gaps = snapshot.gaps.iter().filter(|gap| falls_short || gap.hides != FOR_AUTOSCALERS.hides);
        results.gaps.extend(gaps.map(for_check));
    }
}

/// A lack of rights is to be expected, and a server that fails may be hiding anything.
fn for_check(gap: &Gap) -> Gap {
    // A diagnosis goes on to say whose word it takes instead, and here nobody has spoken.
    let hides = gap.hides.split(", so ").next().unwrap_or_default();
    Gap { affects_verdict: !gap.what.ends_with("permission denied"), ..Gap::new(&gap.what, hides) }
}
