//! Reads the events of whatever is not plainly healthy.

use std::collections::{BTreeSet, HashSet};

use futures::future::join_all;

use super::Gathering;
use crate::analysis::has_outlived_failures;
use crate::cluster::{ApiError, Cluster, Listing, Request};
use crate::k8s::{Event, Kind, Object, Pod, Subject, is_plainly_healthy};
use crate::snapshot::{ClusterData, Gap};

/// The server scans all of a namespace's events for every query, so a few are all that pay.
const FEW_SUSPECTS: usize = 3;
/// The most numerous events, from which no rule learns anything that `Pulled` does not say.
const WITHOUT_ROUTINE: &str = "reason!=Scheduled,reason!=Created,reason!=Started,reason!=AddedInterface";

/// Whose events are wanted. It borrows nothing, so that other reads can go on beside it.
pub struct Suspects {
    subjects: HashSet<Subject>,
    /// A failed Job may have deleted its pods, whose names begin with its own.
    failed_jobs: HashSet<String>,
    /// Without events, a pod that cannot mount a volume looks like one that is starting.
    may_fail_unseen: bool,
}

impl Suspects {
    pub fn among(data: &ClusterData) -> Self {
        let pods = || data.pods.iter().filter(|pod| !is_plainly_healthy(pod));
        // Only an event tells a pod that finished from one that exited with 0 when it was evicted.
        let named =
            data.pods.iter().filter(|pod| pod.is_finished()).map(Pod::subject).filter(|pod| data.selection.names(pod));
        let objects = || data.objects.iter().filter(|object| !has_outlived_failures(object));
        let failed_jobs = objects().filter(|job| job.is(Kind::JOB) && job.condition("Failed").is_some());
        Self {
            subjects: pods().map(Pod::subject).chain(named).chain(objects().map(Object::subject)).collect(),
            failed_jobs: failed_jobs.map(|job| job.metadata.name.clone()).collect(),
            may_fail_unseen: objects().next().is_some() || pods().any(|pod| !pod.is_ready()),
        }
    }

    pub async fn read_events(&self, cluster: &Cluster) -> Vec<Result<Listing<Event>, ApiError>> {
        let is_few = self.subjects.len() <= FEW_SUSPECTS && self.failed_jobs.is_empty();
        let selector =
            |name: &str| if is_few { format!("involvedObject.name={name}") } else { WITHOUT_ROUTINE.to_owned() };
        let queries: BTreeSet<_> =
            self.subjects.iter().map(|subject| (&subject.namespace, selector(&subject.name))).collect();
        let reads = queries.into_iter().map(async |(namespace, selector)| {
            let list = Request::list(Kind::EVENT, Some(namespace)).param("fieldSelector", selector);
            cluster.list_where(&list, |event| self.wants(event)).await
        });
        join_all(reads).await
    }

    fn wants(&self, event: &Event) -> bool {
        let job = event.involved_object.name.rsplit_once('-').map(|(job, _)| job);
        self.subjects.contains(&event.subject()) || job.is_some_and(|job| self.failed_jobs.contains(job))
    }
}

impl Gathering<'_> {
    pub(super) fn add_events(&mut self, suspects: &Suspects, outcomes: Vec<Result<Listing<Event>, ApiError>>) {
        for outcome in outcomes {
            match outcome {
                Ok(listing) => {
                    let events = self.items(Kind::EVENT, listing);
                    self.data.events.extend(events);
                }
                Err(error) => {
                    let gap = Gap::new(
                        format!("cannot read events: {}", error.brief()),
                        "why pulls, mounts, probes or admission fail",
                    );
                    self.data.gaps.push(Gap { affects_verdict: suspects.may_fail_unseen, ..gap });
                }
            }
        }
    }
}
