//! Finds the objects that pods own, which the garbage collector would delete with them.

use futures::future::try_join_all;

use super::context::Context;
use super::error::StepError;
use crate::cluster::{ApiError, Permission, Request};
use crate::gang::schedulers::group_kinds;
use crate::k8s::{Kind, Manifest, Object};
use crate::recovery::PlanLine;
use crate::recovery::decision::dependents::{self, Dependent};
use crate::text::some_of;

/// What a pod commonly owns, besides Secrets.
fn kinds() -> impl Iterator<Item = Kind> {
    [Kind::CONFIG_MAP, Kind::SERVICE, Kind::PVC, Kind::POD, Kind::JOB].into_iter().chain(group_kinds())
}

/// Each pair of a Secret and a pod takes one request.
const MOST_SECRET_QUESTIONS: usize = 100;

/// The dependents of one kind, each with the UID of its pod.
#[derive(Default)]
struct Search {
    found: Vec<(String, Dependent)>,
    is_complete: bool,
}

/// Refuses if one of `pods` owns anything that must not go. Returns a line about the kinds that went unchecked.
pub async fn check(cx: &Context<'_>, pods: &[Manifest]) -> Result<Vec<PlanLine>, StepError> {
    if pods.is_empty() {
        return Ok(Vec::new());
    }
    let (mut searches, secrets) =
        futures::try_join!(try_join_all(kinds().map(|kind| search(cx, kind, pods))), search_secrets(cx, pods))?;
    searches.push(secrets);
    let kinds = kinds().chain([Kind::SECRET]).zip(&searches);
    let unchecked: Vec<String> = kinds.filter(|(_, it)| !it.is_complete).map(|(kind, _)| kind.resource()).collect();
    let mut found: Vec<(String, Dependent)> = searches.into_iter().flat_map(|search| search.found).collect();
    for pod in pods {
        let owned: Vec<Dependent> = found.extract_if(.., |(uid, _)| *uid == pod.meta.uid).map(|it| it.1).collect();
        dependents::check(pod, &owned)?;
    }
    let taken = pods.iter().find(|pod| pod.is_terminating() || dependents::needs_cascading_delete(pod));
    let fate = match taken {
        None if unchecked.is_empty() => return Ok(Vec::new()),
        None => "any that it owns are kept, and lose their owner".to_owned(),
        Some(pod) if pod.is_terminating() => {
            format!("whatever pod {} owns goes with it, since its deletion has begun", pod.meta.name)
        }
        Some(pod) => format!("whatever pod {} owns goes with it, as its volumes and claims must", pod.meta.name),
    };
    let unknown = match unchecked.as_slice() {
        [] => String::new(),
        kinds => format!("nbv could not check which {} the pod owns; ", some_of(kinds, 8)),
    };
    Ok(vec![PlanLine::new("note", unknown + &fate)])
}

/// Deletes what controllers had made for `old`, which is gone. The new pod is there, so no error stops a recovery.
pub async fn delete_generated(cx: &Context<'_>, old: &Manifest) {
    for (kind, name) in dependents::generated_for(old) {
        match cx.cluster.send_once(&Request::delete_named(kind, &old.meta.namespace, &name)).await {
            Err(error) if error.is_not_found() => {}
            Ok(_) => cx.say(&format!("deleted the old pod's {} {name}", kind.noun())),
            Err(error) => cx.say(&format!("delete the old pod's {} {name} yourself: {}", kind.noun(), error.brief())),
        }
    }
}

async fn search(cx: &Context<'_>, kind: Kind, pods: &[Manifest]) -> Result<Search, ApiError> {
    let is_pod = |uid: &&String| pods.iter().any(|pod| pod.meta.uid == **uid);
    let owners = |object: &Object| -> Vec<String> {
        object.metadata.owner_references.iter().map(|owner| &owner.uid).filter(is_pod).cloned().collect()
    };
    let request = Request::list(kind, Some(&cx.target.workload.namespace)).metadata_only();
    let listing = match cx.cluster.list_where(&request, |object: &Object| !owners(object).is_empty()).await {
        Ok(listing) => listing,
        Err(error) if error.is_not_found() => Default::default(),
        // RBAC refuses before the server looks whether it has the kind at all.
        Err(error) if error.is_forbidden() => {
            let is_complete = kind.group.contains('.') && !cx.cluster.serves(kind).await?;
            return Ok(Search { found: Vec::new(), is_complete });
        }
        Err(error) => return Err(error),
    };
    let found = listing.items.iter().flat_map(|object| {
        owners(object).into_iter().map(|uid| (uid, Dependent { kind, name: object.metadata.name.clone() }))
    });
    Ok(Search { found: found.collect(), is_complete: listing.undecodable.is_empty() })
}

/// Where there are too many to ask about, those that the pods use come first.
async fn search_secrets(cx: &Context<'_>, pods: &[Manifest]) -> Result<Search, ApiError> {
    let may = |verb| cx.permissions.has(Permission::to(verb, Kind::SECRET), "");
    if futures::try_join!(may("list"), may("patch"))? != (true, true) {
        return Ok(Search::default());
    }
    let namespace = &cx.target.workload.namespace;
    let names = match cx.cluster.names(Kind::SECRET, namespace).await {
        Err(ApiError::Refused { code: 403 | 406, .. }) => return Ok(Search::default()),
        names => names?,
    };
    let mut questions: Vec<(bool, &Manifest, &String)> = Vec::new();
    for pod in pods {
        let used = dependents::referenced_secrets(pod);
        questions.extend(names.iter().map(|name| (!used.contains(name), pod, name)));
    }
    questions.sort_by_key(|(is_unused, ..)| *is_unused);
    let mut search = Search { found: Vec::new(), is_complete: questions.len() <= MOST_SECRET_QUESTIONS };
    questions.truncate(MOST_SECRET_QUESTIONS);
    let asked = questions.iter().map(|(_, pod, name)| cx.cluster.is_secret_owned_by(namespace, name, &pod.meta.uid));
    for ((_, pod, name), answer) in questions.iter().zip(try_join_all(asked).await?) {
        search.is_complete &= answer.is_some();
        if answer == Some(true) {
            search.found.push((pod.meta.uid.clone(), Dependent { kind: Kind::SECRET, name: (*name).clone() }));
        }
    }
    Ok(search)
}
