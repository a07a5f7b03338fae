//! How long a wait lets something that is missing turn up.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::outlook::Lack;
use crate::cluster::Cluster;
use crate::k8s::{Kind, Object, Subject};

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
            match (self.length.checked_sub(waited).filter(|left| !left.is_zero()), &lack.object) {
                (Some(left), _) => least = least.min(left),
                // The kubelet and the controllers back off, so their complaint outlasts what it is about.
                (None, Some(object)) if exists(cluster, object).await => {}
                (None, _) => return None,
            }
        }
        Some(least)
    }
}

async fn exists(cluster: &Cluster, Subject { kind, namespace, name }: &Subject) -> bool {
    match *kind {
        Kind::SECRET => cluster.find_secret(namespace, name).await.is_ok(),
        kind => matches!(cluster.get::<Object>(kind, namespace, name).await, Ok(Some(_))),
    }
}
