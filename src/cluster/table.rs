//! The server's one-line summaries of pods, which cost a fiftieth of the pods themselves.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::read::ListMeta;
use super::transport::decode;
use super::{ApiError, Cluster, Request};

pub(super) const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const ROWS_A_PAGE: usize = 5000;

/// The columns of `kubectl get pods`.
pub struct PodRow {
    pub namespace: String,
    pub name: String,
    pub ready: String,
    pub status: String,
    pub restarts: String,
    pub readiness_gates: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<'a> {
    pub metadata: ListMeta,
    #[serde(deserialize_with = "crate::k8s::null_as_default")]
    column_definitions: Vec<crate::k8s::Named>,
    #[serde(borrow, deserialize_with = "crate::k8s::null_as_default")]
    pub rows: Vec<Row<'a>>,
}

impl Page<'_> {
    pub fn column(&self, name: &str) -> Option<usize> {
        self.column_definitions.iter().position(|column| column.name == name)
    }
}

#[derive(Deserialize)]
pub(super) struct Row<'a> {
    #[serde(borrow, default, deserialize_with = "crate::k8s::null_as_default")]
    cells: Vec<&'a RawValue>,
    object: Option<Box<RowObject>>,
}

impl Row<'_> {
    /// Old servers send some as numbers.
    pub fn cell(&self, column: usize) -> Option<String> {
        let json = self.cells.get(column)?.get();
        Some(serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()))
    }
}

crate::k8s::api_structs! {
    pub struct RowObject {
        pub metadata: crate::k8s::EventMeta,
    }
}

impl Cluster {
    /// Rows carry no namespace, so without one each row must bring its object's metadata.
    pub async fn pod_rows(&self, list: &Request, namespace: Option<&str>) -> Result<Vec<PodRow>, ApiError> {
        let request =
            list.clone().accept(TABLE).param("includeObject", if namespace.is_some() { "None" } else { "Metadata" });
        let page_size = if namespace.is_some() { ROWS_A_PAGE } else { ROWS_A_PAGE / 5 };
        self.paged(&request, page_size, Default::default(), &|rows: &mut Vec<PodRow>, body| {
            let page: Page = decode(body)?;
            let columns = ["Name", "Ready", "Status", "Restarts", "Readiness Gates"].map(|name| page.column(name));
            for row in page.rows {
                let [name, ready, status, restarts, readiness_gates] =
                    columns.map(|column| row.cell(column?)).map(Option::unwrap_or_default);
                if name.is_empty() {
                    return Err(ApiError::Garbled("a row of its table has no name".to_owned()));
                }
                let own = row.object.map(|object| object.metadata.namespace);
                let namespace = namespace.map(str::to_owned).or(own).unwrap_or_default();
                rows.push(PodRow { namespace, name, ready, status, restarts, readiness_gates });
            }
            Ok(page.metadata)
        })
        .await
    }
}
