//! Which of the objects that a pod owns may go with it.

use serde_json::Value;

use super::volcano;
use crate::k8s::{Kind, Manifest, items};
use crate::strategy::Refusal;
use crate::text::some_of;

/// An object that the garbage collector would delete with a pod.
pub struct Dependent {
    pub kind: Kind,
    pub name: String,
}

const RESOURCE_CLAIM: Kind = Kind::new("resource.k8s.io", "ResourceClaim");

/// Whether its dependents must go with a replica. Its replacement may need the name of its ephemeral volume, and
/// nbv may not be there to see to that.
pub fn needs_cascading_delete(pod: &Manifest) -> bool {
    pod.meta.owner().is_some() && (ephemeral_claims(pod).next().is_some() || !generated_for(pod).is_empty())
}

/// What a controller made for this very pod, and makes anew for the next. Left behind, it would hold a share
/// of a queue or a quota.
pub fn generated_for(pod: &Manifest) -> Vec<(Kind, String)> {
    let group = volcano::automatic_group(&pod.meta);
    let is_own = pod.meta.annotation(volcano::GROUP_NAME) == Some(&group);
    let claims = items(&pod.json["status"]["resourceClaimStatuses"]).filter_map(|it| it["resourceClaimName"].as_str());
    let claims = claims.map(|name| (RESOURCE_CLAIM, name.to_owned()));
    is_own.then_some((Kind::VOLCANO_GROUP, group)).into_iter().chain(claims).collect()
}

/// Refuses to delete `pod` if it owns anything that would not be made again.
pub fn check(pod: &Manifest, dependents: &[Dependent]) -> Result<(), Refusal> {
    let is_made_again = |Dependent { kind, name }: &&Dependent| match *kind {
        Kind::VOLCANO_GROUP => *name == volcano::automatic_group(&pod.meta),
        // An owner starts every replica on an empty one. A bare pod's may hold the only copy of its results.
        Kind::PVC => pod.meta.owner().is_some() && ephemeral_claims(pod).any(|claim| claim == *name),
        _ => false,
    };
    let lost = dependents.iter().filter(|dependent| !is_made_again(dependent));
    let lost: Vec<String> = lost.map(|Dependent { kind, name }| format!("{} {name}", kind.noun())).collect();
    if lost.is_empty() {
        return Ok(());
    }
    let (who, advice) = match pod.meta.owner() {
        None => ("it".to_owned(), "submit it again with the tool that created it"),
        Some(_) => (format!("pod {}", pod.meta.name), "if they can go, delete the pod yourself"),
    };
    Err(Refusal::new(format!("{who} owns {}, which would be deleted with it", some_of(lost, 12))).suggest(advice))
}

/// The Secrets that a pod mounts, reads or pulls with.
pub fn referenced_secrets(pod: &Manifest) -> Vec<String> {
    fn collect(field: &str, value: &Value, names: &mut Vec<String>) {
        let name = match field {
            "secretName" => value.as_str(),
            "secret" | "secretRef" | "secretKeyRef" | "imagePullSecrets" => value["name"].as_str(),
            _ => None,
        };
        names.extend(name.map(str::to_owned));
        items(value).for_each(|item| collect(field, item, names));
        value.as_object().into_iter().flatten().for_each(|(field, value)| collect(field, value, names));
    }
    let mut names = Vec::new();
    collect("spec", &pod.json["spec"], &mut names);
    names
}

fn ephemeral_claims(pod: &Manifest) -> impl Iterator<Item = String> {
    let volumes = items(&pod.json["spec"]["volumes"]).filter(|volume| volume["ephemeral"].is_object());
    volumes.filter_map(|volume| Some(format!("{}-{}", pod.meta.name, volume["name"].as_str()?)))
}
