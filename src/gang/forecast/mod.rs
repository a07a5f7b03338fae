//! What queues and schedulers would do with pods that have yet to be submitted.
//!
//! No scheduler has a verdict on these, so the fit runs twice: on the nodes as they are, and as they would be without
//! the pods that can leave. That tells "not now" from "never".

mod devices;
mod group;
mod nodes;
mod obstacles;
mod wording;

use serde_json::Value;

use self::nodes::Nodes;
use super::context::GangContext;
use super::names::TaskNames;
use super::obstacle::Obstacle;
pub use super::obstacle::{FOR_AUTOSCALERS, possible_autoscaler};
use super::remedy::Advice;
use super::schedulers::kueue;
use super::task::Task;
use crate::k8s::{Meta, Object, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::{device, schedule};
use crate::snapshot::Snapshot;

/// Of one role's pods, no more are fitted.
pub const MOST_REPLICAS: usize = 20_000;

/// Pods that are judged together.
#[derive(Default)]
pub struct Proposal {
    pub roles: Vec<Role>,
    /// How many of them must have a node at once. Each role needs one for a single pod anyway.
    pub least: usize,
    /// A DaemonSet's: one pod on each node that it matches.
    pub is_per_node: bool,
    /// They would take their room now, before the proposals that follow.
    pub is_immediate: bool,
    pub group: Option<Group>,
    pub queued: Option<Queued>,
    /// The running pods that they would take the place of.
    pub replaced: Vec<Subject>,
    /// Why the nodes at hand may not be the ones that count.
    pub doubt: Option<String>,
}

pub struct Role {
    /// Stands for all its replicas. No other role's has its name.
    pub pod: Pod,
    /// Empty if its owner has no other.
    pub name: String,
    pub owner: Subject,
    pub replicas: usize,
    /// Its own part of the proposal's `least`.
    pub least: usize,
    /// Something that nbv cannot see may add some before a scheduler looks.
    pub may_gain_tolerations: bool,
    /// How the pod differs from what was written.
    pub notes: Vec<String>,
}

/// A gang scheduler's object for the pods.
pub struct Group {
    pub subject: Subject,
    /// The spec that a controller would give it. `None` for one that the pods name.
    pub made: Option<Value>,
    /// If it is missing, a controller may yet make it.
    pub may_be_made: bool,
}

/// A job that names a queue of Kueue's.
pub struct Queued {
    pub job: Subject,
    /// With Kueue's labels.
    pub meta: Meta,
    /// The fewest pods of a role with which it is admitted, unless it needs all.
    pub least: Option<usize>,
    /// Each pod is a Workload of its own.
    pub is_one_by_one: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Outlook {
    Never,
    /// Other work is in the way, or a node is unwell.
    NotNow,
    /// Never as things look, but for this reason it may.
    Unsure(String),
}

pub struct Prediction {
    /// The position of the role that it is about.
    pub role: usize,
    /// The field of the pod that it is about, where its culprit does not say.
    pub field: Option<String>,
    pub finding: Finding,
    pub outlook: Outlook,
    pub(super) advice: Vec<Advice>,
}

pub struct Forecast {
    pub predictions: Vec<Prediction>,
    /// Whether the nodes were known.
    pub is_fitted: bool,
}

/// One forecast for each proposal.
pub fn forecast(mut proposals: Vec<Proposal>, snapshot: &Snapshot) -> Vec<Forecast> {
    let of_queues = GangContext::new(snapshot);
    let queued: Vec<Vec<Prediction>> = proposals.iter_mut().map(|it| kueue::foresee(it, &of_queues)).collect();
    let groups: Vec<Option<Object>> = proposals.iter().map(|it| group::object(it, snapshot)).collect();
    let context = GangContext::new(snapshot);
    let mut nodes = Nodes::ask(&proposals, &context);
    let mut forecasts = Vec::new();
    for ((proposal, object), mut predictions) in proposals.iter().zip(&groups).zip(queued) {
        let gang = group::gang(proposal, object.as_ref(), &context);
        predictions.extend(gang.iter().flat_map(|gang| group::obstacles(gang, proposal, &context)));
        // What it replaces is counted among those that hold its queue.
        predictions.retain(|it| it.outlook != Outlook::NotNow || proposal.replaced.is_empty());
        let need = group::Need::of(proposal, gang.as_ref());
        let mut placing = nodes.as_mut().map(|it| it.judge(proposal, &need, gang.as_ref())).unwrap_or_default();
        devices::add(&mut placing, proposal, &need, nodes.is_some(), &context);
        predictions.extend(placing.into_iter().map(|it| it.weighed(proposal, snapshot)));
        let predictions = predictions.into_iter().map(|it| wording::for_manifest(it, proposal, &need, snapshot));
        forecasts.push(Forecast { predictions: predictions.collect(), is_fitted: nodes.is_some() });
    }
    forecasts
}

impl Role {
    /// One of its pods, in a sentence.
    fn title(&self) -> String {
        if self.name.is_empty() { "the pod".to_owned() } else { format!("the {} pod", self.name) }
    }

    fn who(&self) -> TaskNames {
        TaskNames::of([self.title().as_str()])
    }

    fn tasks(&self, count: usize) -> impl Iterator<Item = Task<'_>> {
        // Few controllers number their pods, so these are not written as names.
        let stem = format!(
            "{} {}",
            self.owner.name.trim_end_matches('-'),
            if self.name.is_empty() { "replica" } else { &self.name }
        );
        (0..count).map(move |index| Task {
            name: if count == 1 { self.title() } else { format!("{stem} {}", index + 1) },
            role: self.name.clone(),
            pod: Some(&self.pod),
            verdict: None,
            is_spent: false,
        })
    }
}

impl Proposal {
    fn replicas(&self) -> usize {
        self.roles.iter().map(|role| role.replicas).sum()
    }

    /// The node that its pods name, and go to without a scheduler.
    fn named_node(&self) -> Option<&str> {
        Some(self.roles.first()?.pod.spec.node_name.as_str()).filter(|name| !name.is_empty())
    }
}

impl Outlook {
    pub fn unsure(why: &str) -> Self {
        Self::Unsure(why.to_owned())
    }
}

impl Prediction {
    pub(super) fn new(Obstacle { finding, advice }: Obstacle, outlook: Outlook) -> Self {
        Self { role: 0, field: None, finding, outlook, advice }
    }

    /// Takes back a "never" that new nodes or a changed pod would prove wrong.
    fn weighed(mut self, proposal: &Proposal, snapshot: &Snapshot) -> Self {
        let (role, cause) = (&proposal.roles[self.role], self.finding.cause);
        if cause.family() != "schedule" && cause != device::UNAVAILABLE {
            return self;
        }
        self.finding.notes.extend(role.notes.iter().cloned());
        let takes_new_node = !proposal.is_per_node
            && proposal.named_node().is_none()
            && self.finding.detail.as_deref() != Some("pod-affinity");
        let autoscaler = possible_autoscaler(&role.pod, snapshot).filter(|_| takes_new_node);
        let by_autoscaler = autoscaler.map(|name| format!("{name} may add a node for it"));
        let by_toleration = (role.may_gain_tolerations && cause == schedule::TAINT)
            .then(|| "its queue or its operator may add a toleration".to_owned());
        match self.outlook {
            Outlook::Never => {
                let doubt = by_autoscaler.or(by_toleration).or(proposal.doubt.clone());
                self.outlook = doubt.map_or(Outlook::Never, Outlook::Unsure);
            }
            _ => self.finding.notes.extend(by_autoscaler),
        }
        self
    }
}
