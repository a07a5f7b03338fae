//! A Build stays `New` while an ImageStream that it names is missing, and starts by itself once that appears.

use jiff::SignedDuration;
use serde_json::Value;

use crate::k8s::{Kind, Object};
use crate::rules::causes::build;
use crate::rules::{Evidence, Finding, Retry};
use crate::snapshot::{ListFilter, Need, Query, Snapshot};
use crate::text::says;

/// What is applied along with a Build, and a new namespace's accounts and push secrets, appear within moments.
const SETTLING: SignedDuration = SignedDuration::from_secs(30);

/// Whether a Build is so new that what it waits for may be on its way. A file does not say when it was saved.
pub fn is_new(snapshot: &Snapshot, build: &Object) -> bool {
    let is_young = snapshot.age(build.metadata.creation_timestamp).is_some_and(|age| age < SETTLING);
    is_young && snapshot.coverage.from_cluster && matches!(build.text("/status/phase"), "New" | "Pending")
}

/// Whether the verdict on a Build can change with time alone.
pub fn has_new_build(snapshot: &Snapshot) -> bool {
    snapshot.objects_of(Kind::BUILD).any(|build| is_new(snapshot, build))
}

/// Gives `finding`, which is about a reference that `build` cannot resolve, its retry verdict.
pub fn judge(snapshot: &Snapshot, build: &Object, finding: Finding) -> Finding {
    let events = snapshot.events_of(&build.subject(), &build.metadata.uid);
    if let Some(event) = events.iter().rev().find(|event| says(&event.message, &["registry is not configured"])) {
        return build::without_internal_registry(Evidence::event(event));
    }
    match maker_of_base_image(snapshot, build) {
        Some(maker) => finding
            .retry(Retry::Helps("it starts by itself once its base image is built"))
            .note(format!("{} is building that image", maker.subject())),
        None if is_new(snapshot, build) => {
            finding.retry(Retry::Helps("it is new, and starts by itself if its ImageStream appears"))
        }
        None => finding
            .retry(Retry::Futile("another build would wait too, and this one starts once its ImageStream is there")),
    }
}

/// In a chain of builds, each starts from the output of the one before.
fn maker_of_base_image<'a>(snapshot: &'a Snapshot, build: &Object) -> Option<&'a Object> {
    if build.text("/status/reason") != "InvalidImageReference" {
        return None;
    }
    let builds = Query::List {
        kind: Kind::BUILD,
        namespace: Some(build.metadata.namespace.clone()),
        filter: ListFilter::Unfinished,
    };
    snapshot.ask(builds, Need::new("whether another build is making its base image"));
    let strategies = build.spec["strategy"].as_object().into_iter().flat_map(|strategy| strategy.values());
    let inputs = strategies.chain(build.spec["source"]["images"].as_array().into_iter().flatten());
    let wanted: Vec<_> = inputs.filter_map(|input| stream_tag(build, &input["from"])).collect();
    snapshot.objects_of(Kind::BUILD).find(|other| {
        matches!(other.text("/status/phase"), "Pending" | "Running")
            && stream_tag(other, &other.spec["output"]["to"]).is_some_and(|output| wanted.contains(&output))
    })
}

/// The namespace and name of the ImageStreamTag that `build` refers to.
fn stream_tag<'a>(build: &'a Object, reference: &'a Value) -> Option<(&'a str, &'a str)> {
    let name = reference["name"].as_str().filter(|_| reference["kind"] == "ImageStreamTag")?;
    Some((reference["namespace"].as_str().unwrap_or(&build.metadata.namespace), name))
}
