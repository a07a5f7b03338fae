//! Keeps what was read, so that reading it again takes no request.
//!
//! A cache serves only the reads inside [`Cache::serving`], so nothing else, and no write, can rest on an old answer.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::ApiError;
use super::kept_list::KeptList;
use crate::slots;

/// A refusal or a missing kind seldom changes.
const REFUSAL_LASTS: Duration = Duration::from_secs(60);

tokio::task_local! {
    static CACHE: Rc<Cache>;
}

pub enum Policy {
    /// Everything, as lists that [`super::Watches`] keeps current.
    Wait,
    /// Only the lists that may be a little old.
    Recovery,
    /// Everything, for good. It has the number of workloads that will be read in each namespace.
    DryRun(HashMap<String, usize>),
}

pub struct Cache {
    policy: Policy,
    entries: RefCell<HashMap<String, Rc<Entry>>>,
}

#[derive(Default)]
struct Entry {
    /// With when it expires. Whoever asks while it is being read waits for that read.
    value: OnceCell<(Box<dyn Any>, Instant)>,
    is_used: Cell<bool>,
}

pub(super) type ListOutcome = Result<Rc<KeptList>, ApiError>;

impl Cache {
    pub fn new(policy: Policy) -> Rc<Self> {
        Rc::new(Self { policy, entries: RefCell::default() })
    }

    pub async fn serving<T>(self: &Rc<Self>, reads: impl Future<Output = T>) -> T {
        CACHE.scope(self.clone(), reads).await
    }

    pub async fn serving_if<T>(self: &Rc<Self>, is_wanted: bool, reads: impl Future<Output = T>) -> T {
        if is_wanted { self.serving(reads).await } else { reads.await }
    }

    /// Drops what has expired and is not watched. A wait also drops what it has not asked for since the last time.
    pub fn expire(&self) {
        let is_current = |entry: &Entry| {
            entry.value.get().is_none_or(|(_, expiry)| Instant::now() < *expiry)
                || entry.list().is_some_and(|list| list.is_watched.get())
        };
        self.entries.borrow_mut().retain(|_, entry| match self.policy {
            Policy::Wait => entry.is_used.take() && is_current(entry),
            Policy::Recovery => is_current(entry),
            Policy::DryRun(_) => true,
        });
    }

    pub fn clear(&self) {
        self.entries.borrow_mut().clear();
    }

    pub fn is_empty(&self) -> bool {
        self.entries.borrow().is_empty()
    }

    pub(super) fn lists(&self) -> Vec<Rc<KeptList>> {
        self.entries.borrow().values().filter_map(|entry| entry.list().cloned()).collect()
    }
}

impl Entry {
    fn list(&self) -> Option<&Rc<KeptList>> {
        self.value.get()?.0.downcast_ref::<ListOutcome>()?.as_ref().ok()
    }
}

/// What the policy of the cache in use says. `None` without one.
pub(super) fn by_policy<T>(ask: impl FnOnce(&Policy) -> T) -> Option<T> {
    CACHE.try_with(|cache| ask(&cache.policy)).ok()
}

/// Whether whatever is read now will be watched.
pub fn is_watching() -> bool {
    by_policy(|policy| matches!(policy, Policy::Wait)).unwrap_or(false)
}

/// The answer that a dry run has kept under `key`, or else that of `read`.
pub(super) async fn kept<T: Clone + 'static>(key: impl FnOnce() -> String, read: impl Future<Output = T>) -> T {
    kept_while(key, |_| Duration::ZERO, read).await
}

/// The same, where a wait also keeps the answer for as long as it `lasts`.
pub async fn kept_while<T: Clone + 'static>(
    key: impl FnOnce() -> String,
    lasts: impl FnOnce(&T) -> Duration,
    read: impl Future<Output = T>,
) -> T {
    match by_policy(|policy| matches!(policy, Policy::Recovery)) {
        Some(false) => kept_for(key(), lasts, read).await,
        _ => read.await,
    }
}

/// The same for a list, which only a watch keeps beyond `lasts`.
pub(super) async fn kept_list(key: String, lasts: Duration, read: impl Future<Output = ListOutcome>) -> ListOutcome {
    let lasts = |outcome: &ListOutcome| match outcome.as_ref().map_err(ApiError::code) {
        Ok(_) => lasts,
        Err(Some(403 | 404)) => REFUSAL_LASTS,
        Err(_) => Duration::ZERO,
    };
    kept_for(key, lasts, read).await
}

async fn kept_for<T: Clone + 'static>(
    key: String,
    lasts: impl FnOnce(&T) -> Duration,
    read: impl Future<Output = T>,
) -> T {
    let key = format!("{} {key}", std::any::type_name::<T>());
    let Ok(entry) = CACHE.try_with(|cache| cache.entries.borrow_mut().entry(key).or_default().clone()) else {
        return read.await;
    };
    entry.is_used.set(true);
    let fill = async || {
        // Those who wait for this answer may hold every slot.
        let value = slots::urgently(read).await;
        let expiry = Instant::now() + lasts(&value);
        (Box::new(value) as Box<dyn Any>, expiry)
    };
    entry.value.get_or_init(fill).await.0.downcast_ref::<T>().expect("the key names the type").clone()
}

#[cfg(test)]
mod tests {
    use futures::future::join;

    use super::*;
    use crate::backoff::Backoff;
    use crate::backoff::tests::DEFAULTS;
    use crate::slots::Slots;

    #[tokio::test(start_paused = true)]
    async fn a_throttled_read_ends_although_those_who_wait_for_it_hold_every_slot() {
        let (cache, slots) = (Cache::new(Policy::DryRun(HashMap::new())), Slots::new(1));
        let parking = Backoff { max_blocking: Duration::ZERO, ..DEFAULTS };
        let workload = || {
            slots.run(cache.serving(async {
                slots::take().await;
                kept(String::new, slots::pause(&parking, Duration::from_secs(5))).await;
            }))
        };
        assert!(tokio::time::timeout(Duration::from_secs(60), join(workload(), workload())).await.is_ok());
    }

    #[tokio::test(start_paused = true)]
    async fn a_list_that_failed_is_read_again_unless_it_was_refused() {
        let refused =
            |code| ApiError::Refused { code, reason: String::new(), message: String::new(), retry_after: None };
        for (error, expected) in
            [(refused(403), 1), (refused(404), 1), (refused(503), 2), (ApiError::Lost(String::new()), 2)]
        {
            let (cache, reads) = (Cache::new(Policy::Recovery), Cell::new(0));
            for _ in 0..2 {
                cache.expire();
                let read = async {
                    reads.set(reads.get() + 1);
                    Err(error.clone())
                };
                assert!(cache.serving(kept_list(String::new(), Duration::from_secs(15), read)).await.is_err());
            }
            assert_eq!(reads.get(), expected, "{error:?}");
        }
    }
}
