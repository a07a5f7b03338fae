//! One command's recoveries: which workloads they are, and running them side by side.

use futures::future::join_all;
use tokio::time::Instant;

use super::console::Console;
use super::engine::Engine;
use super::interrupt::Interrupts;
use super::journal::Store;
use super::ledger::Ledger;
use crate::cluster::Cluster;
use crate::recovery::Recovery;
use crate::recovery::decision::{RecoveryOptions, RecoveryTarget};
use crate::slots::Slots;
use crate::snapshot::{Gap, Selection};

pub struct Settings {
    pub options: RecoveryOptions,
    pub dry_run: bool,
    pub reset: bool,
    pub concurrency: usize,
}

/// What every workload's engine shares.
pub struct Session<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) settings: Settings,
    pub(super) selection: Selection,
    pub(super) deadline: Instant,
    pub(super) console: Console,
    pub(super) store: Store,
    pub(super) interrupts: Interrupts,
}

pub enum Ending {
    /// `gap` is set if the cluster could not be asked, and `is_transient` is that of the last failure.
    Recovery { recovery: Box<Recovery>, gap: Option<Gap>, is_transient: bool },
    /// It needed nothing, as this note says.
    Untouched(String),
    /// Only an old journal knew of it.
    Vanished(String),
}

impl<'a> Session<'a> {
    pub fn new(
        cluster: &'a Cluster,
        settings: Settings,
        selection: Selection,
        deadline: Instant,
        console: Console,
    ) -> Self {
        let (store, interrupts) = (Store::new(&cluster.server), Interrupts::listen());
        Self { cluster, settings, selection, deadline, console, store, interrupts }
    }

    pub async fn recover(&self, cases: Vec<RecoveryTarget>) -> Vec<Ending> {
        let slots = Slots::new(self.settings.concurrency);
        let run = format!("{:012x}", fastrand::u64(..1 << 48));
        let recover = async |case| {
            let ledger = Ledger::new(self.cluster, &run);
            // The claim is renewed outside the slots, so that it also lasts while the workload is parked.
            tokio::select! {
                ending = slots.run(Engine::new(self, &ledger, case).run()) => ending,
                never = ledger.keep_alive() => never,
            }
        };
        join_all(cases.into_iter().map(recover)).await
    }
}

impl Ending {
    pub(super) fn recovery_mut(&mut self) -> Option<&mut Recovery> {
        match self {
            Self::Recovery { recovery, .. } => Some(recovery),
            _ => None,
        }
    }
}
