//! The file that `nbv snapshot` writes: a Kubernetes-style list, so that it streams and suits jq.
//!
//! Within one version, fields may only be added. tests/cases/files/snapshot-v1.json must keep replaying.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::error::{ReadError, without_position};
use super::item::Header;
use crate::k8s::{Kind, Meta};
use crate::snapshot::{Answer, Builders, ClusterData, Coverage, Gap, Query, Selection};

const GROUP: &str = "nbv/";
const API_VERSION: &str = "nbv/v1";
const SNAPSHOT: &str = "Snapshot";
const LOG: &str = "Log";

/// Everything in a snapshot other than its items.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SnapshotHeader {
    pub taken_at: Option<Timestamp>,
    pub selection: Selection,
    pub context: Option<String>,
    pub coverage: Coverage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builders: Option<Builders>,
    pub gaps: Vec<Gap>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Typed<T> {
    api_version: String,
    kind: &'static str,
    #[serde(flatten)]
    body: T,
}

/// JSON with one item a line. `data` must already be redacted.
pub fn write(data: &ClusterData) -> String {
    let ClusterData { taken_at, selection, context, coverage, builders, gaps, .. } = data;
    let snapshot_header = SnapshotHeader {
        taken_at: *taken_at,
        selection: selection.clone(),
        context: context.clone(),
        coverage: coverage.clone(),
        builders: builders.clone(),
        gaps: gaps.clone(),
    };
    let items: Vec<String> = (data.objects.iter().map(json))
        .chain(data.pods.iter().map(|pod| typed(Kind::POD, pod)))
        .chain(data.nodes.iter().map(|node| typed(Kind::NODE, node)))
        .chain(data.events.iter().map(|event| typed(Kind::EVENT, event)))
        .chain(data.logs.iter().map(|log| json(Typed { api_version: API_VERSION.to_owned(), kind: LOG, body: log })))
        .collect();
    let head = json(Typed { api_version: API_VERSION.to_owned(), kind: SNAPSHOT, body: snapshot_header });
    format!("{},\"items\":[\n{}\n]}}\n", head.strip_suffix('}').unwrap_or(&head), items.join(",\n"))
}

fn typed(kind: Kind, body: impl Serialize) -> String {
    json(Typed { api_version: kind.api_version(), kind: kind.name, body })
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("a snapshot is plain data")
}

pub fn is_log(header: &Header) -> bool {
    header.api_version == API_VERSION && header.kind == LOG
}

impl SnapshotHeader {
    /// `None` if the list is no snapshot.
    pub fn of(header: &Header, envelope: &str) -> Result<Option<Self>, ReadError> {
        match header.api_version.as_str() {
            version if header.kind != SNAPSHOT || !version.starts_with(GROUP) => Ok(None),
            API_VERSION => {
                serde_json::from_str(envelope).map(Some).map_err(|it| ReadError::Snapshot(without_position(&it)))
            }
            version => Err(ReadError::Snapshot(format!("its format is {version}"))),
        }
    }

    /// What a snapshot was about, and how complete it is, only hold while it is the whole input.
    pub fn restore(self, data: &mut ClusterData, is_whole_input: bool) {
        data.taken_at = data.taken_at.max(self.taken_at);
        data.gaps.extend(self.gaps);
        let is_reselected = data.selection != Selection::default();
        let selection = &data.selection;
        let unread = self.coverage.healthy_unread.into_iter().filter(|pod| {
            selection.selects(
                Kind::POD,
                &Meta { namespace: pod.namespace.clone(), name: pod.name.clone(), ..Meta::default() },
            )
        });
        data.coverage.healthy_unread.extend(unread);
        data.coverage.fragments.extend(self.coverage.fragments);
        data.coverage.skipped.extend(self.coverage.skipped);
        data.coverage.described.extend(self.coverage.described);
        if is_whole_input {
            (data.context, data.builders, data.is_replay) = (self.context, self.builders, true);
            let Coverage { from_cluster, complete, mut answers, .. } = self.coverage;
            // A snapshot without `answers` has only `complete`: the kinds that were read in full.
            if answers.is_empty() {
                answers.extend(complete.iter().map(|kind| (Query::list(*kind, None), Answer::Read)));
            }
            data.coverage = Coverage { from_cluster, complete, answers, ..std::mem::take(&mut data.coverage) };
            if !is_reselected {
                data.selection = self.selection;
            }
        }
    }
}
