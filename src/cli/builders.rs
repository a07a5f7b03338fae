//! Adds what the cluster can build with to a snapshot, if a recommendation depends on it.

use super::flags::Source;
use crate::diagnose::Finding;
use crate::snapshot::{Gap, Snapshot};
use crate::strategy::BuildOptions;
use crate::{gather, recovery, redact};

/// Also says whether the snapshot has changed. Files never lead to a cluster or a registry.
pub async fn add(
    source: &Source,
    snapshot: Snapshot,
    findings: &[Finding],
    options: &BuildOptions,
) -> (Snapshot, bool) {
    let Source::Cluster(cluster) = source else { return (snapshot, false) };
    let images = recovery::images_to_inspect(&snapshot, findings, options);
    if images.is_empty() {
        return (snapshot, false);
    }
    let mut data = snapshot.into_data();
    match gather::builders(cluster, images, options.insecure_registry).await {
        Ok(builders) => {
            data.gaps.extend(builders.gaps.iter().map(redact::report));
            data.builders = Some(redact::report(&builders));
        }
        Err(error) => data
            .gaps
            .push(Gap::new(format!("cannot discover the cluster's APIs: {}", error.brief()), "which builds it offers")),
    }
    (Snapshot::new(data), true)
}
