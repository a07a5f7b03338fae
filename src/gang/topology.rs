//! Gangs that must be in one domain, such as a rack. The fit runs on each domain, and no remedy is promised where it
//! cannot.

use std::collections::BTreeMap;

use super::blockage::Blockage;
use super::fit::{Amounts, Scenario};
use super::fit_result::FitResult;
use super::model::Gang;
use super::remedy::{Advice, NumberedAdvice, RemedyRank};
use super::report::{Effect, TaskState};
use super::task::Task;
use crate::k8s::Kind;
use crate::rules::causes::{UNKNOWN, queue, schedule};
use crate::rules::{Cause, Culprit, Finding};
use crate::snapshot::Snapshot;

/// How the name of a domain starts that no other node can join.
const ONE_NODE: &str = "kubernetes.io/hostname=";

pub struct Topology {
    /// One domain, as in "the gang must be in one HyperNode of tier 1".
    pub unit: String,
    /// The field of the group that says so.
    pub field: &'static str,
    /// The names of the nodes of each domain. Empty if they are not known.
    pub domains: BTreeMap<String, Vec<String>>,
}

/// How a gang's rules bear on what the fit found.
pub enum Confinement<'a> {
    /// It has none, or some domain holds the gang.
    Free,
    /// No domain holds it. This is the fit in the one that comes closest.
    Closest {
        topology: Topology,
        domain: String,
        fit_result: Box<FitResult<'a>>,
        fits_cluster: bool,
    },
    Unchecked {
        topology: Topology,
        fits_cluster: bool,
    },
    Unmodelled(String),
}

/// A domain for each value of a node label.
pub fn domains_by_label(key: &str, snapshot: &Snapshot) -> BTreeMap<String, Vec<String>> {
    let mut domains: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for node in &snapshot.nodes {
        if let Some(value) = node.metadata.label(key) {
            domains.entry(format!("{key}={value}")).or_default().push(node.metadata.name.clone());
        }
    }
    domains
}

impl<'a> Confinement<'a> {
    pub fn of(gang: &Gang, tasks: &[Task], whole: Option<&FitResult<'a>>, snapshot: &Snapshot) -> Self {
        let Some(scheduler) = gang.scheduler else { return Self::Free };
        let unmodelled = scheduler.unmodelled(gang);
        let Some(topology) = scheduler.topology(gang, snapshot) else {
            return unmodelled.map_or(Self::Free, Self::Unmodelled);
        };
        let fits_cluster = whole.is_some_and(|whole| whole.placement.is_complete());
        // A spare member must join the rest of its gang, which is not among `tasks`.
        let trials = whole.filter(|_| !gang.is_lone_pod()).into_iter().flat_map(|whole| {
            let domains = topology.domains.iter().filter(|(_, nodes)| has_placed_tasks(nodes, tasks));
            domains.filter_map(|(name, nodes)| Some((name, within(nodes, &whole.scenario)?)))
        });
        // A domain that is only busy is closer than one that is too small.
        let closest = trials.min_by_key(|(_, it)| (!it.placement.is_complete(), short_if_idle(it), short(it)));
        match closest.map(|(name, fit_result)| (name.clone(), Box::new(fit_result))) {
            // The scheduler wins.
            Some((_, it)) if it.placement.is_complete() && tried_domain(tasks).is_some() => {
                Self::Unchecked { topology, fits_cluster }
            }
            Some((_, it)) if it.placement.is_complete() => unmodelled.map_or(Self::Free, Self::Unmodelled),
            Some((domain, fit_result)) if unmodelled.is_none() && (fits_cluster || short_if_idle(&fit_result) == 0) => {
                Self::Closest { topology, domain, fit_result, fits_cluster }
            }
            _ => Self::Unchecked { topology, fits_cluster },
        }
    }

    /// The fit that takes the place of that on all nodes.
    pub fn fit_result(&self) -> Option<&FitResult<'a>> {
        if let Self::Closest { fit_result, .. } = self { Some(fit_result) } else { None }
    }

    /// Puts the rule into the words on a blocked gang, and takes back what the rule may forbid.
    pub fn apply(&self, blockage: &mut Blockage, gang: &Gang, tasks: &[Task], snapshot: &Snapshot) {
        match self {
            _ if blockage.obstacles.is_empty() => {}
            Self::Free => {}
            Self::Unmodelled(what) => {
                withdraw_promises(blockage);
                add_note(blockage, format!("nbv's fit does not model {what}, so no remedy is checked."));
            }
            Self::Closest { topology, domain, fit_result, fits_cluster } => {
                let is_new_node = |it: &&mut NumberedAdvice| {
                    matches!(it.advice.rank, RemedyRank::AddNodes | RemedyRank::AddOtherNodes)
                };
                for it in blockage.advice.iter_mut().filter(is_new_node) {
                    if domain.starts_with(ONE_NODE) {
                        it.advice = Advice::unchecked(it.advice.rank, "Add a node that holds the whole gang.");
                    } else {
                        it.advice.suggestion.summary += &format!(" New nodes must be part of {domain}.");
                    }
                }
                let (placed, least) = (fit_result.estimate().placed, gang.spec.min_member);
                let closest = format!("The closest is {domain}, which takes {placed} of its {least} tasks.");
                if *fits_cluster {
                    let finding = topology.finding(gang, snapshot).note(closest);
                    replace(blockage, |cause| matches!(cause.family(), "schedule" | "device"), finding, true);
                    topology.offer_to_relax(blockage, Effect::Unblocks);
                } else {
                    add_note(blockage, format!("{} {closest} These figures are its own.", topology.rule()));
                }
            }
            Self::Unchecked { topology, fits_cluster } => {
                let tried =
                    tried_domain(tasks).map(|domain| format!(" The scheduler tried {domain}.")).unwrap_or_default();
                let unknown = format!("nbv cannot check that rule here, nor any remedy.{tried}");
                let is_about_room = |cause: Cause| cause == schedule::INSUFFICIENT_RESOURCES || cause == UNKNOWN;
                if *fits_cluster && blockage.obstacles.iter().any(|it| is_about_room(it.cause)) {
                    let finding = topology.finding(gang, snapshot).note(unknown);
                    replace(blockage, is_about_room, if tried.is_empty() { finding.likely() } else { finding }, false);
                    blockage.advice.retain(|it| it.cause != queue::TOPOLOGY);
                    topology.offer_to_relax(blockage, Effect::Unchecked);
                } else {
                    add_note(blockage, format!("{} {unknown}", topology.rule()));
                }
                withdraw_promises(blockage);
            }
        }
    }
}

impl Topology {
    fn rule(&self) -> String {
        format!("Its {} keeps the gang in one {}.", self.field, self.unit)
    }

    fn finding(&self, gang: &Gang, snapshot: &Snapshot) -> Finding {
        let culprit = match gang.object.and_then(|group| group.metadata.owner()) {
            // Any other owner has its own way to state the rule.
            Some(owner) if owner.kind() != Kind::VOLCANO_JOB => gang.workload(snapshot).map(Culprit::new),
            Some(owner) => Some(Culprit::in_field(owner.subject(&gang.subject.namespace), self.field)),
            None => Some(Culprit::in_field(gang.group(), self.field)),
        };
        let finding = Finding::new(queue::TOPOLOGY, format!("the gang fits in no {}", self.unit));
        Finding { culprit, ..finding }.note(format!("{} The nodes as a whole have room.", self.rule()))
    }

    fn offer_to_relax(&self, blockage: &mut Blockage, at_best: Effect) {
        let own = blockage.advice.iter().find(|it| it.cause == queue::TOPOLOGY).map(|it| it.step);
        let step = own.unwrap_or(1 + blockage.advice.iter().map(|it| it.step).max().unwrap_or(0));
        let effect = at_best.max(if blockage.obstacles.len() > 1 { Effect::Partial } else { Effect::Unblocks });
        let advice = Advice::new(RemedyRank::Relax, format!("Do without the rule in {}.", self.field))
            .costing("This changes the job, whose tasks may then be far apart and slower; a wider domain may do.");
        blockage.advice.push(NumberedAdvice { advice: advice.having(effect), cause: queue::TOPOLOGY, step });
        blockage.advice.sort_by_key(|it| it.advice.rank);
    }
}

fn tried_domain<'t>(tasks: &'t [Task]) -> Option<&'t str> {
    tasks.iter().find_map(|task| task.verdict.as_ref()?.message.domain.as_deref())
}

fn has_placed_tasks(nodes: &[String], tasks: &[Task]) -> bool {
    let placed = tasks.iter().filter(|task| task.state() == TaskState::Scheduled).filter_map(|task| task.pod);
    placed.filter(|pod| !pod.is_finished()).all(|pod| nodes.contains(&pod.spec.node_name))
}

fn within<'a>(nodes: &[String], whole: &Scenario<'a>) -> Option<FitResult<'a>> {
    let positions: Vec<usize> = nodes.iter().filter_map(|node| whole.node_set.position_of(node)).collect();
    let scenario = Scenario { node_set: whole.node_set.only(&positions), ..whole.clone() };
    (!positions.is_empty()).then(|| FitResult { placement: scenario.place(), scenario })
}

fn short(fit_result: &FitResult) -> usize {
    fit_result.placement.quorum.short()
}

/// How many tasks would still lack a node if the other pods had finished.
fn short_if_idle(fit_result: &FitResult) -> usize {
    let mut scenario = fit_result.scenario.clone();
    for position in 0..fit_result.scenario.node_set.nodes().len() {
        let node = scenario.node_set.node_mut(position);
        node.free.add(std::mem::take(&mut node.reclaimable).as_ref());
    }
    scenario.place().quorum.short()
}

/// One finding for all that the rule accounts for, with their tasks, evidence and advice.
fn replace(blockage: &mut Blockage, is_replaced: impl Fn(Cause) -> bool, mut finding: Finding, keeps_words: bool) {
    let Some(position) = blockage.obstacles.iter().position(|it| is_replaced(it.cause)) else { return };
    let replaced: Vec<Finding> = blockage.obstacles.extract_if(.., |it| is_replaced(it.cause)).collect();
    if replaced.iter().all(Finding::is_transient) {
        finding.retry = replaced[0].retry.clone();
    }
    if keeps_words && !replaced.iter().any(Finding::is_certain) {
        finding = finding.likely();
    }
    for other in replaced {
        finding.notes.extend(keeps_words.then(|| format!("There, {}.", other.summary)));
        finding.subjects.extend(other.subjects);
        finding = other.evidence.into_iter().fold(finding, Finding::quoting);
    }
    finding.subjects.sort();
    finding.subjects.dedup();
    blockage.obstacles.insert(position, finding);
    blockage.advice.iter_mut().filter(|it| is_replaced(it.cause)).for_each(|it| it.cause = queue::TOPOLOGY);
}

fn add_note(blockage: &mut Blockage, note: String) {
    if let Some(first) = blockage.obstacles.first_mut() {
        first.notes.push(note);
    }
}

/// Nobody should stop a pod for room that the gang may be unable to use.
fn withdraw_promises(blockage: &mut Blockage) {
    let stops_pods =
        |it: &NumberedAdvice| matches!(it.advice.rank, RemedyRank::Free | RemedyRank::FreeMany | RemedyRank::Destroy);
    let withdrawn: Vec<NumberedAdvice> = blockage.advice.extract_if(.., |it| stops_pods(it)).collect();
    for it in withdrawn {
        if !blockage.advice.iter().any(|other| other.step == it.step) {
            blockage.advice.push(NumberedAdvice { advice: Advice::new(RemedyRank::Relax, it.cause.remedy), ..it });
        }
    }
    blockage.advice.iter_mut().for_each(|it| it.advice = it.advice.clone().having(Effect::Unchecked));
}
