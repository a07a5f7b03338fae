//! Answers a check's questions. The only writes are dry runs, and no reply holds a Secret's value.

use std::collections::BTreeSet;

use futures::future::join_all;
use http::Method;
use serde_json::{Value, json};

use crate::check::{DryRun, Question, Reply, Verb};
use crate::cluster::registry::{Registries, RegistryError};
use crate::cluster::{ApiError, Cluster, Request};
use crate::failure::Failure;
use crate::k8s::{Kind, Resource, Subject};
use crate::text::{pattern, says};

pub struct Reader<'a> {
    pub cluster: &'a Cluster,
    pub registries: Registries,
}

impl Reader<'_> {
    /// Fails if the cluster cannot be reached, or rejects the credentials.
    pub async fn answer(&self, questions: BTreeSet<Question>) -> Result<Vec<(Question, Reply)>, Failure> {
        let answer = async |question: Question| match self.ask(&question).await {
            Ok(reply) => Ok((question, reply)),
            Err(
                error @ (ApiError::Unreachable(_) | ApiError::Credentials(_) | ApiError::Refused { code: 401, .. }),
            ) => Err(error),
            // The first question of all, which any API server answers.
            Err(error) if error.code().is_none() && matches!(question, Question::Resources(_)) => Err(error),
            Err(error) => {
                let reply = reply_of(&error, matches!(question, Question::DryRun(_)));
                Ok((question, reply))
            }
        };
        let replies: Result<Vec<_>, _> = join_all(questions.into_iter().map(answer)).await.into_iter().collect();
        replies.map_err(|error| self.cluster.cannot_read("the cluster's APIs", &error))
    }

    async fn ask(&self, question: &Question) -> Result<Reply, ApiError> {
        let cluster = self.cluster;
        let of_presence =
            |is_there: bool| if is_there { Reply::Found(json!({})) } else { Reply::Absent(String::new()) };
        Ok(match question {
            Question::Resources(version) => Reply::Found(cluster.call(&Request::api(version)).await?),
            Question::Kinds => {
                let core = Resource::well_known().filter(|it| it.kind.group.is_empty());
                let all = core.copied().chain(cluster.resources().await?.iter().copied());
                Reply::Found(all.map(|it| json!({"kind": it.kind.name, "apiVersion": it.api_version()})).collect())
            }
            Question::Get(Subject { kind: Kind::SECRET, namespace, name }) => {
                cluster.find_secret(namespace, name).await?;
                of_presence(true)
            }
            Question::Get(it) => Reply::Found(cluster.call(&Request::get(it.kind, &it.namespace, &it.name)).await?),
            Question::List { kind, namespace, selector } => {
                let list = Request::list(
                    super::gather::refuse_secrets(*kind)?,
                    Some(namespace.as_str()).filter(|it| !it.is_empty()),
                );
                let list = if selector.is_empty() { list } else { list.param("labelSelector", selector) };
                Reply::Found(cluster.list::<Value>(&list).await?.items.into())
            }
            // A near name is only a help.
            Question::Names { kind, namespace } => {
                Reply::Found(cluster.names(*kind, namespace).await.unwrap_or_default().into())
            }
            Question::SecretKey(it, key) => match cluster.has_secret_key(&it.namespace, &it.name, key).await? {
                Some(has_key) => of_presence(has_key),
                None => Reply::Denied,
            },
            Question::DryRun(dry_run) => Reply::Found(self.dry_run(dry_run).await?),
            Question::Image(image) => of_registry(self.registries.image(image).await.map(|it| json!(it))),
            Question::Tags(image) => of_registry(self.registries.tags(image).await.map(Value::from)),
        })
    }

    async fn dry_run(&self, dry_run: &DryRun) -> Result<Value, ApiError> {
        let DryRun { verb, api_version, plural, subject, body, is_strict } = dry_run;
        let root = Request::api(api_version);
        let place =
            if subject.namespace.is_empty() { root } else { root.child("namespaces").child(&subject.namespace) };
        let (collection, body) = (place.child(plural), serde_json::from_str(body).unwrap_or_default());
        let send = async |method: Method, content_type: &'static str| {
            let request =
                if method == Method::POST { collection.clone() } else { collection.clone().child(&subject.name) };
            let request = request.with_body(method, content_type, &body);
            let request = request.param("fieldValidation", if *is_strict { "Strict" } else { "Ignore" });
            self.cluster.try_write(if subject.kind == Kind::SECRET { request.without_values() } else { request }).await
        };
        match verb {
            Verb::Create => send(Method::POST, "application/json").await,
            Verb::Replace => send(Method::PUT, "application/json").await,
            Verb::StrategicPatch => send(Method::PATCH, "application/strategic-merge-patch+json").await,
            Verb::MergePatch => send(Method::PATCH, "application/merge-patch+json").await,
        }
    }
}

fn reply_of(error: &ApiError, is_dry_run: bool) -> Reply {
    let message = error.to_string();
    let lacks_right = pattern!(r"cannot [a-z]+ resource |attempting to grant RBAC permissions").is_match(&message);
    match error.code() {
        Some(403) if lacks_right || !is_dry_run => Reply::Denied,
        Some(404) => Reply::Absent(message),
        _ if error.is_already_exists() => Reply::AlreadyExists,
        Some(400 | 403 | 405 | 406 | 413 | 422) if is_dry_run => Reply::Refused(message),
        _ if is_dry_run && says(&message, &["admission webhook", "failed calling *webhook"]) => Reply::Refused(message),
        _ => Reply::Failed(error.brief()),
    }
}

fn of_registry(outcome: Result<Value, RegistryError>) -> Reply {
    match outcome {
        Ok(found) => Reply::Found(found),
        Err(RegistryError::Absent(said)) => Reply::Absent(said),
        Err(RegistryError::Login(_)) => Reply::Denied,
        Err(RegistryError::Failed(why)) => Reply::Failed(why),
    }
}
