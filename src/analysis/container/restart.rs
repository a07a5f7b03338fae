//! Whether a container that was started again has got past what ended its last run.

use jiff::SignedDuration;

use crate::k8s::{ContainerStatus, Pod};
use crate::rules::Termination;
use crate::snapshot::Snapshot;
use crate::text::format_duration;

/// A restarted container has proved nothing until it outlives its previous run by this much.
const MARGIN: SignedDuration = SignedDuration::from_secs(10);
/// Waiting to outlive a longer run would hold up every pipeline whose service has ever restarted.
const LONGEST_AWAITED_RUN: SignedDuration = SignedDuration::from_mins(1);

pub fn has_outlived(snapshot: &Snapshot, last: Termination, since: Option<jiff::Timestamp>) -> bool {
    snapshot.age(since).is_some_and(|up| up > last.run_time().unwrap_or_default().saturating_add(MARGIN))
}

/// How long a container must stay up after a run that lasted `ran`. `None` if that is too long to wait for.
pub fn time_to_outlive(ran: SignedDuration) -> Option<SignedDuration> {
    (ran <= LONGEST_AWAITED_RUN).then(|| ran.max(SignedDuration::ZERO) + MARGIN)
}

/// Describes a container of the pod that is Ready, but may be about to end as it did before.
pub fn unproven_restart(snapshot: &Snapshot, pod: &Pod) -> Option<String> {
    pod.status.all_containers().find_map(|status| unproven(snapshot, pod, status))
}

pub fn unproven(snapshot: &Snapshot, pod: &Pod, status: &ContainerStatus) -> Option<String> {
    let up = snapshot.age(status.state.running.as_ref()?.started_at)?;
    let last = Termination { ended: status.last_state.terminated.as_deref()?, is_previous: true };
    let needed = time_to_outlive(last.run_time().unwrap_or_default())?;
    (up <= needed && pod.spec.is_service()).then(|| {
        let how = last.code().map_or("ended".to_owned(), |code| format!("exited with {code}"));
        let when = last.run_time().map(|ran| format!(" after {}", format_duration(ran.as_secs()))).unwrap_or_default();
        let (name, needed) = (&status.name, format_duration(needed.as_secs()));
        format!("container {name} of {} {how}{when}, and has not yet run for {needed} since", pod.subject())
    })
}
