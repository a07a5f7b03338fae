//! `kubectl describe` and old events name a kind without its API group. The object itself, if it is there, has it.

use std::collections::HashMap;

use crate::snapshot::ClusterData;

pub fn fill_in(data: &mut ClusterData) {
    // `None` where two groups have an object of that kind and name.
    let mut versions: HashMap<[String; 3], Option<String>> = HashMap::new();
    for object in &data.objects {
        let key = [&object.kind, &object.metadata.namespace, &object.metadata.name].map(String::clone);
        let version = versions.entry(key).or_insert_with(|| Some(object.api_version.clone()));
        version.take_if(|version| crate::k8s::Kind::of(version, &object.kind) != object.kind());
    }
    let fill = |api_version: &mut String, key: [&String; 3]| {
        if api_version.is_empty()
            && let Some(Some(version)) = versions.get(&key.map(String::clone))
        {
            api_version.clone_from(version);
        }
    };
    let pods = data.pods.iter_mut().map(|pod| &mut pod.metadata);
    for meta in pods.chain(data.objects.iter_mut().map(|object| &mut object.metadata)) {
        for owner in &mut meta.owner_references {
            fill(&mut owner.api_version, [&owner.kind, &meta.namespace, &owner.name]);
        }
    }
    for target in data.events.iter_mut().map(|event| &mut event.involved_object) {
        fill(&mut target.api_version, [&target.kind, &target.namespace, &target.name]);
    }
}
