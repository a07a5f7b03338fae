//! Asks about Secrets in ways whose replies hold no value.
//!
//! Even a Secret's metadata can hold its values, in kubectl's last-applied annotation. So every reply here is a
//! Table without objects.

use http::Method;
use serde_json::json;

use super::table::{Page, TABLE};
use super::transport::decode;
use super::{ApiError, Cluster, Request};
use crate::k8s::Kind;

const PAGE_SIZE: usize = 500;

fn without_values(request: Request) -> Request {
    request.accept(TABLE).param("includeObject", "None")
}

impl Cluster {
    /// Helm's release records are left out: they are many, and nothing owns them.
    pub async fn secret_names(&self, namespace: &str) -> Result<Vec<String>, ApiError> {
        let list = Request::list(Kind::SECRET, Some(namespace)).param("fieldSelector", "type!=helm.sh/release.v1");
        self.paged(&without_values(list), PAGE_SIZE, |names: &mut Vec<String>, body| {
            let page: Page = decode(body)?;
            let column = page.column("Name").ok_or_else(|| ApiError::Garbled("its table has no names".to_owned()))?;
            names.extend(page.rows.iter().filter_map(|row| Some(row.cells.get(column)?.as_str()?.to_owned())));
            Ok(page.metadata)
        })
        .await
    }

    /// Dry-runs a patch that adds an owner reference with nothing but a UID. The server merges references by UID,
    /// so the result is valid only if the Secret has that owner already. `None` if admission refuses the question.
    pub async fn is_secret_owned_by(&self, namespace: &str, name: &str, uid: &str) -> Result<Option<bool>, ApiError> {
        let patch = json!({"metadata": {"ownerReferences": [{"uid": uid}]}});
        let request = without_values(Request::get(Kind::SECRET, namespace, name));
        let request = request.with_body(Method::PATCH, "application/strategic-merge-patch+json", &patch);
        match self.send_dry_run(&request.dry_run()).await {
            Ok(()) => Ok(Some(true)),
            Err(ApiError::Refused { code: 422, message, .. }) if message.contains("metadata.ownerReferences") => {
                Ok(Some(false))
            }
            Err(error) if error.is_not_found() => Ok(Some(false)),
            Err(ApiError::Refused { code: 400 | 403 | 406 | 409 | 415 | 422, .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }
}
