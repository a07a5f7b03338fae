//! Limits the requests in flight, each of which takes a connection.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{AcquireError, Semaphore, SemaphorePermit};

/// A cluster in trouble should not have to serve more than this for one run of nbv.
const MOST: usize = 16;
/// A server nearby frees a connection sooner than the two sides can agree on a new one.
const WAIT_FOR_OPEN_CONNECTION: Duration = Duration::from_millis(4);

pub struct InFlight {
    free: Semaphore,
    slots: AtomicUsize,
}

impl InFlight {
    pub fn new() -> Self {
        Self { free: Semaphore::new(1), slots: AtomicUsize::new(1) }
    }

    pub async fn slot(&self) -> Result<SemaphorePermit<'_>, AcquireError> {
        let mut turn = std::pin::pin!(self.free.acquire());
        if let Ok(slot) = tokio::time::timeout(WAIT_FOR_OPEN_CONNECTION, &mut turn).await {
            return slot;
        }
        if self.slots.fetch_add(1, Ordering::Relaxed) < MOST {
            self.free.add_permits(1);
        }
        turn.await
    }
}
