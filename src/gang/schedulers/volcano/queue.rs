//! Why a Volcano queue does not let a group in. Volcano says little of it, so the sums are done here.

use serde_json::json;

use crate::failure::closest;
use crate::gang::context::GangContext;
use crate::gang::fit::{Amounts, requests_of};
use crate::gang::model::{Gang, GangPhase};
use crate::gang::obstacle::Obstacle;
use crate::gang::quantities::{amount, figure};
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::schedulers::commands;
use crate::gang::task::Task;
use crate::k8s::{Kind, Object, Quantity, Resources, Subject};
use crate::rules::causes::{queue, quota};
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::snapshot::{Need, Query, Snapshot};
use crate::text::{Phrases, says, some_of};

/// Parent links in a file can form a cycle.
const MAX_QUEUE_DEPTH: usize = 8;
/// The overcommit plugin's default factor, in tenths.
const OVERCOMMIT_TENTHS: i128 = 12;

/// The limit for which Volcano does not enqueue a gang.
#[derive(Clone, Copy)]
enum Limit {
    Overcommit,
    Queue,
    ResourceQuota,
}

/// The more specific first.
const WORDINGS: [(Limit, Phrases); 3] = [
    (Limit::Overcommit, &["overused"]),
    (Limit::Queue, &["queue resource quota"]),
    (Limit::ResourceQuota, &["resource quota insufficient"]),
];
/// The gang plugin's events have the same reason as a queue's.
const OF_GANG_PLUGIN: Phrases = &["gang"];

/// One gang's request to enter its queue.
struct Admission<'w, 'a> {
    gang: &'w Gang<'a>,
    context: &'w GangContext<'a>,
    queue_name: &'w str,
    /// A queue that is not in the snapshot does not exist.
    knows_queues: bool,
    asked: Resources,
    /// The scheduler's latest reason for not letting it in.
    refusal: Option<Evidence>,
}

pub fn obstacles<'a>(gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
    let (Some(object), Some(queue_name)) = (gang.object, gang.spec.queue.as_deref()) else { return Vec::new() };
    let is_admitted = gang.spec.phase != GangPhase::Unadmitted;
    let events = context.snapshot.events_of(&object.subject(), &object.metadata.uid);
    let refusal =
        events.into_iter().rfind(|event| event.reason == "Unschedulable" && !says(&event.message, OF_GANG_PLUGIN));
    let knows_queues = ask_for_queues(context.snapshot);
    // The sums walk every other gang, and ask for nothing.
    if context.snapshot.is_collecting_queries() {
        return Vec::new();
    }
    let admission = Admission {
        gang,
        context,
        queue_name,
        knows_queues,
        asked: if is_admitted { least_demand(gang, tasks) } else { without_quota_keys(&gang.spec.min_resources) },
        refusal: refusal.filter(|_| !is_admitted).map(Evidence::event),
    };
    // A scheduler that tries tasks on nodes is past the queue.
    let is_tried = tasks.iter().any(|task| task.unschedulable_verdict().is_some());
    let obstacle = match admission.queue(queue_name) {
        None => admission.missing(is_tried),
        Some(queue) => closed(queue, context).or_else(|| admission.over_capability(queue).filter(|_| !is_tried)),
    };
    obstacle.or_else(|| admission.refused()).into_iter().collect()
}

/// Whether every queue is known. Their users may be in any namespace.
fn ask_for_queues(snapshot: &Snapshot) -> bool {
    let need = Need::new("whether a queue is missing, closed or full");
    let is_known = snapshot.ask(Query::list(Kind::VOLCANO_QUEUE, None), need).found().is_some();
    snapshot.ask(Query::list(Kind::VOLCANO_GROUP, None), is_known.then_some(Need::new("who else uses the queue")));
    is_known
}

impl<'w, 'a> Admission<'w, 'a> {
    fn queue(&self, name: &str) -> Option<&'a Object> {
        self.context.snapshot.object(&Subject::new(Kind::VOLCANO_QUEUE, "", name))
    }

    /// The queue called `name`, then its ancestors.
    fn with_ancestors(&self, name: &str) -> impl Iterator<Item = &'a Object> {
        std::iter::successors(self.queue(name), |queue| self.queue(queue.text("/spec/parent"))).take(MAX_QUEUE_DEPTH)
    }

    fn missing(&self, is_tried: bool) -> Option<Obstacle> {
        let (name, snapshot) = (self.queue_name, self.context.snapshot);
        let known: Vec<&str> = snapshot.objects_of(Kind::VOLCANO_QUEUE).map(|it| it.metadata.name.as_str()).collect();
        let is_certain = self.knows_queues;
        if !is_certain && (known.is_empty() || is_tried || self.refusal.is_some()) {
            return None;
        }
        let absence = if is_certain { "does not exist" } else { "is not among the queues in the input" };
        let mut finding = Finding::new(queue::MISSING, format!("queue {name} {absence}"))
            .blaming(Culprit::new(Subject::new(Kind::VOLCANO_QUEUE, "", name)))
            .supported_by(Evidence::field("spec.queue", name));
        if !known.is_empty() {
            finding = finding.note(format!("The queues are {}.", some_of(&known, 6)));
        }
        let create = Advice::new(RemedyRank::Queue, format!("Create queue {name}."))
            .costing("It takes a share of the cluster from the other queues.")
            .with_command(commands::create(Kind::VOLCANO_QUEUE, name, json!({"weight": 1}), snapshot));
        let resubmit =
            closest(name, known).map(|it| Advice::unchecked(RemedyRank::Correct, format!("Resubmit to queue {it}.")));
        Some(Obstacle::new(if is_certain { finding } else { finding.likely() }, resubmit.into_iter().chain([create])))
    }

    fn over_capability(&self, own_queue: &Object) -> Option<Obstacle> {
        self.with_ancestors(&own_queue.metadata.name).find_map(|queue| {
            let capability: Resources = queue.read("/spec/capability")?;
            let (users, used) = self.usage(queue);
            let mut needed = self.asked.clone();
            needed.add(&used);
            // A capability of zero cpu or memory means no limit.
            let is_unlimited = |name: &str, limit| limit == Quantity::ZERO && matches!(name, "cpu" | "memory");
            needed.retain(|name, total| {
                self.asked.contains_key(name)
                    && capability.get(name).is_some_and(|&limit| *total > limit && !is_unlimited(name, limit))
            });
            let finding = self.capability_finding(queue, &capability, &needed, &used, &users)?;
            let raised = needed.iter().map(|(name, total)| format!("{} {name}", total.text(name)));
            let summary = format!("Raise the capability of queue {} to {}.", queue.metadata.name, some_of(raised, 9));
            let limits: serde_json::Map<_, _> =
                needed.iter().map(|(it, to)| (it.clone(), to.text(it).into())).collect();
            let raise = Advice::new(RemedyRank::Queue, summary)
                .costing("Every user of the queue can then take that much.")
                .with_command(commands::patch_spec(queue, json!({"capability": limits}), self.context.snapshot));
            Some(Obstacle::new(finding, [raise]))
        })
    }

    /// `None` if nothing is `needed` beyond the capability.
    fn capability_finding(
        &self,
        queue: &Object,
        capability: &Resources,
        needed: &Resources,
        used: &Resources,
        users: &[(String, Resources)],
    ) -> Option<Finding> {
        let (first, name) = (needed.keys().next()?, &queue.metadata.name);
        let left = figure(first, capability.of(first) - used.of(first));
        let room = if used.of(first) > Quantity::ZERO { format!("has {left} left") } else { format!("allows {left}") };
        let summary = format!("the gang needs {}, and queue {name} {room}", amount(first, self.asked.of(first)));
        let culprit = Culprit::in_field(queue.subject(), "spec.capability");
        let mut finding = Finding::new(queue::CAPABILITY, summary).detail("over-max").blaming(culprit);
        for (resource, &total) in needed.iter() {
            let [asked, used, limit, short] =
                [self.asked.of(resource), used.of(resource), capability.of(resource), total - capability.of(resource)]
                    .map(|quantity| figure(resource, quantity));
            let mut users: Vec<_> = users.iter().filter(|(_, held)| held.of(resource) > Quantity::ZERO).collect();
            users.sort_by_key(|(_, held)| std::cmp::Reverse(held.of(resource)));
            let shares = users.iter().map(|(user, held)| format!("{user} ({})", figure(resource, held.of(resource))));
            let by = if users.is_empty() { String::new() } else { format!(" by {}", some_of(shares, 3)) };
            finding = finding
                .note(format!("{resource} is {short} short: {asked} asked, capability {limit}, {used} in use{by}."));
        }
        if needed.keys().all(|resource| self.asked.of(resource) <= capability.of(resource)) {
            finding = finding.detail("in-use").retry(Retry::Wait("the gang starts once others leave the queue"));
        }
        Some(match &self.refusal {
            Some(refusal) => finding.quoting(refusal.clone()),
            None => finding.likely(),
        })
    }

    /// Who holds what in a queue, and the total that counts against a newcomer.
    fn usage(&self, queue: &Object) -> (Vec<(String, Resources)>, Resources) {
        let is_entering = self.gang.spec.phase == GangPhase::Unadmitted;
        let (mut users, mut seen, mut adjustment) = (Vec::new(), Resources::new(), Resources::new());
        for other in
            self.context.gangs().filter(|other| matches!(other.spec.phase, GangPhase::Admitted | GangPhase::Running))
        {
            let name = other.spec.queue.as_deref().unwrap_or_default();
            if !self.with_ancestors(name).any(|ancestor| std::ptr::eq(ancestor, queue)) {
                continue;
            }
            let mut held = Resources::new();
            let running = other.members.iter().filter(|pod| !pod.is_unscheduled() && !pod.is_finished());
            running.for_each(|pod| held.add(&requests_of(pod)));
            seen.add(&held);
            // On entry, another group counts for its minimum: that much is promised, and the rest can be taken back.
            for (resource, &least) in without_quota_keys(&other.spec.min_resources).iter().filter(|_| is_entering) {
                if other.spec.phase == GangPhase::Admitted || held.of(resource) > least {
                    adjustment.insert(resource.clone(), adjustment.of(resource) + least - held.of(resource));
                }
                held.insert(resource.clone(), least);
            }
            let user = other.workload(self.context.snapshot).unwrap_or_else(|| other.subject.clone());
            users.push((user.to_string(), held));
        }
        let mut used = queue.read("/status/allocated").unwrap_or(seen);
        used.add(&adjustment);
        (users, used)
    }

    /// A refusal that the queue's own capability does not explain.
    fn refused(&self) -> Option<Obstacle> {
        let refusal = self.refusal.clone()?;
        let name = self.queue_name;
        let (limit, _) = WORDINGS.iter().find(|(_, phrases)| says(&refusal.text, phrases))?;
        let (finding, advice) = match limit {
            Limit::Overcommit => {
                let finding = Finding::new(queue::OVERCOMMIT, "the cluster has promised too much to admit the gang");
                (self.against_cluster(finding, OVERCOMMIT_TENTHS), queue::OVERCOMMIT.remedy.to_owned())
            }
            Limit::Queue => {
                let finding = Finding::new(queue::CAPABILITY, format!("queue {name} has too little left for the gang"))
                    .blaming(Culprit::new(Subject::new(Kind::VOLCANO_QUEUE, "", name)));
                let finding =
                    match self.queue(name) {
                        Some(_) => finding
                            .note("A queue is also limited to the cluster's total, less other queues' guarantees."),
                        None => finding
                            .note(format!("Queue {name} was not read, so its capability and its users are unknown.")),
                    };
                let advice = format!("Free room in queue {name}, raise its capability, or add nodes.");
                (self.against_cluster(finding, 10), advice)
            }
            Limit::ResourceQuota => {
                let finding = Finding::new(quota::EXCEEDED, "the namespace's quota has too little left for the gang");
                let namespace = &self.gang.subject.namespace;
                let shortage =
                    quota::Shortage::in_status(&self.gang.spec.min_resources, namespace, self.context.snapshot);
                let finding = shortage.into_iter().fold(finding, |finding, it| it.blame(finding, namespace));
                (finding.retry(Retry::Wait("quota frees up as other pods finish")), quota::EXCEEDED.remedy.to_owned())
            }
        };
        Some(Obstacle::new(finding.quoting(refusal), [Advice::unchecked(RemedyRank::Queue, advice)]))
    }

    /// Adds how the request compares with the whole cluster, of which `tenths` may be promised.
    fn against_cluster(&self, mut finding: Finding, tenths: i128) -> Finding {
        let asked = self.asked.iter().map(|(resource, &quantity)| amount(resource, quantity));
        if !self.asked.is_empty() {
            finding = finding.note(format!("The gang asks for {}.", some_of(asked, 5)));
        }
        let Ok(node_set) = self.context.node_set(0) else { return finding };
        let (total, free) = (node_set.total(|node| &node.object.status.allocatable), node_set.total(|node| &node.free));
        let mut promised = total.clone();
        promised.subtract(&free);
        let is_waiting = |other: &&Gang| other.spec.phase == GangPhase::Admitted;
        self.context
            .gangs()
            .filter(is_waiting)
            .for_each(|other| promised.add(&without_quota_keys(&other.spec.min_resources)));
        let ceiling = |resource: &str| Quantity::from_milli((total.of(resource).milli() / 10).saturating_mul(tenths));
        for (resource, _) in self.asked.iter().filter(|&(it, &asked)| asked + promised.of(it) > ceiling(it)) {
            let [total, ceiling, promised] =
                [total.of(resource), ceiling(resource), promised.of(resource)].map(|it| figure(resource, it));
            finding = finding.note(format!(
                "The nodes have {total} {resource}, which admits {ceiling} by default; {promised} is in use or promised."
            ));
        }
        if self.asked.iter().all(|(resource, &asked)| asked <= ceiling(resource)) {
            finding = finding.retry(Retry::Wait("the gang is admitted once other work finishes"));
        }
        finding
    }
}

fn closed(queue: &Object, context: &GangContext) -> Option<Obstacle> {
    let (name, state) = (&queue.metadata.name, queue.text("/status/state"));
    if !matches!(state, "Closed" | "Closing") {
        return None;
    }
    let finding = Finding::new(queue::CLOSED, format!("queue {name} is {}", state.to_lowercase()))
        .blaming(Culprit::new(queue.subject()))
        .quoting(Evidence::field("queue status.state", state));
    // kubectl cannot open a queue.
    let vcctl = ["vcctl", "queue", "operate", "--action", "open", "--name", name];
    let open = Advice::new(RemedyRank::Queue, format!("Open queue {name}."))
        .costing("Ask why it was closed: everything else that waits in it can then start too.")
        .with_command(commands::in_current_context(&vcctl, context.snapshot));
    Some(Obstacle::new(finding, [open, Advice::unchecked(RemedyRank::Relax, "Resubmit to a queue that is open.")]))
}

/// Without the entries, such as `requests.cpu`, that a Job adds for namespace quotas.
fn without_quota_keys(resources: &Resources) -> Resources {
    let mut without_quota_keys = resources.clone();
    without_quota_keys
        .retain(|name, _| !["count/", "limits.", "requests."].iter().any(|prefix| name.starts_with(prefix)));
    without_quota_keys
}

/// Of each resource, the least that the pending tasks could reach the quorum with.
fn least_demand(gang: &Gang, tasks: &[Task]) -> Resources {
    let pending = tasks.iter().filter(|task| task.is_pending()).filter_map(|task| task.pod);
    let requests: Vec<Resources> = pending.map(requests_of).collect();
    let (mut demand, short) = (Resources::new(), gang.scheduled(tasks).short());
    requests.iter().for_each(|asked| demand.raise_to(asked));
    for (resource, total) in demand.iter_mut() {
        let mut amounts: Vec<Quantity> = requests.iter().map(|asked| asked.of(resource)).collect();
        amounts.sort();
        *total = amounts.into_iter().take(short).fold(Quantity::ZERO, |sum, amount| sum + amount);
    }
    demand.retain(|_, total| *total > Quantity::ZERO);
    demand
}
