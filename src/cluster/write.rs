//! Writes. Each is derived from a fresh read, so one whose outcome is unknown is checked before it is repeated.

use http::Method;
use serde_json::{Value, json};

use super::from_lists::many_workloads;
use super::{ApiError, Cluster, Request, cache};
use crate::k8s::{Kind, Manifest, Meta, Object};
use crate::slots;

/// Losing a race is routine, since controllers write status all the time, so it has its own allowance.
const MAX_LOST_RACES: u32 = 10;
const JSON: &str = "application/json";

pub enum WriteOutcome {
    /// The server accepted the write. `uid` is that of the object in its reply, or empty.
    Sent { uid: String },
    /// The object, as `found`, called for no write. An earlier try `may_have_landed` if its reply never came.
    Skipped { found: Option<Box<Manifest>>, may_have_landed: bool },
}

/// What the garbage collector does with the objects that a deleted one owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Propagation {
    Background,
    Orphan,
}

/// A verb on a kind of object, as RBAC grants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permission {
    pub verb: &'static str,
    pub kind: Kind,
    pub subresource: &'static str,
}

impl Permission {
    pub const fn to(verb: &'static str, kind: Kind) -> Self {
        Self { verb, kind, subresource: "" }
    }
}

impl std::fmt::Display for Permission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.verb, self.kind.resource(), self.subresource)
    }
}

impl Request {
    pub fn create(manifest: &Manifest) -> Self {
        Self::list(manifest.kind, Some(&manifest.meta.namespace)).with_body(Method::POST, JSON, &manifest.json)
    }

    /// A merge patch that applies only to `seen` as it was read.
    pub fn patch(seen: &Manifest, mut patch: Value) -> Self {
        crate::k8s::set_at(&mut patch, &["metadata", "resourceVersion"], seen.meta.resource_version.as_str().into());
        Self::at(seen).with_body(Method::PATCH, "application/merge-patch+json", &patch)
    }

    /// The same for the `status` subresource.
    pub fn patch_status(seen: &Manifest, status: Value) -> Self {
        Self::patch(seen, json!({"status": status})).child("status")
    }

    /// Deletes `seen` only as it was read: not a namesake, and not after it changed.
    pub fn delete(seen: &Manifest, propagation: Propagation) -> Self {
        Self::at(seen).with_body(Method::DELETE, JSON, &delete_options(&seen.meta, propagation))
    }

    /// For an object whose name is made from a UID or at random, so that it has no namesakes.
    pub fn delete_named(kind: Kind, namespace: &str, name: &str) -> Self {
        Self::get(kind, namespace, name).with_body(Method::DELETE, JSON, &json!({}))
    }

    /// Like [`Self::delete`], through the Eviction API, which holds to disruption budgets.
    pub fn evict(pod: &Manifest, propagation: Propagation) -> Self {
        Self::eviction(pod, delete_options(&pod.meta, propagation))
    }

    /// Asks whether an eviction would be allowed.
    pub fn dry_run_eviction(pod: &Manifest) -> Self {
        Self::eviction(pod, json!({"dryRun": ["All"]})).dry_run()
    }

    pub fn dry_run(self) -> Self {
        self.param("dryRun", "All")
    }

    fn eviction(pod: &Manifest, options: Value) -> Self {
        let eviction = json!({
            "apiVersion": "policy/v1", "kind": "Eviction", "deleteOptions": options,
            "metadata": {"name": pod.meta.name, "namespace": pod.meta.namespace},
        });
        Self::at(pod).child("eviction").with_body(Method::POST, JSON, &eviction)
    }

    fn at(object: &Manifest) -> Self {
        Self::get(object.kind, &object.meta.namespace, &object.meta.name)
    }
}

fn delete_options(meta: &Meta, propagation: Propagation) -> Value {
    json!({
        "apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": propagation,
        "preconditions": {"uid": meta.uid, "resourceVersion": meta.resource_version},
    })
}

impl ApiError {
    pub fn is_already_exists(&self) -> bool {
        matches!(self, Self::Refused { code: 409, reason, .. } if reason == "AlreadyExists")
    }

    /// A disruption budget refuses with 429, as throttling does.
    pub fn is_disruption_budget(&self) -> bool {
        matches!(self, Self::Refused { code: 429, message, .. } if message.contains("disruption budget"))
    }

    /// Whether a write may yet succeed, or may have succeeded unseen.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Stalled(_)) || self.is_retryable() && !self.is_disruption_budget()
    }
}

impl Cluster {
    /// Reads an object and sends the write that `derive` makes of it, if any. After a conflict or an
    /// unknown outcome, it reads and derives again.
    pub async fn write(
        &self,
        kind: Kind,
        namespace: &str,
        name: &str,
        derive: impl Fn(Option<&Manifest>) -> Option<Request>,
    ) -> Result<WriteOutcome, ApiError> {
        let (mut retries, mut lost_races, mut may_have_landed) = (0, 0, false);
        loop {
            let found: Option<Manifest> = self.get(kind, namespace, name).await?;
            let Some(request) = derive(found.as_ref()) else {
                return Ok(WriteOutcome::Skipped { found: found.map(Box::new), may_have_landed });
            };
            let error = match self.send_once(&request).await {
                Ok(reply) => {
                    let written: Object = serde_json::from_slice(&reply).unwrap_or_default();
                    return Ok(WriteOutcome::Sent { uid: written.metadata.uid });
                }
                Err(error) => error,
            };
            may_have_landed |= !matches!(error.code(), Some(400..=407 | 409..=499));
            let lost_race = error.code() == Some(409) || error.is_not_found() && found.is_some();
            if lost_race && lost_races < MAX_LOST_RACES {
                lost_races += 1;
            } else if error.is_temporary() && retries < self.backoff.max_retries {
                slots::pause(&self.backoff, self.backoff.delay(retries, error.retry_after())).await;
                retries += 1;
            } else {
                return Err(error);
            }
        }
    }

    /// Creates an object unless one has its name. The caller checks whose that one is.
    pub async fn create(&self, manifest: &Manifest) -> Result<WriteOutcome, ApiError> {
        let Meta { namespace, name, .. } = &manifest.meta;
        self.write(manifest.kind, namespace, name, |found| found.is_none().then(|| Request::create(manifest))).await
    }

    /// Sends a dry run, which admission judges as it would the real write.
    pub async fn send_dry_run(&self, dry_run: &Request) -> Result<(), ApiError> {
        match self.retrying(ApiError::is_temporary, || self.send_once(dry_run)).await {
            // The name is checked last, after admission has passed the object.
            Err(error) if !error.is_already_exists() => Err(error),
            _ => Ok(()),
        }
    }

    /// Makes a dry run of the write, and returns the object as it would be stored. A webhook that cannot be called
    /// would fail the real write at once, so that is not tried again.
    pub async fn try_write(&self, write: Request) -> Result<Value, ApiError> {
        let may_pass = |error: &ApiError| error.is_retryable() && !error.to_string().contains("webhook");
        let dry_run = write.dry_run();
        super::transport::decode(&self.retrying(may_pass, || self.send_once(&dry_run)).await?)
    }

    /// Asks the server whether these credentials have a permission. `name` may be empty.
    pub async fn may(&self, permission: Permission, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let may_on = |name| {
            let key = move || format!("{permission} {namespace} {name}");
            cache::kept(key, Box::pin(self.review_access(permission, namespace, name)))
        };
        Ok(many_workloads(namespace).is_some() && may_on("").await? || may_on(name).await?)
    }

    async fn review_access(&self, permission: Permission, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let resource = self.resource(permission.kind).await?;
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "verb": permission.verb, "group": permission.kind.group, "resource": resource.plural,
                "subresource": permission.subresource, "namespace": namespace, "name": name,
            }},
        });
        let reviews = Request::path("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        let answer: Value = self.call(&reviews.with_body(Method::POST, JSON, &review)).await?;
        Ok(answer["status"]["allowed"] == true)
    }
}
