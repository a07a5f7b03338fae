//! The `--concurrency` slots. A workload holds one while it is acted on, and gives it up while it is parked.
//!
//! The slot travels with the workload's task, so that a long delay deep inside an API call can free it.
//! Outside such a task, everything here does nothing.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::backoff::Backoff;

tokio::task_local! {
    static SLOT: WorkloadSlot;
}

pub struct Slots(Arc<Semaphore>);

/// One workload's relation to the slots.
struct WorkloadSlot {
    slots: Arc<Semaphore>,
    held: RefCell<Option<OwnedSemaphorePermit>>,
    is_urgent: Cell<bool>,
}

impl Slots {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS))))
    }

    /// Runs one workload's `work`, which starts without a slot.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        SLOT.scope(WorkloadSlot { slots: self.0.clone(), held: RefCell::default(), is_urgent: Cell::new(false) }, work)
            .await
    }
}

/// Waits for a slot, first come first served, unless the workload has one.
pub async fn take() {
    let Ok(Some(slots)) = SLOT.try_with(|slot| slot.held.borrow().is_none().then(|| slot.slots.clone())) else {
        return;
    };
    let permit = slots.acquire_owned().await.ok();
    SLOT.with(|slot| slot.held.replace(permit));
}

/// Frees the workload's slot, and says whether it had one.
pub fn release() -> bool {
    SLOT.try_with(|slot| slot.held.take().is_some()).unwrap_or(false)
}

/// Sleeps a short delay in place. During a long one, another workload may have the slot.
pub async fn pause(policy: &Backoff, delay: Duration) {
    let had_slot = policy.parks(delay) && release();
    tokio::time::sleep(delay).await;
    if had_slot && !SLOT.with(|slot| slot.is_urgent.get()) {
        take().await;
    }
}

/// Runs `work` without ever queueing for a slot: a deleted pod must not wait for other workloads to finish.
pub async fn urgently<T>(work: impl Future<Output = T>) -> T {
    let set_urgent = |is_urgent| SLOT.try_with(|slot| slot.is_urgent.replace(is_urgent)).unwrap_or(false);
    let was_urgent = set_urgent(true);
    let outcome = work.await;
    set_urgent(was_urgent);
    outcome
}
