//! Reads the builds that following owners does not find: a notebook job's, and the other Builds of a BuildConfig.

use std::collections::BTreeSet;

use futures::future::join_all;

use super::Gathering;
use crate::cluster::{Listing, Request};
use crate::k8s::{Kind, Meta, Object};
use crate::snapshot::Gap;
use crate::strategy::{Strategy, notebook_job, siblings};
use crate::workloads::{Phase, phase};

impl Gathering<'_> {
    /// The operator does not own its builds, so following owners does not find them.
    pub(super) async fn read_notebook_builds(&mut self) {
        let selection = &self.data.selection;
        if selection.targets.is_empty() && selection.labels.is_none() {
            return;
        }
        let jobs = self.data.objects.iter().filter(|job| job.is(Kind::NOTEBOOK_JOB));
        let lists: Vec<(Kind, Request)> = jobs.filter_map(list_of_builds).collect();
        for (kind, list) in lists {
            let outcome = self.cluster.list_objects(kind, &list).await;
            let builds = self.items_or_gap(kind, outcome);
            self.add_objects(builds);
        }
    }

    /// A later Build makes history of a failed one, and a running one explains why a new one waits.
    pub(super) async fn read_sibling_builds(&mut self) {
        let selection = &self.data.selection;
        if selection.targets.is_empty() && selection.labels.is_none() {
            return;
        }
        let builds: Vec<Meta> =
            self.data.objects.iter().filter(|run| needs_siblings(run)).map(|run| run.metadata.clone()).collect();
        let is_any_waiting = self.data.objects.iter().any(waits_for_an_image);
        let namespaces: BTreeSet<&str> = builds.iter().map(|build| build.namespace.as_str()).collect();
        // No selector would do: a rerun may have only its owner reference.
        let lists: Vec<Request> = namespaces.into_iter().map(|name| Request::list(Kind::BUILD, Some(name))).collect();
        let mut errors = Vec::new();
        for outcome in join_all(lists.iter().map(|list| self.cluster.list_objects(Kind::BUILD, list))).await {
            match outcome {
                Ok(Listing { mut items, undecodable }) => {
                    let may_make_the_image = |other: &Object| is_any_waiting && !phase(other).has_ended();
                    items
                        .retain(|other| may_make_the_image(other) || builds.iter().any(|build| bears_on(other, build)));
                    self.add_objects(items);
                    errors.extend(undecodable);
                }
                Err(error) => errors.push(error.brief()),
            }
        }
        if let Some(why) = errors.first() {
            let what = format!("cannot list {}: {why}", Kind::BUILD.resource());
            self.data.gaps.push(Gap::new(what, "whether the BuildConfig has a later build"));
        } else if !lists.is_empty() {
            self.data.coverage.complete.push(Kind::BUILD);
        }
    }
}

fn list_of_builds(job: &Object) -> Option<(Kind, Request)> {
    let (name, namespace) = (notebook_job::build_name(job), Some(job.metadata.namespace.as_str()));
    Some(match notebook_job::unfinished_build(job)? {
        Strategy::Tekton => (
            Kind::PIPELINE_RUN,
            Request::list(Kind::PIPELINE_RUN, namespace).param("fieldSelector", format!("metadata.name={name}")),
        ),
        _ => (Kind::BUILD, Request::list(Kind::BUILD, namespace).param("labelSelector", format!("buildconfig={name}"))),
    })
}

/// Another BuildConfig's Build may be making its base image.
fn waits_for_an_image(build: &Object) -> bool {
    build.is(Kind::BUILD) && build.text("/status/reason") == "InvalidImageReference"
}

fn needs_siblings(build: &Object) -> bool {
    waits_for_an_image(build)
        || (build.is(Kind::BUILD) || build.is(Kind::PIPELINE_RUN))
            && siblings::config_name(&build.metadata).is_some()
            && (phase(build) == Phase::Failed || build.text("/status/phase") == "New")
}

/// An earlier Build that has ended says nothing about `build`, even if it was rerun after it.
fn bears_on(other: &Object, build: &Meta) -> bool {
    let is_earlier = siblings::number(&other.metadata).zip(siblings::number(build)).is_some_and(|(a, b)| a < b);
    siblings::are_siblings(build, &other.metadata) && (!is_earlier || !phase(other).has_ended())
}
