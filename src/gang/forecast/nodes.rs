//! Fits each proposal on the nodes as they are, and failing that on the nodes at their emptiest.

use std::collections::HashSet;

use super::group::Need;
use super::obstacles::{Trial, settle};
use super::{Outlook, Prediction, Proposal, possible_autoscaler};
use crate::failure::closest;
use crate::gang::context::GangContext;
use crate::gang::devices;
use crate::gang::fit::predicates::{
    affinity_terms, is_health_taint, matches_labels, reads_namespace_labels, untolerated,
};
use crate::gang::fit::{BoundPod, NodeFilter, NodeSet, NodeState};
use crate::gang::model::Gang;
use crate::gang::names::fold;
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::schedulers::is_reservation;
use crate::k8s::{CORDON_TAINT, Kind, Pod, Subject, Taint};
use crate::rules::Finding;
use crate::rules::causes::schedule::{AFFINITY, HOST_PORT, TAINT};
use crate::snapshot::{self, ListFilter, Query};

const FOR_NODES: snapshot::Need = snapshot::Need::new("whether any node can take the pods");
const FOR_PODS: snapshot::Need = snapshot::Need::new("whether the nodes have room right now");

pub struct Nodes<'c, 'a> {
    context: &'c GangContext<'a>,
    read: NodeSet<'a>,
    /// With the pods of the proposals so far.
    now: NodeSet<'a>,
    knows_pods: bool,
}

impl<'c, 'a> Nodes<'c, 'a> {
    /// `None` while queries are collected, and if no node is known.
    pub fn ask(proposals: &[Proposal], context: &'c GangContext<'a>) -> Option<Self> {
        let (snapshot, pods) = (context.snapshot, || proposals.iter().flat_map(|it| &it.roles).map(|role| &role.pod));
        let first = pods().next()?;
        snapshot.ask(Query::list(Kind::NODE, None), FOR_NODES).found()?;
        let knows_pods = snapshot.ask(Query::pods(None, ListFilter::OnNode), FOR_PODS).is_known();
        possible_autoscaler(first, snapshot);
        if pods().any(reads_namespace_labels) {
            snapshot
                .ask(Query::list(Kind::NAMESPACE, None), snapshot::Need::new("which pods a namespaceSelector matches"));
        }
        let whole = context.node_set(0).ok().cloned();
        if snapshot.is_collecting_queries() || snapshot.nodes.is_empty() {
            return None;
        }
        // What empty nodes cannot take, they never can.
        let mut read = whole.unwrap_or_else(|| NodeSet::of(snapshot));
        devices::advertise(pods(), &mut read, context);
        Some(Self { context, now: read.clone(), read, knows_pods })
    }

    pub fn judge(&mut self, proposal: &'a Proposal, need: &Need, gang: Option<&Gang<'a>>) -> Vec<Prediction> {
        let mut now = self.now.clone();
        if !proposal.replaced.is_empty() {
            now.vacate(is_replaced(proposal));
        }
        let trial = Trial { proposal, is_gang: need.is_gang, context: self.context };
        let mut predictions = match proposal.named_node() {
            _ if proposal.is_per_node => on_each_node(&trial, &now, &self.idle(proposal)),
            Some(name) => self.on_named_node(&trial, need, name, &now),
            None => self.anywhere(&trial, need, gang, &now),
        };
        for it in predictions.iter_mut().filter(|it| it.finding.detail.as_deref() == Some("pod-affinity")) {
            if !self.knows_pods {
                it.outlook = Outlook::unsure("the pods of other namespaces were not read");
            }
        }
        predictions
    }

    fn anywhere(
        &mut self,
        trial: &Trial<'_, 'a>,
        need: &Need,
        gang: Option<&Gang<'a>>,
        now: &NodeSet<'a>,
    ) -> Vec<Prediction> {
        let (proposal, snapshot) = (trial.proposal, self.context.snapshot);
        let all = trial.some(proposal.replicas(), now);
        let mut placement = all.place();
        let mut predictions = Vec::new();
        if !placement.is_complete() {
            predictions = trial.shortfall(need.least, now, &self.idle(proposal));
        } else if proposal.is_immediate {
            settle(&all, &mut placement);
            self.now = placement.node_set;
        }
        let is_confined = |gang: &&Gang| gang.scheduler.is_some_and(|it| it.topology(gang, snapshot).is_some());
        if let Some(gang) =
            gang.filter(is_confined).filter(|_| predictions.iter().all(|it| it.outlook != Outlook::Never))
        {
            predictions.extend(trial.confined(gang, need.least, &self.idle(proposal)));
        }
        predictions
    }

    /// No scheduler sees such a pod. The kubelet takes it or refuses it.
    fn on_named_node(&self, trial: &Trial<'_, 'a>, need: &Need, name: &str, now: &NodeSet<'a>) -> Vec<Prediction> {
        let Some(position) = now.position_of(name) else {
            let finding = Finding::new(AFFINITY, format!("the pod names node {name}, which does not exist"));
            let near =
                closest(name, now.nodes().map(NodeState::name)).map(|it| format!("Name node {it}, if that was meant."));
            let advice = near.into_iter().chain(["Drop nodeName, and let the scheduler choose.".to_owned()]);
            let obstacle = Obstacle::new(finding, advice.map(|it| Advice::unchecked(RemedyRank::Correct, it)));
            return vec![Prediction {
                field: Some("spec.nodeName".to_owned()),
                ..Prediction::new(obstacle, Outlook::Never)
            }];
        };
        let mut predictions =
            trial.shortfall(need.least, &now.only(&[position]), &self.idle(trial.proposal).only(&[position]));
        for Prediction { finding, .. } in &mut predictions {
            // That is how a kubelet's refusal for a port is reported.
            if finding.cause == HOST_PORT {
                finding.cause = AFFINITY;
            }
            finding
                .notes
                .push(format!("its nodeName ties it to {name}, which refuses a pod that it cannot take at once"));
        }
        predictions
    }

    /// The nodes in good health, and without the pods that can leave. Those that the proposal must be near stay.
    fn idle(&self, proposal: &Proposal) -> NodeSet<'a> {
        let (mut idle, is_replaced) = (self.read.clone(), is_replaced(proposal));
        let is_partner = |other: &Pod| {
            let mut pods = proposal.roles.iter().map(|role| &role.pod);
            pods.any(|pod| affinity_terms(&pod.spec).iter().any(|term| self.read.selects(term, pod, other)))
        };
        idle.vacate(|it| is_replaced(it) || (it.is_movable || is_reservation(it.pod)) && !is_partner(it.pod));
        let passes = |taint: &Taint| is_health_taint(&taint.key) && taint.key != CORDON_TAINT;
        let unwell = idle.nodes().filter(|node| node.object.spec.taints.iter().any(passes));
        let unwell: Vec<String> = unwell.map(|node| node.name().to_owned()).collect();
        idle.edit_nodes(&unwell, |node| node.spec.taints.retain(|taint| !passes(taint)));
        idle
    }
}

fn is_replaced(proposal: &Proposal) -> impl Fn(&BoundPod) -> bool {
    let replaced: HashSet<&Subject> = proposal.replaced.iter().collect();
    move |bound| !replaced.is_empty() && replaced.contains(&bound.pod.subject())
}

/// A DaemonSet makes a pod for each node whose labels and taints suit it, and that pod can go nowhere else.
fn on_each_node<'a>(trial: &Trial<'_, 'a>, now: &NodeSet<'a>, idle: &NodeSet<'a>) -> Vec<Prediction> {
    let Some(spec) = trial.proposal.roles.first().map(|role| &role.pod.spec) else { return Vec::new() };
    let matches = |&position: &usize| {
        let node = now.node(position);
        matches_labels(spec, &node.object)
            && untolerated(spec, &node.object).next().is_none()
            && trial.proposal.named_node().is_none_or(|name| name == node.name())
    };
    let matching: Vec<usize> = (0..now.nodes().len()).filter(matches).collect();
    if matching.is_empty() {
        let outlook = Outlook::unsure("a DaemonSet makes no pod until some node matches");
        let mut predictions = trial.explain(&trial.one(0, now), None, &outlook);
        predictions.retain(|it| [AFFINITY, TAINT].contains(&it.finding.cause));
        return predictions;
    }
    for (node_set, outlook) in [(idle, Outlook::Never), (now, Outlook::NotNow)] {
        let node_filter = NodeFilter::new(&trial.one(0, node_set).batches[0].task_spec, node_set);
        let refusing: Vec<usize> =
            matching.iter().copied().filter(|&it| !node_filter.admits(it, node_set.node(it))).collect();
        if !refusing.is_empty() {
            let names = fold(refusing.iter().map(|&it| node_set.node(it).name()));
            let mut predictions = trial.explain(&trial.one(0, &node_set.only(&refusing)), None, &outlook);
            predictions.iter_mut().for_each(|it| it.finding.summary = format!("on {names}, {}", it.finding.summary));
            return predictions;
        }
    }
    Vec::new()
}
