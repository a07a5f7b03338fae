//! How long a wait lets something that is missing turn up.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::outlook::Lack;
use crate::cluster::Cluster;
use crate::k8s::{Kind, Object, Subject};

/// Where nbv cannot see whether something has turned up, the kubelet gets this long to try once more.
const KUBELET_RETRY: Duration = Duration::from_secs(15);

pub struct Grace {
    length: Duration,
    first_seen: HashMap<Lack, Instant>,
}

impl Grace {
    pub fn new(length: Duration) -> Self {
        Self { length, first_seen: HashMap::new() }
    }

    /// How much longer to wait for all of these, each from when it was first missed. `None` if one is overdue, and
    /// the longest duration if all have turned up.
    pub async fn left_for(&mut self, cluster: &Cluster, lacks: Vec<Lack>) -> Option<Duration> {
        let mut least = Duration::MAX;
        for lack in lacks {
            let waited = self.first_seen.entry(lack.clone()).or_insert_with(Instant::now).elapsed();
            let mut length = self.length;
            // The kubelet and the controllers back off, so their complaint outlasts what it is about.
            if waited >= length {
                match (&lack.object, lack.is_key) {
                    (None, _) => return None,
                    (Some(object), is_key) => match exists(cluster, object).await {
                        Some(true) if !is_key => continue,
                        Some(false) => return None,
                        _ => length += length.min(KUBELET_RETRY),
                    },
                }
            }
            least = least.min(length.checked_sub(waited).filter(|left| !left.is_zero())?);
        }
        Some(least)
    }
}

/// `None` if that cannot be asked.
async fn exists(cluster: &Cluster, Subject { kind, namespace, name }: &Subject) -> Option<bool> {
    match *kind {
        Kind::SECRET => match cluster.find_secret(namespace, name).await {
            Err(error) => error.is_not_found().then_some(false),
            Ok(()) => Some(true),
        },
        kind => cluster.get::<Object>(kind, namespace, name).await.ok().map(|found| found.is_some()),
    }
}
