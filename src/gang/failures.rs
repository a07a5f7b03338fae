//! Members that have a node and fail there. The ordinary diagnosis explains them.

use super::context::GangContext;
use super::group::Group;
use crate::diagnose::{Analyzer, Assessment, diagnose_together};
use crate::snapshot::{LogSource, Snapshot};

pub fn assess(group: &Group, analyzer: &Analyzer) -> Assessment {
    diagnose_together(analyzer, group.members.iter().copied().filter(|pod| !pod.is_unscheduled()))
}

/// The logs that would explain the failing members of the selected groups.
pub fn wanted_logs(snapshot: &Snapshot) -> Vec<LogSource> {
    let (context, analyzer) = (GangContext::new(snapshot), Analyzer::new(snapshot));
    context.selected_groups().flat_map(|group| assess(group, &analyzer).wanted_logs).collect()
}
