//! `--wait`: looks again whenever something changes, until the outcome is clear or time is up.

pub mod gangs;
mod grace;
pub mod outlook;
mod runs;

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, timeout, timeout_at};

use self::grace::Grace;
use self::outlook::Outlook;
use self::runs::Fate;
pub use self::runs::just_ended;
use crate::cluster::{Cluster, Watches};
use crate::failure::{Failure, FailureKind};
use crate::k8s::{Object, Subject};
use crate::recovery::decision::successor;
use crate::snapshot::{ClusterData, Coverage, Selection, Snapshot};
use crate::source::Progress;

const CONFIRMING_INTERVAL: Duration = Duration::from_secs(1);
/// A controller needs a moment to replace the pods that a selector found.
const MATCH_GRACE: Duration = Duration::from_secs(10);
/// How far past the deadline a first look, or the last reads for the report, may go.
const OVERTIME: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
pub struct Patience {
    pub deadline: Instant,
    /// For each thing that a pod lacks.
    pub grace: Duration,
    /// When what was named or selected must have turned up.
    pub names_due: Instant,
}

pub enum WaitEnd {
    Reached,
    Failed,
    /// It will have no outcome, or failed and is gone. The text says why.
    Stopped(String),
    /// The text says what was still going on.
    TimedOut(String),
}

pub struct Waited {
    pub end: WaitEnd,
    /// The last evidence that could be read.
    pub snapshot: Snapshot,
    /// The runs that succeeded, and are gone.
    pub succeeded: Vec<Subject>,
    pub notes: Vec<String>,
}

impl Patience {
    pub async fn within_deadline<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        timeout_at(self.deadline + OVERTIME, work).await.ok()
    }
}

impl WaitEnd {
    /// What kept the wait from an outcome, which the findings alone would not show.
    pub fn interruption(&self) -> Option<String> {
        match self {
            Self::Reached | Self::Failed => None,
            Self::Stopped(why) => Some(why.clone()),
            Self::TimedOut(state) => Some(format!("the wait timed out; {state}")),
        }
    }
}

pub async fn wait(
    cluster: &Cluster,
    selection: &Selection,
    patience: Patience,
    progress: &dyn Progress,
    gather: impl AsyncFn(&Selection) -> Result<Snapshot, Failure>,
    judge: impl Fn(&Snapshot) -> Result<Outlook, Failure>,
) -> Result<Waited, Failure> {
    let mut wait = Wait {
        cluster,
        patience,
        progress,
        selection: selection.clone(),
        began: cluster.now(),
        leaving: Vec::new(),
        seen: None,
        state: "the cluster has not answered".to_owned(),
        is_in_grace: false,
        succeeded: Vec::new(),
        notes: Vec::new(),
    };
    let look = async |selection: &Selection| gather(selection).await.and_then(|it| Ok((judge(&it)?, it)));
    let end = patience.within_deadline(Box::pin(wait.run(look))).await;
    let Wait { seen, selection, state, succeeded, notes, .. } = wait;
    let coverage = Coverage { from_cluster: true, ..Coverage::default() };
    let snapshot = seen.unwrap_or_else(|| Snapshot::new(ClusterData { selection, coverage, ..ClusterData::default() }));
    Ok(Waited { end: end.unwrap_or(Ok(WaitEnd::TimedOut(state)))?, snapshot, succeeded, notes })
}

struct Wait<'a> {
    cluster: &'a Cluster,
    patience: Patience,
    progress: &'a dyn Progress,
    /// Loses the runs that have succeeded and are gone, and follows those that were run again.
    selection: Selection,
    began: Timestamp,
    /// The runs that were on their way out already, and that a sweep is not about.
    leaving: Vec<Subject>,
    seen: Option<Snapshot>,
    state: String,
    /// It is failing, and only its grace keeps the wait going.
    is_in_grace: bool,
    succeeded: Vec<Subject>,
    notes: Vec<String>,
}

/// What a look leads to.
enum Next {
    End(WaitEnd),
    /// Another one at the next change, or else after this long.
    Look(Duration),
    /// The same, with a last look at this time even if that is the deadline.
    Await(Instant),
    /// Another one at once, which reads everything anew.
    Afresh,
}

impl Wait<'_> {
    async fn run(
        &mut self,
        look: impl AsyncFn(&Selection) -> Result<(Outlook, Snapshot), Failure>,
    ) -> Result<WaitEnd, Failure> {
        let (mut watches, mut is_last) = (Watches::new(self.cluster), false);
        let (mut grace, mut last_match) = (Grace::new(self.patience.grace), None::<Instant>);
        loop {
            let (looked, is_fresh) = watches.look(Box::pin(look(&self.selection))).await;
            // One watch may lag behind another, so what may end the wait is read afresh.
            let may_end = match &looked {
                Ok((outlook, _)) => matches!(outlook, Outlook::Reached | Outlook::Failed | Outlook::Held(_)),
                Err(miss) if last_match.is_none() => {
                    miss.kind != FailureKind::NoMatch || Instant::now() >= self.patience.names_due
                }
                Err(miss) => miss.kind == FailureKind::NoMatch,
            };
            if may_end && !is_fresh {
                watches.forget();
                continue;
            }
            let next = match looked {
                Ok((outlook, snapshot)) => {
                    if last_match.replace(Instant::now()).is_none()
                        && let Some(end) = self.after_first_look(&snapshot).await
                    {
                        self.seen = Some(snapshot);
                        return Ok(end);
                    }
                    self.after_look(outlook, snapshot, &mut grace, is_fresh).await
                }
                Err(failure) if failure.kind == FailureKind::NoMatch => self.after_miss(failure, last_match).await?,
                Err(failure) if last_match.is_none() => return Err(failure),
                // The server was there a moment ago, so it is worth waiting for.
                Err(failure) => self.going_on(failure.message, Duration::MAX),
            };
            match next {
                Next::End(end) => return Ok(end),
                Next::Look(Duration::ZERO) => {}
                Next::Afresh => watches.forget(),
                Next::Await(until) => _ = timeout_at(until, watches.next()).await,
                Next::Look(_) if is_last && self.is_in_grace => return Ok(WaitEnd::Failed),
                Next::Look(_) if is_last => return Ok(WaitEnd::TimedOut(self.state.clone())),
                Next::Look(longest) => {
                    is_last = timeout_at(self.patience.deadline, timeout(longest, watches.next())).await.is_err();
                    // A watch may have died without a word. A large sweep is not read again only to say that time is up.
                    if is_last && (self.is_in_grace || watches.are_few()) {
                        watches.forget();
                    }
                }
            }
        }
    }

    fn going_on(&mut self, state: String, longest: Duration) -> Next {
        self.progress.waiting(&state);
        self.state = state;
        Next::Look(longest)
    }

    async fn after_first_look(&mut self, snapshot: &Snapshot) -> Option<WaitEnd> {
        let is_leaving =
            |run: &&Object| run.metadata.deletion_timestamp.is_some() && !snapshot.selection.names_objects();
        self.leaving = runs::selected(snapshot).filter(is_leaving).map(Object::subject).collect();
        let (job, fate) = runs::just_failed(self.cluster, snapshot, self.began).await?;
        if self.selection.labels.is_none() {
            return self.note_fate(job, fate);
        }
        self.notes.push(format!("{job} failed and was removed before the wait; nothing says if it had these labels"));
        None
    }

    async fn after_look(&mut self, outlook: Outlook, snapshot: Snapshot, grace: &mut Grace, is_fresh: bool) -> Next {
        if let Some(subject) = self.seen.as_ref().and_then(|before| outlook::replaced(before, &snapshot)) {
            return Next::End(WaitEnd::Stopped(format!("{subject} was deleted, and another now has its name")));
        }
        if let Some(end) = self.account_for_runs(|run| snapshot.object(&run.subject()).is_none()).await {
            return Next::End(end);
        }
        let deleted = outlook::being_deleted(&snapshot);
        (self.seen, self.is_in_grace) = (Some(snapshot), false);
        match (outlook, deleted) {
            (Outlook::Failed, _) if self.follow_successors().await => Next::Look(Duration::ZERO),
            (Outlook::Failed, _) => Next::End(WaitEnd::Failed),
            (_, Some(subject)) => Next::End(WaitEnd::Stopped(format!("{subject} is being deleted"))),
            (Outlook::Reached, _) => Next::End(WaitEnd::Reached),
            (Outlook::Held(why), _) => Next::End(WaitEnd::Stopped(why)),
            (Outlook::Undecided(state), _) => self.going_on(state, Duration::MAX),
            (Outlook::Confirming(state), _) => self.going_on(state, CONFIRMING_INTERVAL),
            (Outlook::Lacking(state, lacks), _) => match grace.left_for(self.cluster, lacks).await {
                Some(left) => {
                    self.is_in_grace = left != Duration::MAX;
                    self.going_on(state, left)
                }
                None if is_fresh => Next::End(WaitEnd::Failed),
                None => Next::Afresh,
            },
        }
    }

    /// Something that was named does not exist, or the selector matches nothing.
    async fn after_miss(&mut self, miss: Failure, last_match: Option<Instant>) -> Result<Next, Failure> {
        let is_awaited = self.selection.names_objects() || self.selection.labels.is_some();
        if last_match.is_none() && is_awaited && Instant::now() < self.patience.names_due {
            self.going_on(miss.message, Duration::MAX);
            return Ok(Next::Await(self.patience.names_due));
        }
        let (mut gone, known) = (Vec::new(), self.succeeded.len());
        for subject in self.selection.named().filter(|it| crate::workloads::is_run(it.kind)) {
            let found = self.cluster.get::<Object>(subject.kind, &subject.namespace, &subject.name).await;
            gone.extend(matches!(found, Ok(None)).then_some(subject));
        }
        let has_names = self.selection.names_objects();
        let end = match last_match {
            Some(_) => self.account_for_runs(|run| !has_names || gone.contains(&run.subject())).await,
            None => self.account_for_unseen(&gone).await,
        };
        let has_more = self.succeeded.len() > known;
        Ok(match (end, last_match) {
            (Some(end), _) => Next::End(end),
            _ if has_more && self.selection.names_objects() => Next::Look(Duration::ZERO),
            _ if has_more => {
                self.seen = None;
                Next::End(WaitEnd::Reached)
            }
            (_, None) => return Err(miss),
            (_, Some(last)) if has_names || last.elapsed() > MATCH_GRACE => {
                Next::End(WaitEnd::Stopped(format!("it was deleted: {}", miss.message)))
            }
            _ => self.going_on(miss.message, CONFIRMING_INTERVAL),
        })
    }

    /// Finds out how the runs of the last look that are gone have ended. One that failed ends the wait.
    async fn account_for_runs(&mut self, is_gone: impl Fn(&Object) -> bool) -> Option<WaitEnd> {
        let is_new =
            |run: &&Object| is_gone(run) && !self.succeeded.iter().chain(&self.leaving).any(|it| *it == run.subject());
        let gone: Vec<Object> = runs::selected(self.seen.as_ref()?).filter(is_new).cloned().collect();
        let fates = futures::future::join_all(gone.iter().map(|run| runs::fate_of(self.cluster, run))).await;
        gone.iter().zip(fates).find_map(|(run, fate)| self.note_fate(run.subject(), fate?))
    }

    async fn account_for_unseen(&mut self, gone: &[Subject]) -> Option<WaitEnd> {
        let fates =
            futures::future::join_all(gone.iter().map(|run| runs::fate_of_unseen(self.cluster, run, self.began))).await;
        gone.iter().zip(fates).find_map(|(run, fate)| self.note_fate(run.clone(), fate?))
    }

    fn note_fate(&mut self, run: Subject, fate: Fate) -> Option<WaitEnd> {
        if let Fate::Unsuccessful(how) = fate {
            return Some(WaitEnd::Stopped(format!("{run} {how}")));
        }
        self.selection.targets.retain(|target| !target.is(&run));
        self.notes.push(format!("{run} succeeded, and has since been removed"));
        self.succeeded.push(run);
        None
    }

    /// Whether a named run that has failed was found to have been run again.
    async fn follow_successors(&mut self) -> bool {
        let (Some(seen), mut has_followed) = (&self.seen, false) else { return false };
        for run in runs::selected(seen).filter(|run| successor::has_failed(run)) {
            let Some(target) = self.selection.targets.iter_mut().find(|target| target.is(&run.subject())) else {
                continue;
            };
            if let Some(next) = runs::successor_of(self.cluster, run).await {
                self.notes.push(format!(
                    "{} failed and was run again, so the wait followed {}",
                    run.subject(),
                    next.local()
                ));
                (target.name, has_followed) = (Some(next.name), true);
            }
        }
        // Its report is about the successor from here on.
        self.seen.take_if(|_| has_followed);
        has_followed
    }
}
