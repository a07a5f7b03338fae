//! The objects, events and logs as they were read, before they are indexed.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Answer, Builders, Fragment, Query, Selection};
use crate::k8s::{Event, Kind, Node, Object, Pod, Subject};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterData {
    /// When it was read from a cluster. Without it, the newest timestamp inside stands for now.
    pub taken_at: Option<Timestamp>,
    /// What was asked about. Everything else is only context.
    pub selection: Selection,
    /// The kubeconfig context that suggested commands must name, if the user named one.
    pub context: Option<String>,
    /// The other flags that they must repeat. Never saved: a file must not choose where a pasted command logs in.
    pub connection_flags: Vec<String>,
    pub coverage: Coverage,
    pub pods: Vec<Pod>,
    pub nodes: Vec<Node>,
    pub objects: Vec<Object>,
    pub events: Vec<Event>,
    pub logs: Vec<LogTail>,
    /// Looked up only where a build might help.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builders: Option<Builders>,
    pub gaps: Vec<Gap>,
    /// The names and values that pasted text sets outside any whole object, from which redaction learns secrets.
    #[serde(skip)]
    pub pasted_settings: Vec<(String, String)>,
    /// The whole input was one saved snapshot.
    #[serde(skip)]
    pub is_replay: bool,
}

/// How much of the cluster the data stands for, which decides what an absence proves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Coverage {
    /// Read from a cluster, as opposed to whatever someone put in a file.
    pub from_cluster: bool,
    /// The kinds that were listed in full, in some namespace or in all.
    pub complete: Vec<Kind>,
    /// What the cluster was asked, so that a replay can tell what is absent from what was not read.
    #[serde(serialize_with = "write_answers", deserialize_with = "read_answers")]
    pub answers: BTreeMap<Query, Answer>,
    /// Selected pods that the server's summary showed to be healthy, and that were not read in full.
    pub healthy_unread: Vec<Subject>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fragments: Vec<Fragment>,
    /// Text of a file that shows no failure and proves no health. It is worth a gap only where nothing is failing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Gap>,
    /// The pods and workloads that were read from descriptions, whose tables of events have no mark at their end.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub described: BTreeSet<Subject>,
}

fn write_answers<S: Serializer>(answers: &BTreeMap<Query, Answer>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(answers)
}

/// A later nbv may make queries that this one does not know.
fn read_answers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Query, Answer>, D::Error> {
    let entries = Vec::<serde_json::Value>::deserialize(deserializer)?;
    Ok(entries.into_iter().filter_map(|entry| serde_json::from_value(entry).ok()).collect())
}

/// Which log: that of a container's current attempt, or of the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct LogSource {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub previous: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogTail {
    #[serde(flatten)]
    pub source: LogSource,
    pub text: String,
    /// The log is longer than `text`.
    pub truncated: bool,
    /// How many lines of a longer log come before `text`, if they were counted.
    #[serde(rename = "linesBefore", skip_serializing_if = "Option::is_none")]
    pub lines_before: Option<usize>,
    /// Runs of lines in `text`, as the first one's index and their count, that each redraw the line before them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redraws: Vec<(usize, usize)>,
}

/// Something that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// What is missing, and why.
    pub what: String,
    /// What the report cannot tell without it.
    pub hides: String,
    /// A selected workload may be failing unseen, so the report cannot be a pass.
    #[serde(default, rename = "blinding")]
    pub affects_verdict: bool,
    /// A snapshot also serves `podgroup explain`, and a replay of `diagnose` must not show what only that asked for.
    #[serde(default, rename = "onlyForGangs", skip_serializing_if = "std::ops::Not::not")]
    #[schemars(skip)]
    pub is_only_for_gangs: bool,
}

impl Gap {
    pub fn new(what: impl Into<String>, hides: impl Into<String>) -> Self {
        Self { what: what.into(), hides: hides.into(), affects_verdict: false, is_only_for_gangs: false }
    }

    pub fn affecting_verdict(self) -> Self {
        Self { affects_verdict: true, ..self }
    }
}

impl LogSource {
    pub fn of(pod: &Pod, container: &str, previous: bool) -> Self {
        let meta = &pod.metadata;
        Self { namespace: meta.namespace.clone(), pod: meta.name.clone(), container: container.to_owned(), previous }
    }
}

impl LogTail {
    /// `lines_before` is `None` where an unknown part of the log is missing.
    ///
    /// Redaction would give each redraw of a progress bar a line of its own, and so shift every later number. They
    /// are split here instead, where that can be noted.
    pub fn new(source: LogSource, raw: &str, lines_before: Option<usize>) -> Self {
        let (mut text, mut redraws, mut index) = (String::with_capacity(raw.len()), Vec::new(), 0);
        for line in raw.split_inclusive('\n') {
            let parts: Vec<&str> = line.split(['\r', '\n']).filter(|part| !part.is_empty()).collect();
            text += &parts.join("\n");
            text.extend(line.ends_with('\n').then_some('\n'));
            redraws.extend((parts.len() > 1).then(|| (index + 1, parts.len() - 1)));
            index += parts.len().max(1);
        }
        let truncated = lines_before != Some(0);
        Self { source, text, truncated, lines_before: lines_before.filter(|_| truncated), redraws }
    }

    /// Each line, with its number in the whole log if that is known.
    pub fn numbered_lines(&self) -> impl Iterator<Item = (&str, Option<usize>)> {
        let mut number = if self.truncated { self.lines_before } else { Some(0) };
        let mut runs = self.redraws.iter().peekable();
        self.text.lines().enumerate().map(move |(index, line)| {
            while runs.next_if(|(first, count)| first.saturating_add(*count) <= index).is_some() {}
            if runs.peek().is_none_or(|(first, _)| index < *first) {
                number = number.and_then(|number| number.checked_add(1));
            }
            (line, number)
        })
    }
}

impl ClusterData {
    /// The newest moment at which something is known to have happened.
    pub fn newest_timestamp(&self) -> Option<Timestamp> {
        let of_pods = self.pods.iter().map(Pod::newest_timestamp);
        let of_objects = self.objects.iter().flat_map(|object| {
            let conditions: Vec<crate::k8s::Condition> = object.read("/status/conditions").unwrap_or_default();
            let changes = conditions.into_iter().map(|condition| condition.last_transition_time);
            changes.chain([object.metadata.creation_timestamp, object.read("/status/completionTime")])
        });
        let of_nodes = self.nodes.iter().flat_map(|node| &node.status.conditions).map(|c| c.last_transition_time);
        of_pods.chain(of_objects).chain(of_nodes).chain(self.events.iter().map(Event::last_seen)).flatten().max()
    }
}

/// Whether a line of a log belongs to an indented JSON document.
pub fn is_json_line(line: &str) -> bool {
    let content = line.trim();
    (line.starts_with("  ") && content.starts_with('"')) || matches!(content, "{" | "}" | "}," | "[" | "]" | "],")
}

/// Whether `text` is how kubelets say, under status 200, that the runtime has discarded the container.
pub fn is_discarded_log(text: &str) -> bool {
    let starts = [
        "unable to retrieve container logs for",
        "failed to try resolving symlinks in path",
        "failed to open log file",
    ];
    starts.iter().any(|start| text.starts_with(start))
}
