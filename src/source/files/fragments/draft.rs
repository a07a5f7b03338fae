//! What the pieces have said of one object so far, and whether another piece could be about it too.

use jiff::Timestamp;

use super::state::State;
use super::tables::PodRow;
use super::{ANY_KIND, About, Content, Log, Piece, Standing};
use crate::k8s::{Kind, Pod, Subject, is_plainly_healthy};
use crate::snapshot::{ClusterData, unnamed_at};
use crate::source::files::describe::events::Row;

/// All that the pieces say of one object.
#[derive(Default)]
pub struct Draft {
    pub about: About,
    pub line: usize,
    /// Its position among the pods that the input has in full, or described.
    pub known: Option<usize>,
    pub row: Option<PodRow>,
    pub events: Vec<Row>,
    pub containers: Option<Box<Pod>>,
    pub standing: Standing,
    /// Each with its container, if that is known.
    pub logs: Vec<(String, Log)>,
    pub has_event_rows: bool,
    /// No command says that the log is its own.
    pub has_guessed_log: bool,
}

/// How far a pod has got, which decides what it can have printed.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Unplaced,
    NotStarted,
    Started,
}

impl Piece {
    pub(super) fn mentions(&self, name: &str) -> bool {
        match &self.content {
            Content::Events(rows) => rows.iter().any(|row| row.event.message.contains(name)),
            Content::Message(row) => row.event.message.contains(name),
            Content::Log(log) => log.text.contains(name),
            _ => false,
        }
    }

    fn progress(&self) -> Option<Progress> {
        let of_state = |state: Option<(State, _)>| progress_of(&state?.0);
        match &self.content {
            Content::Events(rows) => of_state(State::of_events(rows)),
            Content::Message(row) => of_state(State::of_events(std::slice::from_ref(row))),
            Content::PodRow(row) => progress_of(&State::of_row(row)?),
            Content::Containers(pod) => progress_of_pod(pod),
            Content::Log(_) => Some(Progress::Started),
            Content::Standing(_) => None,
        }
    }
}

fn progress_of(state: &State) -> Option<Progress> {
    match state {
        State::Unscheduled => Some(Progress::Unplaced),
        State::Waiting(_) => Some(Progress::NotStarted),
        State::Ended(_) | State::Crashing | State::Unready => Some(Progress::Started),
        State::Stopped(..) | State::Terminating | State::Unknown => None,
    }
}

fn progress_of_pod(pod: &Pod) -> Option<Progress> {
    let mut unwell = pod.status.all_containers().filter(|status| !status.ready);
    match pod.status.all_containers().next() {
        None => (pod.status.phase == "Pending" && pod.is_unscheduled()).then_some(Progress::Unplaced),
        Some(_) if unwell.any(|it| it.state.waiting.is_none() || it.last_state.terminated.is_some()) => None,
        Some(_) => (pod.status.phase == "Pending").then_some(Progress::NotStarted),
    }
}

impl Draft {
    pub fn take(&mut self, piece: Piece) {
        self.line = if self.line == 0 { piece.line } else { self.line };
        if self.about.namespace.is_empty() && self.known.is_none() {
            self.about.namespace = piece.about.namespace;
        }
        match piece.content {
            // A bare word stands in for a row, or says why the row's pod crashes.
            Content::PodRow(word) if piece.about.name.is_empty() => match &mut self.row {
                Some(row) if word.status == "OOMKilled" => (row.status, row.text) = (word.status, word.text),
                row => _ = row.get_or_insert(word),
            },
            Content::PodRow(row) => {
                self.row = Some(self.row.take().into_iter().fold(row, |next, it| it.followed_by(next)))
            }
            Content::Events(rows) => {
                self.events.extend(rows);
                self.has_event_rows = true;
            }
            Content::Message(row) => self.events.push(*row),
            Content::Containers(pod) => self.containers = Some(pod),
            Content::Standing(Standing { phase, conditions, row }) => {
                let own = &mut self.standing;
                // A later row of a watch takes the place of the one before.
                if conditions.is_empty() || !row.is_empty() {
                    (own.phase, own.row) = (phase, row);
                } else if !phase.is_empty() {
                    own.phase = phase;
                }
                own.conditions.extend(conditions);
            }
            Content::Log(log) => {
                self.has_guessed_log |= piece.about.name.is_empty();
                self.logs.push((piece.about.container, log));
            }
        }
    }

    fn pod<'d>(&'d self, data: &'d ClusterData) -> Option<&'d Pod> {
        let known = self.known.and_then(|position| data.pods.get(position)).filter(|it| !it.status.phase.is_empty());
        known.or(self.containers.as_deref())
    }

    pub fn is_in_trouble(&self, data: &ClusterData) -> bool {
        match (self.pod(data), &self.row) {
            (Some(pod), _) => !is_plainly_healthy(pod),
            (None, Some(row)) => !row.is_healthy() || row.restarts > 0,
            (None, None) => {
                self.about.kind == Some(Kind::POD)
                    || !self.events.is_empty()
                    || !self.standing.row.is_empty()
                    || !self.standing.conditions.is_empty()
            }
        }
    }

    pub fn lacks(&self, data: &ClusterData, piece: &Piece) -> bool {
        let About { namespace, name, .. } = &self.about;
        let is_known = self.known.is_some();
        match piece.content {
            Content::Events(_) => {
                let mut targets = data.events.iter().map(|event| &event.involved_object);
                !(self.has_event_rows || is_known && targets.any(|it| it.name == *name && it.namespace == *namespace))
            }
            Content::Log(_) => self.logs.is_empty() && !(is_known && data.logs.iter().any(|it| it.source.pod == *name)),
            Content::Containers(_) => self.pod(data).is_none(),
            Content::Message(_) | Content::Standing(_) | Content::PodRow(_) => true,
        }
    }

    pub fn suits(&self, data: &ClusterData, piece: &Piece) -> bool {
        let of_row = || self.row.as_ref().and_then(State::of_row);
        let own = match self.pod(data) {
            Some(pod) => progress_of_pod(pod),
            None => State::of_events(&self.events).map(|it| it.0).or_else(of_row).as_ref().and_then(progress_of),
        };
        let is_pending = self.row.as_ref().is_some_and(|row| row.status == "Pending");
        let is_placed = self.row.is_some() && !is_pending
            || self.pod(data).is_some_and(|it| it.status.all_containers().next().is_some());
        let is_unstarted = is_pending || self.row.as_ref().is_some_and(|row| row.status == "ContainerCreating");
        match (own, piece.progress()) {
            (Some(own), Some(wanted)) => own == wanted,
            (None, Some(Progress::Unplaced)) => !is_placed,
            (None, Some(Progress::NotStarted)) => !is_pending,
            (None, Some(Progress::Started)) => !is_unstarted,
            (_, None) => true,
        }
    }

    /// The times that the pieces state, as opposed to ages.
    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        let statuses = self.containers.iter().flat_map(|pod| pod.status.all_containers());
        let of_states = statuses.flat_map(|it| [&it.state, &it.last_state]).map(|state| {
            let ended = state.terminated.as_ref().and_then(|ended| ended.finished_at);
            ended.max(state.running.as_ref().and_then(|running| running.started_at))
        });
        let of_events = self.events.iter().map(|row| row.event.last_timestamp);
        of_states.chain(of_events).flatten().filter(|moment| *moment > Timestamp::UNIX_EPOCH)
    }

    /// An object of the input may have the namespace that a row leaves out.
    pub fn subject(&self, data: &ClusterData) -> Subject {
        let About { kind, namespace, name, .. } = &self.about;
        let kind = kind.unwrap_or(ANY_KIND);
        if name.is_empty() {
            let mut names = (1..).map(|attempt| unnamed_at(self.line, attempt));
            let is_free = |name: &String| data.coverage.fragments.iter().all(|it| it.subject.name != *name);
            return Subject::new(kind, namespace, &names.find(is_free).unwrap_or_default());
        }
        let mut objects = data.objects.iter().filter(|_| namespace.is_empty() && kind != Kind::POD);
        let known = objects.find(|it| it.metadata.name == *name && it.is(kind));
        known.map_or_else(|| Subject::new(kind, namespace, name), |object| object.subject())
    }
}
