//! What a pod shows of the ports that it listens on. Declaring a port is optional, so no one sign is complete.

use crate::k8s::{Consulted, Container, Pod, Port};
use crate::rules::Evidence;
use crate::snapshot::{LogSource, Snapshot};
use crate::text::pattern;

pub fn declared(pod: &Pod) -> impl Iterator<Item = &Port> + Clone {
    let sidecars = pod.spec.init_containers.iter().filter(|container| container.is_sidecar());
    pod.spec.containers.iter().chain(sidecars).flat_map(|container| &container.ports)
}

/// The ports that its probes connect to. Those of a Ready pod are open.
pub fn probed(pod: &Pod) -> Vec<u16> {
    let targets = pod.spec.containers.iter().flat_map(Container::probes).filter_map(|probe| probe.target());
    targets.filter(|target| target.host.is_empty()).filter_map(|target| target.port.number(declared(pod))).collect()
}

/// Whether its variables or commands have the number, as `PORT=8080` and `-p 8080` do.
pub fn is_given(pod: &Pod, port: u16) -> bool {
    let number = port.to_string();
    // After a host's name it is the port of another pod.
    let shape = pattern!(r"(?:^|[ =\n]|(?:^|[ =]|0\.0\.0\.0|\[::\]|\*|\+):)([0-9]+)(?-u:\b)");
    let has = |text: &str| shape.captures_iter(text).any(|parts| parts[1] == number);
    pod.spec.containers.iter().any(|container| {
        let variable = container.env.iter().find(|variable| has(&variable.value));
        variable.inspect(|variable| Consulted::note_part(&variable.name, &number));
        let is_in_command = container.command.iter().chain(&container.args).any(|word| has(word));
        is_in_command.then(|| Consulted::note_word(&number));
        variable.is_some() || is_in_command
    })
}

pub struct Announced {
    pub port: u16,
    pub is_loopback: bool,
    pub evidence: Evidence,
}

/// What the logs that are at hand say, such as `listening on 127.0.0.1:8000`.
pub fn announced(snapshot: &Snapshot, pod: &Pod) -> Vec<Announced> {
    let shape = pattern!(concat!(
        r"(?i-u:(?:listen(?:ing)?|running|serving(?: http)?|started|bound) (?:on|at|to):?) ",
        r#"(?:https?://)?([0-9.]+|localhost|\[::1?\]|\*)?(?::| ?port(?:\(s\))?:? )([0-9]{2,5})"#
    ));
    let logs = pod.spec.containers.iter().filter_map(|it| snapshot.log(&LogSource::of(pod, &it.name, false)));
    let lines = logs.flat_map(|log| log.text.lines().map(move |line| (&log.source, line)));
    let read = |(source, line): (&LogSource, &str)| {
        let parts = shape.captures(line)?;
        Consulted::note_log(pod.subject());
        let host = parts.get(1).map_or("", |host| host.as_str());
        Some(Announced {
            port: parts[2].parse().ok()?,
            // Many a banner says `localhost` whatever the server is bound to.
            is_loopback: matches!(host, "127.0.0.1" | "[::1]"),
            evidence: Evidence::field(format!("log of pod {}", source.pod), line),
        })
    };
    lines.filter_map(read).collect()
}
