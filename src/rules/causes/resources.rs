//! What a program finds used up inside its container: its heap, a disk or a port.

use super::runtime::APP_ERROR;
use crate::k8s::Kind;
use crate::rules::log::{Line, Log, Window};
use crate::rules::{
    Advice, Cause, Culprit, Evidence, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
};
use crate::text::{Phrases, capture, pattern, says};

pub const HEAP_EXHAUSTED: Cause = Cause {
    id: "runtime.heap-exhausted",
    meaning: "The program met the memory limit of its own runtime, such as the JVM or V8, and not the container's.",
    retry: Retry::Futile("it would have the same heap"),
    stage: Stage::Program,
    remedy: "Raise the runtime's heap limit, and the container's memory limit with it.",
    ..APP_ERROR
};

pub const DISK_FULL: Cause = Cause {
    id: "runtime.disk-full",
    meaning: "A write by the program found no space, on a volume or in the container's own files.",
    retry: Retry::Futile("it would have the same space"),
    remedy: "Free or enlarge the volume, or mount one where the program writes.",
    ..HEAP_EXHAUSTED
};

pub const PORT_IN_USE: Cause = Cause {
    id: "runtime.port-in-use",
    meaning: "The program cannot listen on a port, because another process of the pod, or of its node, has it.",
    retry: Retry::Futile("both would ask for the same port again"),
    remedy: "Give one of the two another port.",
    ..HEAP_EXHAUSTED
};

pub const RULES: &[Rule] = &[
    // Other threads go on failing after the first has run out, and the JVM may be set to kill itself.
    Rule {
        cause: HEAP_EXHAUSTED,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Line(|log, window| log.find(window, HEAP).filter(|line| !log.went_on_after(line))),
        advice: Advice::FromLog(heap_exhausted),
        example: "java.lang.OutOfMemoryError: Java heap space",
    },
    Rule {
        cause: DISK_FULL,
        inputs: &[Input::Log(Window::Failure)],
        scope: RuleScope::Any,
        matcher: Matcher::Line(full_disk),
        advice: Advice::FromText(disk_full),
        example: "OSError: [Errno 28] No space left on device: '/data/model.pt'",
    },
    Rule {
        cause: PORT_IN_USE,
        inputs: &[Input::Log(Window::Failure)],
        scope: RuleScope::Any,
        matcher: Matcher::Line(failed_bind),
        advice: Advice::FromText(port_in_use),
        example: "listen tcp :8080: bind: address already in use",
    },
];

const HEAP: Phrases = &[
    "outofmemoryerror: java heap space",
    "outofmemoryerror: gc overhead limit",
    "outofmemoryerror: metaspace",
    "outofmemoryerror: compressed class space",
    "outofmemoryerror: *direct buffer memory",
    "javascript heap out of memory",
    "fatal javascript out of memory",
    "err_worker_out_of_memory",
    "system.outofmemoryexception",
    "allowed memory size of * bytes exhausted",
];

fn heap_exhausted(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let (what, setting) = if line.says(&["metaspace", "class space"]) {
        ("the JVM's space for classes", "-XX:MaxMetaspaceSize")
    } else if line.says(&["direct buffer"]) {
        ("the JVM's direct memory", "-XX:MaxDirectMemorySize")
    } else if line.says(&["outofmemoryerror"]) {
        ("the JVM's heap", "-Xmx, or without it -XX:MaxRAMPercentage, whose default is a quarter of the limit")
    } else if line.says(&["allowed memory size"]) {
        ("PHP's memory", "memory_limit in php.ini")
    } else if line.says(&["outofmemoryexception"]) {
        ("the .NET heap", "the memory limit, or DOTNET_GCHeapHardLimit if that is set")
    } else {
        ("the JavaScript heap", "--max-old-space-size in NODE_OPTIONS")
    };
    let finding =
        Finding::new(HEAP_EXHAUSTED, format!("{} used up {what}", cx.who())).advise(format!("raise {setting}"));
    let finding = match cx.memory_limit() {
        Some(limit) => finding.note(format!("it must still fit in the memory limit of {}", limit.text("memory"))),
        None => finding,
    };
    let is_last = log.failure_lines().any(|other| other.index == line.index);
    Some(if is_last { finding } else { log.quote_failure(finding.likely(), line) })
}

fn full_disk(log: &Log, window: Window) -> Option<&Line> {
    const FULL: Phrases = &[
        "no space left on device",
        "enospc",
        "disk quota exceeded",
        "disk is full",
        "disk full",
        "not enough space on the disk",
        "not enough disk space",
    ];
    // The kernel has the same error for a limit on watched files.
    log.find(window, FULL).filter(|line| !line.says(&["inotify*", "file watchers", "watch", "watcher"]))
}

fn disk_full(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    const SCRATCH: [&str; 4] = ["/tmp", "/var/tmp", "/root", "/dev"];
    let path = capture(pattern!(r#"(?:^|[ '"(=])(/[^ '":,)\\]+)"#), &evidence.text);
    let folder = path.and_then(|path| path.rsplit_once('/')).map(|(folder, _)| folder).filter(|it| !it.is_empty());
    let place = folder.map(|folder| format!(" in {folder}")).unwrap_or_default();
    let finding = Finding::new(DISK_FULL, format!("{} found no space to write{place}", cx.who()));
    let volumes = cx.pod.iter().flat_map(|pod| &pod.spec.volumes);
    let claims: Vec<&str> =
        volumes.filter_map(|it| Some(it.persistent_volume_claim.as_ref()?.claim_name.as_str())).collect();
    let is_scratch = path.is_some_and(|path| SCRATCH.iter().any(|scratch| path.starts_with(scratch)));
    Some(match claims.as_slice() {
        [claim] if !is_scratch => finding
            .likely()
            .blaming(Culprit::in_field(cx.neighbour(Kind::PVC, claim), "spec.resources.requests.storage"))
            .suggest(
                format!("if it writes to its claim {claim}, free space there or request more; for its size:"),
                cx.kubectl().command("get pvc", &[claim]),
            ),
        _ => finding.suggest(
            "free or enlarge the volume that it writes to, or mount one there; to see its mounts:",
            cx.describe_command(),
        ),
    })
}

fn failed_bind(log: &Log, window: Window) -> Option<&Line> {
    const TAKEN: Phrases = &[
        "address already in use",
        "address in use",
        "connection in use: (",
        "eaddrinuse",
        "port * already in use",
        "port * is in use",
        "only one usage of each socket address",
    ];
    // Redis gives the reason as a warning, and then the verdict.
    let before_verdict = || log.lines()[..log.find(window, &["failed listening on port"])?.index].last();
    let with_port = log.failure_lines().rev().find(|line| line.says(TAKEN) && port_in(&line.text).is_some());
    with_port.or_else(|| log.find(window, TAKEN)).or_else(|| before_verdict().filter(|line| line.says(TAKEN)))
}

fn port_in(text: &str) -> Option<u16> {
    let port =
        pattern!(r#"(?:[ '"\]*]|::|\.[0-9]{1,3}|localhost):([0-9]{2,5})\b|[Pp]ort:? ([0-9]{2,5})\b|', ([0-9]{2,5})\)"#);
    capture(port, text)?.parse().ok()
}

fn port_in_use(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let port = port_in(&evidence.text);
    let named = port.map_or("its port".to_owned(), |port| format!("port {port}"));
    let finding = Finding::new(PORT_IN_USE, format!("{} cannot listen on {named}, which is taken", cx.who()));
    let others: Vec<_> = cx.pod.iter().flat_map(|pod| pod.spec.all_containers()).collect();
    let mut others = others.into_iter().filter(|other| Some(other.name.as_str()) != cx.container);
    let rival = others.find(|other| other.ports.iter().any(|declared| Some(declared.container_port) == port));
    Some(match (rival, cx.pod.filter(|pod| pod.spec.host_network)) {
        _ if port.is_none() && says(&evidence.text, &["unix", ".sock"]) => {
            Finding::new(PORT_IN_USE, format!("{} cannot listen on a socket file that exists", cx.who()))
                .advise("remove the file before the program starts, or give it another path")
        }
        (Some(rival), _) => {
            finding.advise(format!("container {} declares it too; give one of them another port", rival.name))
        }
        (None, Some(pod)) => finding
            .retry(Retry::Unclear("it depends on what else runs on the node"))
            .blaming(Culprit::in_pod_spec(cx.snapshot, pod, "hostNetwork"))
            .advise("with hostNetwork it shares the node's ports; choose another port, or turn that off"),
        (None, None) => finding.advise("all the processes of a pod share its ports; give one of the two another"),
    })
}
