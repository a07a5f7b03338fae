//! The coscheduling plugin of scheduler-plugins. Its group has a phase only, and all reasons are on the pods.

use super::{Scheduler, count_at};
use crate::diagnose::Finding;
use crate::diagnose::causes::schedule;
use crate::gang::group::{Group, Phase, Terms};
use crate::gang::obstacle::Hold;
use crate::gang::remedy::{Advice, Rank};
use crate::gang::task::Task;
use crate::gang::world::World;
use crate::model::{Kind, Object, Pod};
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

    fn terms(&self, group: &Object, _: &Snapshot) -> Terms {
        Terms {
            min_member: count_at(group, "/spec/minMember"),
            min_resources: group.read("/spec/minResources").unwrap_or_default(),
            phase: match group.text("/status/phase") {
                "Running" | "Scheduled" => Phase::Running,
                "Finished" | "Failed" => Phase::Completed,
                _ => Phase::Admitted,
            },
            ..Terms::default()
        }
    }

    fn holds<'a>(&self, _: &Group<'a>, tasks: &[Task], _: &World<'a>) -> Vec<Hold> {
        let mut quotes = tasks.iter().filter_map(|task| Some(&task.verdict.as_ref()?.quote));
        let Some(gap) = quotes.find(|quote| quote.text.contains("resource gap")) else { return Vec::new() };
        let summary = "the gang's minResources is more than all the nodes together have free";
        let advice = "Free room or add nodes, or lower minResources if it overstates what the tasks ask for.";
        let finding = Finding::new(schedule::INSUFFICIENT_RESOURCES, summary).quoting(gap.clone());
        vec![Hold::new(finding, [Advice::unchecked(Rank::AddNodes, advice)])]
    }
}
