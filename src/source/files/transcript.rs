//! The output of `kubectl logs` in a pasted terminal session.

use super::noise;
use super::tail::Tail;
use crate::k8s::Pod;
use crate::snapshot::{LogSource, LogTail};

/// Flags whose next word is not the pod's name.
const TAKING_VALUES: [&str; 8] =
    ["--context", "--kubeconfig", "--tail", "--since", "--since-time", "--limit-bytes", "-l", "--selector"];

pub struct PastedLog {
    /// As the command gave it, so the namespace and the container may be empty.
    source: LogSource,
    tail: Tail,
}

impl PastedLog {
    /// From a line such as `$ kubectl logs -n ml train-0 -c main --previous`.
    pub fn after_command(line: &str) -> Option<Self> {
        if !line.contains(" logs ") || !noise::is_prompt(line.trim_start()) {
            return None;
        }
        let mut words = line.split([' ', '=', '>']).filter(|word| !word.is_empty()).take_while(|word| *word != "|");
        words.find(|word| noise::runs_kubectl(word))?;
        let (mut source, mut positional) = (LogSource::default(), Vec::new());
        while let Some(word) = words.next() {
            match word {
                "-n" | "--namespace" => source.namespace = words.next()?.to_owned(),
                "-c" | "--container" => source.container = words.next()?.to_owned(),
                "-p" | "--previous" => source.previous = true,
                _ if TAKING_VALUES.contains(&word) => _ = words.next(),
                _ if word.starts_with('-') || word == "true" => {}
                _ => positional.push(word),
            }
        }
        let ["logs", pod, container @ ..] = positional.as_slice() else { return None };
        source.pod = pod.trim_start_matches("pod/").trim_start_matches("pods/").to_owned();
        source.container += container.first().unwrap_or(&"");
        Some(Self { source, tail: Tail::default() })
    }

    pub fn push(&mut self, line: &str) {
        // These two are kubectl's words, not the container's.
        if !line.starts_with("Defaulted container ") && !line.starts_with("Error from server") {
            self.tail.push(format!("{line}\n").as_bytes());
        }
    }

    /// The log, if it has any text and one of `pods` is the one that the command named.
    pub fn among(self, pods: &[Pod]) -> Option<LogTail> {
        let LogSource { namespace, pod: name, container, previous } = &self.source;
        let is_named =
            |pod: &&Pod| pod.metadata.name == *name && (namespace.is_empty() || pod.metadata.namespace == *namespace);
        let pod = pods.iter().find(is_named)?;
        let default = pod.metadata.annotation("kubectl.kubernetes.io/default-container");
        let first = pod.spec.containers.first().map(|container| container.name.as_str());
        let container = Some(container.as_str()).filter(|name| !name.is_empty()).or(default).or(first)?;
        Some(self.tail.finish(LogSource::of(pod, container, *previous))).filter(|log| !log.text.trim().is_empty())
    }
}
