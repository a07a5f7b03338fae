//! Finds the object that a name means, where the user gave no kind or no namespace.

use futures::future::join_all;

use crate::cluster::{ApiError, Cluster, Request};
use crate::failure::{Failure, FailureKind, closest};
use crate::k8s::{Kind, Meta, Object, Subject};
use crate::snapshot::{ClusterData, KindOrName};
use crate::text::some_of;
use crate::workloads;

const MOST_LISTED: usize = 8;

pub struct Match {
    pub subject: Subject,
    /// Only the start of its name was given.
    pub is_guess: bool,
}

/// `kind` is `None` for a bare name, and `namespace` for all of them. `removed` are runs that count although they are gone.
pub async fn in_cluster(
    cluster: &Cluster,
    kind: Option<Kind>,
    name: &str,
    namespace: Option<&str>,
    removed: Vec<Subject>,
) -> Result<Match, Failure> {
    let kinds = kind.map_or_else(searched_kinds, |kind| vec![kind]);
    let lists = kinds.iter().map(async |&kind| {
        let list = Request::list(kind, namespace).metadata_only();
        let listed = cluster.list_where(&list, |it: &Object| {
            it.metadata.name.starts_with(name) || closest(name, [it.metadata.name.as_str()]).is_some()
        });
        (kind, listed.await)
    });
    let (mut candidates, mut unread) = (Vec::new(), Vec::new());
    for (kind, outcome) in join_all(lists).await {
        match outcome {
            Ok(listed) => candidates.extend(listed.items.into_iter().map(|it| (kind, it.metadata))),
            // Few roles list nodes, or every operator's kind.
            Err(error @ ApiError::Refused { code: 403 | 404, .. }) if kind != kinds[0] => {
                unread.extend(error.is_forbidden().then(|| kind.resource()));
            }
            Err(error) => return Err(cluster.cannot_read(&kind.resource(), &error)),
        }
    }
    for Subject { kind, namespace, name } in removed.into_iter().filter(|run| kinds.contains(&run.kind)) {
        if !candidates.iter().any(|(other, meta)| (*other, &meta.namespace, &meta.name) == (kind, &namespace, &name)) {
            candidates.push((kind, Meta { namespace, name, ..Meta::default() }));
        }
    }
    let place = namespace.map_or("any namespace".to_owned(), |namespace| format!("namespace {namespace}"));
    choose(&candidates, kind, name, &place).map_err(|failure| {
        match unread.is_empty() || failure.kind != FailureKind::NoMatch {
            true => failure,
            false => {
                Failure { message: format!("{}; nbv may not list {}", failure.message, some_of(unread, 3)), ..failure }
            }
        }
    })
}

pub fn in_data(data: &ClusterData, name: &str) -> Result<Match, Failure> {
    let pods = data.pods.iter().map(|it| (Kind::POD, &it.metadata));
    let nodes = data.nodes.iter().map(|it| (Kind::NODE, &it.metadata));
    let objects = data.objects.iter().filter(|it| workloads::is_judged(it, true)).map(|it| (it.kind(), &it.metadata));
    let all = pods.chain(nodes).chain(objects).filter(|(_, meta)| data.selection.covers_namespace(&meta.namespace));
    choose(&all.map(|(kind, meta)| (kind, meta.clone())).collect::<Vec<_>>(), None, name, "the input")
}

/// Pods come first.
pub fn searched_kinds() -> Vec<Kind> {
    workloads::rows().map(|row| row.kind).chain([Kind::SERVICE, Kind::PVC, Kind::NODE]).collect()
}

fn choose(candidates: &[(Kind, Meta)], kind: Option<Kind>, name: &str, place: &str) -> Result<Match, Failure> {
    let subject = |(kind, meta): &(Kind, Meta)| Subject::new(*kind, &meta.namespace, &meta.name);
    let runs_pods = |it: &&(Kind, Meta)| !workloads::is_used_by_pods(it.0);
    let exact = || candidates.iter().filter(|(_, meta)| meta.name == name);
    let starting = candidates.iter().filter(|(_, meta)| kind.is_none() && meta.name.starts_with(name));
    // A Service often has the name of its Deployment, which is then what is meant.
    let tiers: [Vec<&(Kind, Meta)>; 3] =
        [exact().filter(runs_pods).collect(), exact().collect(), starting.filter(runs_pods).collect()];
    let Some((tier, matches)) = tiers.iter().enumerate().find(|(_, matches)| !matches.is_empty()) else {
        let tops = candidates.iter().filter(|(_, meta)| kind.is_some() || meta.owner().is_none());
        let near = closest(name, tops.clone().map(|(_, meta)| meta.name.as_str()));
        let near = near.and_then(|near| tops.clone().find(|(_, meta)| meta.name == near)).map(subject);
        let noun = kind.map_or("kind, workload or pod".into(), Kind::noun);
        let next_step = match near {
            Some(near) => format!("did you mean {}?", near.kubectl_name()),
            None => "check the name, -n and --context".to_owned(),
        };
        return Err(Failure::no_match(format!("there is no {noun} {name} in {place}"), next_step));
    };
    let all: Vec<Subject> = matches.iter().map(|it| subject(it)).collect();
    let is_top = |it: &&&(Kind, Meta)| it.1.owner().is_none_or(|owner| !all.contains(&owner.subject(&it.1.namespace)));
    let tops: Vec<Subject> = matches.iter().filter(is_top).map(|it| subject(it)).collect();
    if let [only] = &tops[..] {
        return Ok(Match { subject: only.clone(), is_guess: tier == 2 });
    }
    let has_one_namespace = tops.iter().all(|it| it.namespace == tops[0].namespace);
    let written = |it: &Subject| {
        if has_one_namespace { it.kubectl_name() } else { format!("{} -n {}", it.kubectl_name(), it.namespace) }
    };
    Err(Failure::usage(
        format!("`{name}` matches several objects in {place}"),
        format!("write one of {}", some_of(tops.iter().map(written), MOST_LISTED)),
    ))
}

impl Match {
    pub fn target(&self) -> KindOrName {
        KindOrName::of(&self.subject)
    }
}
