//! One command's recoveries, side by side.

use futures::future::join_all;
use tokio::time::Instant;

use super::annotations::AnnotationWriter;
use super::executor::Executor;
use super::{Ending, Environment, JournalStore};
use crate::cluster::Cluster;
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
        let recover = async |target| {
            let annotations = AnnotationWriter::new(self.cluster, &run);
            // The claim is renewed outside the slots, so that it also lasts while the workload is parked.
            tokio::select! {
                biased;
                ending = slots.run(Box::pin(Executor::new(self, &annotations, target).run())) => ending,
                never = annotations.keep_claim_alive() => never,
            }
        };
        join_all(targets.into_iter().map(recover)).await
    }
}
