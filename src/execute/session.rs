//! One command's recoveries, side by side.

use std::collections::HashMap;

use futures::future::join_all;
use tokio::time::Instant;

use super::annotations::AnnotationWriter;
use super::executor::Executor;
use super::{Ending, Environment, JournalStore};
use crate::cluster::Cluster;
use crate::cluster::cache::{Cache, Policy};
use crate::recovery::decision::{RecoveryOptions, RecoveryTarget};
use crate::slots::Slots;

pub struct Settings {
    pub options: RecoveryOptions,
    pub dry_run: bool,
    pub reset: bool,
    pub concurrency: usize,
}

/// What every workload's executor shares.
pub struct Session<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    pub journals: &'a JournalStore<'a>,
    pub environment: &'a Environment<'a>,
    pub deadline: Instant,
}

impl Session<'_> {
    pub async fn recover(&self, targets: Vec<RecoveryTarget>) -> Vec<Ending> {
        let slots = Slots::new(self.settings.concurrency);
        let run = format!("{:012x}", fastrand::u64(..1 << 48));
        let mut counts = HashMap::new();
        targets.iter().for_each(|target| *counts.entry(target.workload.namespace.clone()).or_default() += 1);
        let cache = Cache::new(if self.settings.dry_run { Policy::DryRun(counts) } else { Policy::Recovery });
        let recover = async |target| {
            let annotations = AnnotationWriter::new(self.cluster, &run);
            // The claim is renewed outside the slots, so that it also lasts while the workload is parked.
            tokio::select! {
                biased;
                ending = slots.run(Box::pin(Executor::new(self, &annotations, target, cache.clone()).run())) => ending,
                never = annotations.keep_claim_alive() => never,
            }
        };
        join_all(targets.into_iter().map(recover)).await
    }
}
