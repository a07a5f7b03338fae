//! Drops what a replay does not need. No rule recognises every secret, but what is not saved cannot leak.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::k8s::{Container, Kind, Subject, is_plainly_healthy};
use crate::rules::{Finding, scoping_words};
use crate::snapshot::ClusterData;
use crate::{redact, strategy};

/// The annotations that the analyzers read start with one of these.
const READ_ANNOTATIONS: [&str; 9] = [
    "deployment.kubernetes.io/revision",
    "batch.kubernetes.io/job-completion-index",
    "scheduling.k8s.io/group-name",
    "scheduling.volcano.sh/",
    "volcano.sh/",
    "openshift.io/build",
    "recovery.nbv/history",
    "recovery.nbv/origin",
    "recovery.nbv/superseded-",
];
/// Fields of templates, tasks and builds that say what runs, and with which settings.
const UNREAD_FIELDS: [&str; 9] =
    ["command", "args", "script", "env", "buildArgs", "params", "httpHeaders", "dockerfile", "triggers"];

/// `findings` are those of the whole evidence, which must already be redacted.
pub fn keep_only_what_replays(data: &mut ClusterData, findings: &[Finding]) {
    drop_unrelated_events(data);
    let mut said: HashMap<&Subject, String> = HashMap::new();
    for finding in findings {
        let text = serde_json::to_string(&(&finding.summary, &finding.actions, &finding.notes)).unwrap_or_default();
        finding.subjects.iter().for_each(|subject| *said.entry(subject).or_default() += &text);
    }
    for pod in &mut data.pods {
        let said = said.get(&pod.subject()).map_or("", String::as_str);
        pod.metadata.annotations.retain(|key, _| is_read(key));
        let clone = (!said.is_empty()).then(|| strategy::cloning_container(pod)).flatten();
        for container in pod.spec.init_containers.iter_mut().chain(&mut pod.spec.containers) {
            let scoping = if said.is_empty() { Vec::new() } else { scoping_words(container) };
            keep_quoted(container, said);
            // That it clones a repository decides whether a build is recommended.
            if clone.as_ref() == Some(&container.name) {
                container.command.splice(..0, ["git", "clone", redact::MARK].map(str::to_owned));
            }
            let kept = scoping_words(container);
            container.args.extend(scoping.into_iter().filter(|words| !kept.contains(words)).map(str::to_owned));
        }
    }
    for object in &mut data.objects {
        object.metadata.annotations.retain(|key, _| is_read(key));
        drop_unread(&mut object.spec);
        drop_unread(&mut object.status);
    }
    data.nodes.iter_mut().for_each(|node| node.metadata.annotations.clear());
}

fn is_read(annotation: &str) -> bool {
    READ_ANNOTATIONS.iter().any(|start| annotation.starts_with(start))
}

/// A namespace's events also tell of pods whose variables were never read, and so never learned.
fn drop_unrelated_events(data: &mut ClusterData) {
    let unhealthy = data.pods.iter().filter(|pod| !is_plainly_healthy(pod));
    let known: HashSet<Subject> = (unhealthy.map(|pod| pod.subject()))
        .chain(data.objects.iter().map(|object| object.subject()))
        .chain(data.pods.iter().filter_map(|pod| Some(pod.metadata.owner()?.subject(&pod.metadata.namespace))))
        .collect();
    let owners: HashSet<&str> = data.objects.iter().map(|object| object.metadata.name.as_str()).collect();
    data.events.retain(|event| {
        let subject = event.subject();
        // A deleted pod leaves only its events, under a name that starts with its owner's.
        let mut prefixes = subject.name.match_indices('-').map(|(end, _)| &subject.name[..end]);
        known.contains(&subject) || subject.kind == Kind::NODE || prefixes.any(|name| owners.contains(name))
    });
}

/// Of a command, only the words that the diagnosis quotes stay: a program, a notebook, a repository.
fn keep_quoted(container: &mut Container, said: &str) {
    let is_separator = |c: char| c.is_whitespace() || "'\"`=;,\\".contains(c);
    let quoted: HashSet<&str> = said.split(is_separator).map(|word| word.trim_end_matches([':', '.', '/'])).collect();
    let program = container.command.first().cloned();
    let quoted_part = |word: &str| {
        let is_name = |part: &&str| part.contains(['.', '/']) || Some(*part) == program.as_deref();
        let parts = [word.trim_end_matches('/'), word.rsplit('/').next()?];
        parts.into_iter().filter(is_name).find(|part| quoted.contains(part)).map(str::to_owned)
    };
    for list in [&mut container.command, &mut container.args] {
        *list = list.iter().flat_map(|argument| argument.split(is_separator)).filter_map(quoted_part).collect();
    }
    container.env.clear();
}

fn drop_unread(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unread),
        Value::Object(fields) => {
            fields.retain(|field, _| !UNREAD_FIELDS.contains(&field.as_str()));
            if let Some(Value::Object(annotations)) = fields.get_mut("annotations") {
                annotations.retain(|key, _| is_read(key));
            }
            fields.values_mut().for_each(drop_unread);
        }
        _ => {}
    }
}
