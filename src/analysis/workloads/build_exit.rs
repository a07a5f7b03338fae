//! OpenShift's builder marks its Build `Failed` itself, and only then prints its last error and exits.

use jiff::SignedDuration;

use crate::k8s::{ContainerStatus, Kind, Object, Pod};
use crate::rules::causes::{self, build};
use crate::rules::log::Log;
use crate::rules::{Finding, RuleContext};
use crate::snapshot::{LogSource, Snapshot};

const TIME_TO_EXIT: SignedDuration = SignedDuration::from_secs(60);

/// The container of a failed Build, while the kubelet has reported no exit.
pub struct ExitingContainer<'a> {
    snapshot: &'a Snapshot,
    pod: &'a Pod,
    container: &'a str,
}

/// Whether a failed Build's last error is still to come, and soon enough to wait for.
pub fn has_exiting_build(snapshot: &Snapshot) -> bool {
    snapshot.objects_of(Kind::BUILD).any(|build| {
        // The API server stamps the condition at once, and the controller the completion a moment later.
        let failed_at = build.condition("Failed").and_then(|failed| failed.last_transition_time);
        let since = snapshot.age(failed_at.or_else(|| build.read("/status/completionTimestamp")));
        since.is_none_or(|since| since < TIME_TO_EXIT) && ExitingContainer::of(snapshot, build).is_some()
    })
}

impl<'a> ExitingContainer<'a> {
    pub fn of(snapshot: &'a Snapshot, build: &'a Object) -> Option<Self> {
        let exit_code = |status: &ContainerStatus| Some(status.state.terminated.as_ref()?.exit_code);
        let has_failed = |pod: &Pod| pod.status.all_containers().filter_map(exit_code).any(|code| code != 0);
        let pod = snapshot.child_pods(build).find(|pod| !pod.is_finished() && !has_failed(pod));
        let pod = pod.filter(|_| build.text("/status/phase") == "Failed")?;
        // The containers run one after another, and a quick one can fail before it is seen to run.
        let has_exited = |name: &str| pod.status.all_containers().any(|it| it.name == name && exit_code(it).is_some());
        let container = pod.spec.all_containers().map(|spec| spec.name.as_str()).find(|name| !has_exited(name))?;
        Some(Self { snapshot, pod, container })
    }

    pub fn wanted_log(&self) -> Option<LogSource> {
        Some(self.log_source()).filter(|source| self.snapshot.log(source).is_none())
    }

    /// What the log says so far, or failing that `from_status`.
    pub fn explain(&self, from_status: Finding) -> Finding {
        let subject = self.pod.subject();
        let cx = RuleContext { pod: Some(self.pod), ..RuleContext::without_pod(self.snapshot, &subject) };
        let tail = self.snapshot.log(&self.log_source());
        let log = Log::of_tail(self.container, tail).in_build();
        let last_error = log.lines().iter().rev().find(|line| is_builders_error(&line.text));
        let from_log = causes::explain_log(&cx.in_container(self.container), &log, 1);
        let mut finding = match (from_log.filter(|finding| finding.cause != build::FAILED), last_error) {
            (Some(found), _) => from_status.evidence.into_iter().fold(found, Finding::supported_by),
            (None, Some(line)) => from_status.quoting(log.evidence(line)),
            (None, None) => from_status,
        };
        build::FAILED.reason.clone_into(&mut finding.reason);
        finding.failed_container = Some(self.container.to_owned());
        finding.lacks_log = last_error.is_none();
        match last_error {
            Some(_) => finding,
            None => finding
                .likely()
                .note(format!("container {} has not exited yet, so its last error may be missing", self.container)),
        }
    }

    fn log_source(&self) -> LogSource {
        LogSource::of(self.pod, self.container, false)
    }
}

/// pip and git start lines with `error:` too, so only the builder's own endings count.
fn is_builders_error(line: &str) -> bool {
    const ENDINGS: [&str; 4] = [
        "error: build error:",
        "error: failed to fetch requested repository",
        "error: requested repository",
        "error: fatal:",
    ];
    ENDINGS.iter().any(|ending| line.starts_with(ending))
}
