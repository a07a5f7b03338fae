//! The coscheduling plugin of scheduler-plugins. Its group has a phase only, and all reasons are on the pods.

use super::{Scheduler, count_at};
use crate::gang::context::GangContext;
use crate::gang::group::{GangSpec, Group, Phase};
use crate::gang::obstacle::Blocker;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::task::Task;
use crate::k8s::{Kind, Object, Pod};
use crate::rules::Finding;
use crate::rules::causes::schedule;
use crate::snapshot::Snapshot;

/// The current label, then the one used up to v0.24.
const GROUP_LABELS: [&str; 2] = ["scheduling.x-k8s.io/pod-group", "pod-group.scheduling.sigs.k8s.io"];

pub struct Coscheduling;

impl Scheduler for Coscheduling {
    fn name(&self) -> &'static str {
        "coscheduling"
    }

    fn group_kind(&self) -> Kind {
        Kind::COSCHEDULING_GROUP
    }

    fn group_of<'p>(&self, pod: &'p Pod) -> Option<&'p str> {
        GROUP_LABELS.iter().find_map(|label| pod.metadata.label(label))
    }

    fn spec(&self, group: &Object, _: &Snapshot) -> GangSpec {
        GangSpec {
            min_member: count_at(group, "/spec/minMember"),
            min_resources: group.read("/spec/minResources").unwrap_or_default(),
            phase: match group.text("/status/phase") {
                "Running" | "Scheduled" => Phase::Running,
                "Finished" | "Failed" => Phase::Completed,
                _ => Phase::Admitted,
            },
            ..GangSpec::default()
        }
    }

    fn blockers<'a>(&self, _: &Group<'a>, tasks: &[Task], _: &GangContext<'a>) -> Vec<Blocker> {
        let mut quotes = tasks.iter().filter_map(|task| Some(&task.verdict.as_ref()?.quote));
        let Some(gap) = quotes.find(|quote| quote.text.contains("resource gap")) else { return Vec::new() };
        let summary = "the gang's minResources is more than all the nodes together have free";
        let advice = "Free room or add nodes, or lower minResources if it overstates what the tasks ask for.";
        let finding = Finding::new(schedule::INSUFFICIENT_RESOURCES, summary).quoting(gap.clone());
        vec![Blocker::new(finding, [Advice::unchecked(RemedyRank::AddNodes, advice)])]
    }
}
