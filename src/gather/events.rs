//! Reads the events of whatever is not plainly healthy.

use std::collections::{BTreeSet, HashSet};

use futures::future::join_all;

use super::Gathering;
use crate::cluster::Request;
use crate::diagnose::{has_outlived_failures, is_plainly_healthy};
use crate::model::{Event, Kind, Object, Pod, Subject};
use crate::snapshot::Gap;

/// The server scans all of a namespace's events for every query, so a few are all that pay.
const FEW_SUSPECTS: usize = 3;
/// The most numerous events, from which no rule learns anything that `Pulled` does not say.
const WITHOUT_ROUTINE: &str = "reason!=Scheduled,reason!=Created,reason!=Started,reason!=AddedInterface";

impl Gathering<'_> {
    pub(super) async fn read_events(&mut self) {
        let pods: Vec<&Pod> = self.evidence.pods.iter().filter(|pod| !is_plainly_healthy(pod)).collect();
        let is_about_pods = self.evidence.selection.targets.first().is_some_and(|target| target.kind == Kind::POD)
            && self.evidence.selection.targets.iter().all(|target| target.kind == Kind::POD);
        let objects: Vec<&Object> =
            self.evidence.objects.iter().filter(|object| !is_about_pods && !has_outlived_failures(object)).collect();
        let suspects: HashSet<Subject> =
            pods.iter().map(|pod| pod.subject()).chain(objects.iter().map(|object| object.subject())).collect();
        // A failed Job may have deleted its pods, whose names begin with its own.
        let failed_jobs: HashSet<&str> = objects
            .iter()
            .filter(|job| job.is(Kind::JOB) && job.condition("Failed").is_some())
            .map(|job| job.metadata.name.as_str())
            .collect();
        let is_of_failed_job = |event: &Event| {
            event.involved_object.name.rsplit_once('-').is_some_and(|(job, _)| failed_jobs.contains(job))
        };
        let is_wanted = |event: &Event| suspects.contains(&event.subject()) || is_of_failed_job(event);

        let selector_for = |suspect: &Subject| match suspects.len() <= FEW_SUSPECTS && failed_jobs.is_empty() {
            true => format!("involvedObject.name={}", suspect.name),
            false => WITHOUT_ROUTINE.to_owned(),
        };
        let queries: BTreeSet<(&str, String)> =
            suspects.iter().map(|suspect| (suspect.namespace.as_str(), selector_for(suspect))).collect();
        let lists: Vec<Request> = queries
            .iter()
            .map(|(namespace, selector)| Request::list(Kind::EVENT, Some(namespace)).param("fieldSelector", selector))
            .collect();
        let outcomes = join_all(lists.iter().map(|list| self.cluster.list_where(list, is_wanted))).await;

        // Without events, a pod that cannot mount a volume looks like one that is starting.
        let blinding = !objects.is_empty() || pods.iter().any(|pod| !pod.is_ready());
        for outcome in outcomes {
            match outcome {
                Ok(listing) => {
                    let events = self.items(Kind::EVENT, listing);
                    self.evidence.events.extend(events);
                }
                Err(error) => {
                    let gap = Gap::new(
                        format!("cannot read events: {}", error.brief()),
                        "why pulls, mounts, probes or admission fail",
                    );
                    self.evidence.gaps.push(Gap { blinding, ..gap });
                }
            }
        }
    }
}
