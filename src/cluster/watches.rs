//! Keeps the lists of a wait's cache current, and says when to look again. A list without a watch is read anew.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures::future::{join_all, select_all};
use futures::{FutureExt, future};
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout, timeout_at};

use super::cache::{Cache, Policy};
use super::kept_list::KeptList;
use super::read::ListMeta;
use super::transport::next_chunk;
use super::{ApiError, Cluster};

/// Each takes a connection.
const MOST_WATCHES: usize = 64;
/// The server is asked to end each watch after this long, so that one which has died without a word shows.
const WATCH_LENGTH: Duration = Duration::from_secs(30);
const LONGEST_SILENCE: Duration = Duration::from_secs(40);
const TIME_TO_OPEN: Duration = Duration::from_secs(5);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(60);
/// Up to this many lists are little to read again.
const FEW_LISTS: usize = 8;
/// No object is larger.
const LONGEST_EVENT: usize = 16 << 20;
/// A burst of changes is answered by one look.
const SHORTEST_PAUSE: Duration = Duration::from_millis(300);
/// Some verdicts come with time alone. The pause is longer where a look takes long.
const PAUSES_WITHOUT_CHANGE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(10)];

pub struct Watches<'a> {
    cluster: &'a Cluster,
    cache: Rc<Cache>,
    open: Vec<Watch>,
    /// The lists whose watch was refused or did not open in time, and when that was.
    unwatchable: HashMap<String, Instant>,
    last_look: Duration,
}

struct Watch {
    list: Rc<KeptList>,
    body: Body,
    /// The start of an event that has not come in whole.
    unread: Vec<u8>,
    opened: Instant,
    last_heard: Instant,
}

enum Heard {
    Nothing,
    Change,
    /// The server ended it, and it can go on from where it was.
    End,
    /// Changes may have been missed.
    Break,
}

impl<'a> Watches<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let cache = Cache::new(Policy::Wait);
        Self { cluster, cache, open: Vec::new(), unwatchable: HashMap::new(), last_look: Duration::ZERO }
    }

    /// Runs `reads` on what the watches have brought. Also says whether all of it was read just now instead.
    pub async fn look<T>(&mut self, reads: impl Future<Output = T>) -> (T, bool) {
        self.close_where(|watch| watch.last_heard.elapsed() > LONGEST_SILENCE);
        self.cache.expire();
        let (started, is_fresh) = (Instant::now(), self.cache.is_empty());
        let outcome = self.cache.serving(reads).await;
        self.last_look = started.elapsed();
        (outcome, is_fresh)
    }

    /// Has the next look read everything anew.
    pub fn forget(&mut self) {
        self.cache.clear();
        self.open.clear();
    }

    pub fn are_few(&self) -> bool {
        self.cache.lists().len() <= FEW_LISTS
    }

    /// Returns when something has changed, or may have.
    pub async fn next(&mut self) {
        let lists = self.cache.lists();
        self.close_where(|watch| !lists.iter().any(|list| Rc::ptr_eq(list, &watch.list)));
        self.watch(lists).await;
        let (now, [shortest, longest]) = (Instant::now(), PAUSES_WITHOUT_CHANGE);
        let earliest = now + self.last_look.clamp(SHORTEST_PAUSE, shortest);
        let mut due = now + (self.last_look * 20).clamp(shortest, longest);
        while Instant::now() < due {
            let reads = self.open.iter_mut().map(|watch| watch.read().boxed_local());
            let Ok((heard, position, others)) =
                timeout_at(due, select_all(reads.chain([future::pending().boxed_local()]))).await
            else {
                return;
            };
            drop(others);
            match heard {
                Heard::Nothing => {}
                Heard::Change => due = due.min(earliest.max(Instant::now() + SHORTEST_PAUSE / 10)),
                Heard::End | Heard::Break => {
                    let watch = self.open.swap_remove(position);
                    watch.list.is_watched.set(false);
                    if matches!(heard, Heard::End) && watch.opened.elapsed() > shortest {
                        self.watch(vec![watch.list]).await;
                    }
                }
            }
        }
    }

    fn close_where(&mut self, is_over: impl Fn(&Watch) -> bool) {
        self.open.extract_if(.., |watch| is_over(watch)).for_each(|watch| watch.list.is_watched.set(false));
    }

    /// Each watch starts from its list's version, so no change falls between the two.
    async fn watch(&mut self, mut lists: Vec<Rc<KeptList>>) {
        let (cluster, key) = (self.cluster, |list: &KeptList| format!("{:?}", list.request));
        self.unwatchable.retain(|_, since| since.elapsed() < PAUSE_AFTER_REFUSAL);
        lists.retain(|list| !list.is_watched.get() && !self.unwatchable.contains_key(&key(list)));
        lists.truncate(MOST_WATCHES.saturating_sub(self.open.len()));
        // Noted first, since the caller may not wait for a slow one, which would then hold up the others each time.
        self.unwatchable.extend(lists.iter().map(|list| (key(list), Instant::now())));
        let opened = join_all(lists.iter().map(|list| timeout(TIME_TO_OPEN, cluster.watch_from(list)))).await;
        for (list, outcome) in lists.into_iter().zip(opened) {
            if !matches!(outcome, Err(_) | Ok(Err(ApiError::Refused { code: 403..=405, .. }))) {
                self.unwatchable.remove(&key(&list));
            }
            if let Ok(Ok(body)) = outcome {
                list.is_watched.set(true);
                let now = Instant::now();
                self.open.push(Watch { list, body, unread: Vec::new(), opened: now, last_heard: now });
            }
        }
    }
}

impl Watch {
    async fn read(&mut self) -> Heard {
        let chunk = match next_chunk(&mut self.body).await {
            Ok(Some(chunk)) if self.unread.len() < LONGEST_EVENT => chunk,
            Ok(None) => return Heard::End,
            _ => return Heard::Break,
        };
        self.last_heard = Instant::now();
        let mut heard = Heard::Nothing;
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unread.extend(piece);
            if piece.ends_with(b"\n") {
                match apply(&std::mem::take(&mut self.unread), &self.list) {
                    Some(true) => heard = Heard::Change,
                    Some(false) => {}
                    None => return Heard::Break,
                }
            }
        }
        heard
    }
}

/// Whether the event changed the list. `None` for an error, such as that the list's version has expired.
fn apply(line: &[u8], list: &KeptList) -> Option<bool> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: &'a str,
        object: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Versioned {
        metadata: ListMeta,
    }
    let Event { r#type, object } = serde_json::from_slice(line).ok()?;
    match r#type {
        "ADDED" | "MODIFIED" => list.put(object),
        "DELETED" => list.remove(object),
        "BOOKMARK" => {}
        _ => return None,
    }
    list.version.replace(serde_json::from_str::<Versioned>(object.get()).ok()?.metadata.resource_version);
    Some(r#type != "BOOKMARK")
}

impl Cluster {
    async fn watch_from(&self, list: &KeptList) -> Result<Body, ApiError> {
        let watch = list.request.clone().param("watch", true).param("resourceVersion", list.version.borrow());
        let watch = watch.param("allowWatchBookmarks", true).param("timeoutSeconds", WATCH_LENGTH.as_secs());
        self.bounded(self.open(&watch, self.resource_of(&watch).await?)).await
    }
}
