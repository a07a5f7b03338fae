//! Reads the selected pods. Many of them are triaged from the server's summaries, and only suspects read in full.

use std::collections::HashSet;

use futures::{StreamExt, TryStreamExt, stream};

use super::{Fetched, Reader};
use crate::cluster::{ApiError, PodRow, Request, cache};
use crate::k8s::{Event, Kind, Pod, Subject, is_plainly_healthy};
use crate::snapshot::Gap;
use crate::text::pattern;

/// Up to this many pods are simply read in full.
const FEW_PODS: usize = 250;
/// Enough for most namespaces. Of a larger one, it tells the size.
const FIRST_PAGE: usize = 60;
/// Reading one pod costs the server about as much as this many in a list.
const COST_OF_A_GET: usize = 8;
/// Up to this many are listed without a look at the summaries, if most of the first page is failing.
const MOST_LISTED_UNSEEN: usize = 2000;
const MOST_CACHED_ROWS: usize = 50_000;
const MOST_CACHED_PODS: usize = 1000;
const CONCURRENT_GETS: usize = 16;
/// A rank that hangs looks healthy in a summary, so some that are named like ranks are read all the same.
const MOST_RANKS: usize = 64;

impl Reader<'_> {
    pub(super) async fn selected_pods(&self) -> Result<Fetched, ApiError> {
        let list = self.selected(Kind::POD);
        // A wait needs a list to watch, and reads it only once.
        if cache::is_watching() {
            return self.whole_list(Kind::POD, &list).await;
        }
        let (mut listing, mut rest) = self.cluster.first_page::<Pod>(&list, FIRST_PAGE).await?;
        if !rest.r#continue.is_empty() && rest.remaining_item_count.is_none() {
            (listing, rest) = self.cluster.first_page(&list, FEW_PODS).await?;
        }
        if !rest.r#continue.is_empty() {
            let count = rest.remaining_item_count.map(|remaining| remaining.saturating_add(listing.items.len()));
            let suspects = listing.items.iter().filter(|pod| !pod.is_finished() && !is_plainly_healthy(pod)).count();
            // Only a plain list reports the pods that cannot be decoded, and goes on with the rest.
            let is_worth_triage = listing.undecodable.is_empty()
                && count.is_none_or(|count| count > FEW_PODS)
                && (suspects * 2 < listing.items.len() || count > Some(MOST_LISTED_UNSEEN));
            let triaged = match if is_worth_triage { self.triage(&list, count).await } else { Ok(None) } {
                Err(ApiError::Garbled(_) | ApiError::Refused { code: 406, .. }) => None,
                triaged => triaged?,
            };
            if let Some(triaged) = triaged {
                // These are fresher than the server's cache, and the store keeps the first copy.
                let pods = listing.items.into_iter().filter(|pod| !is_plainly_healthy(pod)).collect();
                return Ok(Fetched { pods, ..Fetched::default() }.merge(triaged));
            }
            listing = self.cluster.list_on(&list, (listing, rest.r#continue)).await?;
        }
        let mut fetched = Fetched::default();
        fetched.pods = fetched.items(Kind::POD, listing);
        Ok(fetched)
    }

    /// `None` if a plain list would serve better.
    async fn triage(&self, list: &Request, count: Option<usize>) -> Result<Option<Fetched>, ApiError> {
        let (cluster, progress) = (self.cluster, self.progress);
        // The server's cache answers several times as fast, but in one piece.
        let fits_one_reply = self.namespace().is_some() && count.is_some_and(|count| count <= MOST_CACHED_ROWS);
        let table = if fits_one_reply { list.clone().allowing_servers_cache() } else { list.clone() };
        let (rows, on_silent_nodes) =
            futures::join!(cluster.pod_rows(&table, self.namespace(), summary), self.pods_on_silent_nodes());
        let rows = rows?;
        let (mut healthy, mut running, mut others, mut ranks) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let total = rows.len();
        for Summary { subject, is_healthy, has_started } in rows {
            match is_healthy && !on_silent_nodes.contains(&subject) {
                true if ranks.len() < MOST_RANKS && may_be_rank(&subject.name) => ranks.push(subject),
                true => healthy.push(subject),
                false if has_started => running.push(subject),
                false => others.push(subject),
            }
        }
        let is_too_many = |suspects: usize| suspects * (COST_OF_A_GET + 1) > total;
        if is_too_many(running.len()) {
            return Ok(None);
        }
        progress.counted_stage("reading suspect pods", running.len() + ranks.len());
        // One list brings most of the others. A pod that exits with 0 when it is preempted has the row of one that
        // completed, so those are read too.
        let list = if others.len() <= MOST_CACHED_PODS { table } else { list.clone() };
        let not_running = list.param("fieldSelector", "status.phase!=Running");
        let by_name = [&running[..], &ranks[..]].concat();
        let (mut fetched, pods) =
            futures::try_join!(self.whole_list(Kind::POD, &not_running), self.suspects(&by_name))?;
        fetched.pods.extend(pods);
        let known: HashSet<Subject> = fetched.pods.iter().map(Pod::subject).collect();
        healthy.retain(|pod| !known.contains(pod));
        others.retain(|pod| !known.contains(pod));
        if is_too_many(running.len() + others.len()) {
            return Ok(None);
        }
        fetched.pods.extend(self.suspects(&others).await?);
        let what = "pods that the server lists as Running and ready were not read in full";
        let hides = "a silent node that no event reports, a disruption that has not begun, or a rank that hangs";
        fetched.gaps.extend((!healthy.is_empty()).then(|| Gap::new(what, hides)));
        Ok(Some(Fetched { healthy_unread: healthy, ..fetched }))
    }

    async fn suspects(&self, pods: &[Subject]) -> Result<Vec<Pod>, ApiError> {
        let reads = stream::iter(pods).map(|pod| self.suspect(pod)).buffered(CONCURRENT_GETS);
        reads.inspect(|_| self.progress.step()).try_filter_map(async |pod| Ok(pod)).try_collect().await
    }

    async fn suspect(&self, Subject { namespace, name, .. }: &Subject) -> Result<Option<Pod>, ApiError> {
        match self.cluster.call(&Request::get(Kind::POD, namespace, name).allowing_servers_cache()).await {
            // The cache may not have it yet.
            Err(error) if error.is_not_found() => self.cluster.get(Kind::POD, namespace, name).await,
            outcome => outcome.map(Some),
        }
    }

    /// Their rows stay as the kubelet last reported them. The gap about unread pods also covers a failure here.
    async fn pods_on_silent_nodes(&self) -> HashSet<Subject> {
        let events = Request::list(Kind::EVENT, self.namespace()).param("fieldSelector", "reason=NodeNotReady");
        self.cluster.list::<Event>(&events).await.unwrap_or_default().items.iter().map(Event::subject).collect()
    }
}

struct Summary {
    subject: Subject,
    is_healthy: bool,
    /// The list of pods that are not running will not have it.
    has_started: bool,
}

fn summary(row: &PodRow) -> Summary {
    let (subject, has_started) =
        (Subject::new(Kind::POD, row.namespace, row.name), matches!(row.status, "Running" | "CrashLoopBackOff"));
    Summary { subject, is_healthy: looks_healthy(row), has_started }
}

fn looks_healthy(row: &PodRow) -> bool {
    let is_all = |fraction: &str| fraction.split_once('/').is_some_and(|(some, all)| some == all);
    let gates_are_open = row.readiness_gates == "<none>" || is_all(row.readiness_gates);
    row.status == "Running" && is_all(row.ready) && gates_are_open && restarted_long_ago(row.restarts)
}

/// Named as an indexed Job or a training operator names its pods.
fn may_be_rank(name: &str) -> bool {
    pattern!(r"-[0-9]{1,4}-[a-z0-9]{5}$|-(?:master|worker|chief)-[0-9]+$").is_match(name)
}

/// The column reads `0`, or `3 (5m20s ago)`. From ten minutes on, the age has no seconds.
fn restarted_long_ago(restarts: &str) -> bool {
    let Some((_, age)) = restarts.split_once('(') else { return restarts == "0" };
    age.contains(['h', 'd', 'y']) && !age.starts_with('<')
        || age.strip_suffix("m ago)").and_then(|minutes| minutes.parse::<u32>().ok()) >= Some(10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_restart_clears_a_pod() {
        for restarts in ["0", "2 (10m ago)", "1 (3h5m ago)", "7 (9d ago)"] {
            assert!(restarted_long_ago(restarts), "{restarts}");
        }
        for restarts in ["3", "1 (5m ago)", "1 (4m20s ago)", "1 (119s ago)", "1 (<invalid> ago)", ""] {
            assert!(!restarted_long_ago(restarts), "{restarts}");
        }
    }
}
