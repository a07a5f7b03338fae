//! The server's one-line summaries of pods, which cost a fiftieth of the pods themselves.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::read::ListMeta;
use super::transport::decode;
use super::{ApiError, Cluster, Request};

pub(super) const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";
const ROWS_A_PAGE: usize = 5000;

/// The columns of `kubectl get pods`.
pub struct PodRow<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    pub ready: &'a str,
    pub status: &'a str,
    pub restarts: &'a str,
    pub readiness_gates: &'a str,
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
    pub fn cell(&self, column: usize) -> Option<Cow<'_, str>> {
        let json = self.cells.get(column)?.get();
        if json.contains('\\') {
            serde_json::from_str(json).ok().map(Cow::Owned)
        } else {
            Some(json.trim_matches('"').into())
        }
    }
}

crate::k8s::api_structs! {
    pub struct RowObject {
        pub metadata: crate::k8s::EventMeta,
    }
}

impl Cluster {
    /// What `read` makes of each row. Rows carry no namespace, so without one each must bring its object's metadata.
    pub async fn pod_rows<T>(
        &self,
        list: &Request,
        namespace: Option<&str>,
        read: fn(&PodRow) -> T,
    ) -> Result<Vec<T>, ApiError> {
        let request =
            list.clone().accept(TABLE).param("includeObject", if namespace.is_some() { "None" } else { "Metadata" });
        let page_size = if namespace.is_some() { ROWS_A_PAGE } else { ROWS_A_PAGE / 5 };
        self.paged(&request, page_size, Default::default(), &|rows: &mut Vec<T>, body| {
            let page: Page = decode(body)?;
            let columns = ["Name", "Ready", "Status", "Restarts", "Readiness Gates"].map(|name| page.column(name));
            for row in page.rows {
                let [name, ready, status, restarts, readiness_gates] =
                    columns.map(|column| row.cell(column?)).map(Option::unwrap_or_default);
                if name.is_empty() {
                    return Err(ApiError::Garbled("a row of its table has no name".to_owned()));
                }
                let namespace =
                    namespace.or(row.object.as_ref().map(|it| it.metadata.namespace.as_str())).unwrap_or_default();
                let [name, ready, status, restarts, readiness_gates] =
                    [&*name, &ready, &status, &restarts, &readiness_gates];
                rows.push(read(&PodRow { namespace, name, ready, status, restarts, readiness_gates }));
            }
            Ok(page.metadata)
        })
        .await
    }
}
