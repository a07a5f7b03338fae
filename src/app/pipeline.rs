//! From a snapshot to its findings, in the same way for every command.

use crate::analysis::{Diagnosis, diagnose};
use crate::backoff::Backoff;
use crate::cluster::Cluster;
use crate::recovery::{self, RecoveryOptions};
use crate::snapshot::{Gap, Snapshot};
use crate::source::gather;
use crate::{redact, rules};

pub struct Pipeline<'a> {
    /// `None` for files, which never lead to a cluster or a registry.
    pub cluster: Option<&'a Cluster>,
    pub options: &'a RecoveryOptions,
    pub policy: &'a Backoff,
}

impl Pipeline<'_> {
    /// The findings, with what earlier recoveries and the budget say about each.
    pub fn judge(&self, snapshot: &Snapshot) -> Diagnosis {
        let mut diagnosis = diagnose(snapshot);
        recovery::review(snapshot, &mut diagnosis, self.options, self.policy);
        diagnosis
    }

    /// The same with each finding's recommended strategy, after reading whatever that depends on.
    pub async fn run(&self, mut snapshot: Snapshot) -> (Snapshot, Diagnosis) {
        let mut diagnosis = self.judge(&snapshot);
        rules::log::forget_parsed();
        // A strategy that the user has named leaves nothing to recommend.
        if self.options.strategy.is_some() {
            return (snapshot, diagnosis);
        }
        let build = &self.options.build;
        if let Some(cluster) = self.cluster
            && let images = recovery::images_to_inspect(&snapshot, &diagnosis.findings, build)
            && !images.is_empty()
        {
            let mut data = snapshot.into_data();
            match gather::builders(cluster, images, build.insecure_registry).await {
                Ok(builders) => {
                    data.gaps.extend(builders.gaps.iter().map(redact::report));
                    data.builders = Some(redact::report(&builders));
                }
                Err(error) => {
                    let what = format!("cannot discover the cluster's APIs: {}", error.brief());
                    data.gaps.push(Gap::new(what, "which builds it offers"));
                }
            }
            snapshot = Snapshot::new(data);
            diagnosis = self.judge(&snapshot);
        }
        let diagnosis = self.recommend(&snapshot, diagnosis);
        (snapshot, diagnosis)
    }

    pub fn recommend(&self, snapshot: &Snapshot, mut diagnosis: Diagnosis) -> Diagnosis {
        diagnosis.findings.iter_mut().for_each(|finding| recovery::recommend(snapshot, finding, &self.options.build));
        diagnosis
    }
}
