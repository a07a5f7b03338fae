//! Adds what a proposal's pods would lack of devices to what the fit has found.

use super::group::Need;
use super::{Outlook, Prediction, Proposal, Role};
use crate::gang::context::GangContext;
use crate::gang::devices::{foresee_lack, foresee_references};
use crate::gang::obstacle::Obstacle;
use crate::rules::causes::device::UNAVAILABLE;

const TAKEN: &str = "taken";

pub fn add(
    predictions: &mut Vec<Prediction>,
    proposal: &Proposal,
    need: &Need,
    knows_nodes: bool,
    context: &GangContext,
) {
    for (position, role) in proposal.roles.iter().enumerate() {
        let missing =
            foresee_references(&role.who(), &role.pod, context).into_iter().map(|(entry, obstacle)| Prediction {
                field: Some(format!("spec.resourceClaims[{entry}]")),
                ..Prediction::new(obstacle, Outlook::Never)
            });
        let mut found: Vec<Prediction> = missing.collect();
        let is_of_devices = |it: &Prediction| it.role == position && it.finding.cause == UNAVAILABLE;
        if found.is_empty() && !context.snapshot.is_collecting_queries() {
            let keeps_off = |it: &Prediction| it.role == position && it.outlook == Outlook::Never && !is_of_devices(it);
            let has_node = knows_nodes && !proposal.is_per_node && !predictions.iter().any(keeps_off);
            found.extend(lack(role, proposal, need, has_node, context));
        }
        // The fit knows only that devices are short.
        predictions.retain(|it| found.is_empty() || !is_of_devices(it));
        predictions.extend(found.into_iter().map(|it| Prediction { role: position, ..it }));
    }
}

fn lack(role: &Role, proposal: &Proposal, need: &Need, has_node: bool, context: &GangContext) -> Option<Prediction> {
    let lack_of = |count| foresee_lack(&role.who(), &role.pod, count, has_node, context);
    let is_lasting = |it: &Obstacle| it.finding.detail.as_deref() != Some(TAKEN);
    if let Some(obstacle) = lack_of(1).filter(is_lasting) {
        return Some(Prediction::new(obstacle, Outlook::Never));
    }
    let least = role.least.max(need.least.saturating_sub(proposal.replicas() - role.replicas));
    let (mut obstacle, outlook) = match lack_of(least).filter(is_lasting) {
        Some(obstacle) => (obstacle, Outlook::Never),
        // The pods that it replaces are among the holders.
        None => (lack_of(role.replicas).filter(|_| proposal.replaced.is_empty())?, Outlook::NotNow),
    };
    // Without a gang, the first replicas take the devices that the rest then lack.
    if !need.is_gang {
        obstacle.finding = obstacle.finding.detail(TAKEN);
    }
    Some(Prediction::new(obstacle, outlook))
}
