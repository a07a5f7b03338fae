//! Reads one of nbv's own builds, and tells what has come of it.

use std::time::Duration;

use crate::analysis::{Analyzer, Health, has_exiting_build};
use crate::cluster::Cluster;
use crate::execute::error::StepError;
use crate::failure::FailureKind;
use crate::k8s::Object;
use crate::k8s::Pod;
use crate::recovery::decision::Build;
use crate::recovery::decision::pods_under;
use crate::recovery::decision::switching::BUILD_FOR;
use crate::rules::causes::runtime;
use crate::rules::{Evidence, Finding, RuleContext};
use crate::snapshot::{Selection, Snapshot};
use crate::source::gather::gather;
use crate::strategy::{image, run};
use crate::text::format_duration;

pub struct BuildStatus {
    pub snapshot: Snapshot,
    pub object: Object,
    pub health: Health,
    pub findings: Vec<Finding>,
}

impl BuildStatus {
    /// The snapshot of a build whose pod has no node also holds every other pod in the cluster.
    pub fn pods(&self) -> Vec<Pod> {
        pods_under(&self.snapshot, &self.object).cloned().collect()
    }

    /// `None` if the build is gone.
    pub async fn read(cluster: &Cluster, plan: &Build) -> Result<Option<Self>, StepError> {
        let subject = plan.build.subject();
        let snapshot = match gather(cluster, &Selection::of(&subject)).await {
            Ok(snapshot) => snapshot,
            Err(failure) if failure.kind == FailureKind::NoMatch => return Ok(None),
            Err(failure) => return Err(StepError::Unreadable(failure)),
        };
        let object = snapshot.object(&subject).filter(|it| it.metadata.label(BUILD_FOR) == Some(&plan.old.uid));
        let Some(object) = object.cloned() else { return Ok(None) };
        let assessment = Analyzer::new(&snapshot).object(&object);
        Ok(Some(Self { snapshot, object, health: assessment.health, findings: assessment.findings }))
    }

    /// The image that it pushed as `tagged`, or the failure that ends it, or `None` while it may still get through.
    pub fn result(&self, tagged: &str, timeout: Duration) -> Option<Result<String, Finding>> {
        let age = self.snapshot.age(self.object.metadata.creation_timestamp);
        let is_overdue = age.is_some_and(|age| age.unsigned_abs() > timeout && age.is_positive());
        if has_exiting_build(&self.snapshot) && !is_overdue {
            return None;
        }
        match (&self.health, self.findings.first()) {
            // The tag is new and nbv's own, so it will do where OpenShift reports no digest.
            (Health::Succeeded, _) => {
                let pinned = run::digest(&self.object).and_then(|digest| image::pinned(tagged, digest));
                Some(Ok(pinned.unwrap_or_else(|| tagged.to_owned())))
            }
            (Health::Failed, Some(finding)) => Some(Err(finding.clone())),
            // A step that has exited is about to fail the build. One that cannot start never will.
            (_, Some(finding)) if !finding.is_transient() && finding.exit.is_none() || is_overdue => {
                Some(Err(finding.clone()))
            }
            _ if is_overdue => {
                let (subject, limit) =
                    (self.object.subject(), format_duration(timeout.as_secs().try_into().unwrap_or(i64::MAX)));
                let evidence = Evidence::field("status", format!("not finished after {limit}"));
                let cx = RuleContext::without_pod(&self.snapshot, &subject);
                Some(Err(runtime::timed_out(&cx, Some(&limit), "--build-timeout", evidence)))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn only_the_builds_own_pods_are_saved() {
        let object: Object =
            from_value(json!({"apiVersion": "build.openshift.io/v1", "kind": "Build", "metadata": {"name": "b"}}))
                .unwrap();
        let owners = json!([{"apiVersion": object.api_version, "kind": "Build", "name": "b"}]);
        let pods = json!([{"metadata": {"name": "own", "ownerReferences": owners}}, {"metadata": {"name": "other"}}]);
        let snapshot = Snapshot::new(from_value(json!({"pods": pods, "objects": [object]})).unwrap());
        let status = BuildStatus { snapshot, object, health: Health::Failing, findings: Vec::new() };
        assert_eq!(status.pods().iter().map(|pod| &pod.metadata.name).collect::<Vec<_>>(), ["own"]);
    }
}
