//! Asks about Secrets in ways whose replies hold no value.
//!
//! Even a Secret's metadata can hold its values, in kubectl's last-applied annotation. So every reply here is a
//! Table without objects.

use http::Method;
use serde::de::IgnoredAny;
use serde_json::json;

use super::read::page_size;
use super::table::{Page, TABLE};
use super::transport::decode;
use super::{ApiError, Cluster, Request, cache};
use crate::k8s::Kind;

impl Request {
    pub fn without_values(self) -> Self {
        self.accept(TABLE).param("includeObject", "None")
    }
}

impl Cluster {
    /// Helm's release records are left out: they are many, and nothing owns or mounts them.
    pub async fn names(&self, kind: Kind, namespace: &str) -> Result<Vec<String>, ApiError> {
        let list = Request::list(kind, Some(namespace));
        let list = if kind == Kind::SECRET { list.param("fieldSelector", "type!=helm.sh/release.v1") } else { list };
        let list = list.without_values();
        let add_page = |names: &mut Vec<String>, body: &[u8]| {
            let page: Page = decode(body)?;
            let column = page.column("Name").ok_or_else(|| ApiError::Garbled("its table has no names".to_owned()))?;
            names.extend(page.rows.iter().filter_map(|row| row.cell(column).map(String::from)));
            Ok(page.metadata)
        };
        let read = self.paged(&list, page_size(&list), Default::default(), &add_page);
        cache::kept(|| format!("{list:?}"), Box::pin(read)).await
    }

    /// A Secret that does not exist is a 404.
    pub async fn find_secret(&self, namespace: &str, name: &str) -> Result<(), ApiError> {
        self.call::<IgnoredAny>(&Request::get(Kind::SECRET, namespace, name).without_values()).await.map(drop)
    }

    /// Dry-runs a patch that removes the key, which cannot be applied if there is none. A Secret that needs the key,
    /// or is immutable, is refused in other words. `None` if admission refuses the question.
    pub async fn has_secret_key(&self, namespace: &str, name: &str, key: &str) -> Result<Option<bool>, ApiError> {
        let patch = json!([{"op": "remove", "path": format!("/data/{}", key.replace('~', "~0").replace('/', "~1"))}]);
        let request = Request::get(Kind::SECRET, namespace, name).without_values();
        match self.try_write(request.with_body(Method::PATCH, "application/json-patch+json", &patch)).await {
            Ok(_) => Ok(Some(true)),
            Err(ApiError::Refused { code: 422, message, .. }) if message.contains(" is invalid: ") => Ok(Some(true)),
            Err(ApiError::Refused { code: 422, message, .. }) if message.contains("rejected our request") => {
                Ok(Some(false))
            }
            Err(ApiError::Refused { code: 400..=422, .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Dry-runs a patch that adds an owner reference with nothing but a UID. The server merges references by UID,
    /// so the result is valid only if the Secret has that owner already. `None` if admission refuses the question.
    pub async fn is_secret_owned_by(&self, namespace: &str, name: &str, uid: &str) -> Result<Option<bool>, ApiError> {
        let patch = json!({"metadata": {"ownerReferences": [{"uid": uid}]}});
        let request = Request::get(Kind::SECRET, namespace, name).without_values();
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
