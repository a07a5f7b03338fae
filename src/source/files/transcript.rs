//! The output of `kubectl logs` in a pasted terminal session.

use super::arguments::Arguments;
use super::tail::Tail;
use super::{clean, noise};
use crate::k8s::Pod;
use crate::snapshot::{LogSource, LogTail, is_discarded_log};

pub struct PastedLog {
    /// As the command gave it, so the namespace and the container may be empty.
    source: LogSource,
    tail: Tail,
    /// The command, and what kubectl itself answered.
    command: String,
    /// How many more lines `--tail` allows. A log that stops short of that is whole.
    lines_left: Option<usize>,
    /// A program may print what kubectl does, but so may the next command, if nbv did not know it for one.
    pub has_kubectl_output: bool,
}

impl PastedLog {
    /// From a line such as `$ kubectl logs -n ml train-0 -c main --previous`.
    pub fn after_command(line: &str) -> Option<Self> {
        if !line.contains(" logs ") || !noise::is_prompt(line.trim_start()) {
            return None;
        }
        let mut words = line.split_whitespace();
        // A prompt such as `C:\>` may have no space after it.
        words.find(|word| word.rsplit('>').next().is_some_and(noise::runs_kubectl))?;
        let asked = Arguments::parse(words.take_while(|word| !word.contains(['|', '>', '<', '&', ';'])));
        let ["logs", pod, container @ ..] = asked.positional.as_slice() else { return None };
        let source = LogSource {
            namespace: asked.namespace.to_owned(),
            pod: pod.trim_start_matches("pod/").trim_start_matches("pods/").to_owned(),
            container: [asked.container, container.first().unwrap_or(&"")].concat(),
            previous: asked.previous,
        };
        let mut tail = Tail::default();
        // A filter such as `tail` or `grep` leaves no way to tell which lines these are.
        tail.lacks_start = asked.has_since || line.split_once(" logs ").is_some_and(|(_, rest)| rest.contains('|'));
        Some(Self { source, tail, command: line.to_owned(), lines_left: asked.tail, has_kubectl_output: false })
    }

    pub fn push(&mut self, line: &str) {
        // These are kubectl's words, not the container's.
        if let Some((_, pod)) = line.strip_prefix("Found ").and_then(|line| line.split_once(" pods, using pod/")) {
            pod.trim().clone_into(&mut self.source.pod);
        } else if line.starts_with("Error from server") {
            self.command = format!("{}\n$\n{line}", self.command.lines().next().unwrap_or_default());
        } else if !line.starts_with("Defaulted container ") && !is_discarded_log(line) {
            self.has_kubectl_output = self.has_kubectl_output || clean::is_sure_output(line);
            self.tail.push(format!("{line}\n").as_bytes());
            self.lines_left = self.lines_left.map(|left| left.saturating_sub(1));
            self.tail.lacks_start |= self.lines_left == Some(0);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tail.is_blank()
    }

    /// The command and its output, as they were pasted.
    pub fn into_text(self) -> String {
        format!("{}\n{}", self.command, self.tail.finish(self.source).text)
    }

    pub fn into_log_tail(self, source: LogSource) -> LogTail {
        self.tail.finish(source)
    }

    /// Whose log it is, if one of `pods` is the one that the command named.
    pub fn source_among(&self, pods: &[Pod]) -> Option<LogSource> {
        let LogSource { namespace, pod: name, container, previous } = &self.source;
        // Given a workload, kubectl names the pod only if there are several.
        let prefix = name.split_once('/').map(|(_, workload)| format!("{workload}-"));
        let is_its = |pod: &Pod, prefix: &str| {
            let rest = pod.metadata.name.strip_prefix(prefix);
            let hash = pod.metadata.label("pod-template-hash").map(|hash| format!("{hash}-")).unwrap_or_default();
            rest.and_then(|rest| rest.strip_prefix(&hash)).is_some_and(|suffix| !suffix.contains('-'))
        };
        let mut named = pods.iter().filter(|pod| {
            (namespace.is_empty() || pod.metadata.namespace == *namespace)
                && prefix.as_ref().map_or(pod.metadata.name == *name, |prefix| is_its(pod, prefix))
        });
        let pod = named.next().filter(|_| prefix.is_none() || named.next().is_none())?;
        let default = pod.metadata.annotation("kubectl.kubernetes.io/default-container");
        let first = pod.spec.containers.first().map(|container| container.name.as_str());
        let container = Some(container.as_str()).filter(|name| !name.is_empty()).or(default).or(first)?;
        Some(LogSource::of(pod, container, *previous))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirections_and_flag_values_are_not_names() {
        for (line, container, previous) in [
            ("$ kubectl logs a 2>&1", "", false),
            ("$ kubectl logs a 2>&1 | tail -5", "", false),
            ("$ kubectl logs --timestamps=false a --previous=false", "", false),
            ("$ kubectl logs --tail 5 a -c=main -p > out.txt", "main", true),
            ("$ kubectl logs --tail=5 a main --previous=true", "main", true),
        ] {
            let source = PastedLog::after_command(line).unwrap().source;
            assert_eq!((&*source.pod, &*source.container, source.previous), ("a", container, previous), "{line}");
        }
    }
}
