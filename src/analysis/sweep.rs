//! Diagnoses everything that was selected, and folds the results into one account.

use std::collections::{HashMap, HashSet};

use super::workloads::kueue_workload::waits_alone;
use super::{Analyzer, Assessment, Health, claims, fragments, links, log_sample, order, ranks};
use crate::failure::{Failure, closest};
use crate::gang::schedulers::{group_kinds, membership};
use crate::k8s::{Kind, Meta, Node, Object, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::distributed::PEER_LOST;
use crate::rules::causes::runtime::APP_ERROR;
use crate::snapshot::{FOR_LOGS, Gap, LogSource, Selection, Snapshot};
use crate::text::{count, pattern, some_of};
use crate::workloads;

const NAMES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Diagnosis {
    /// The selected pods and workloads that are not part of another, and where each stands.
    pub roots: Vec<(Subject, Health)>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Finding>,
    pub passed: Vec<Subject>,
    pub notes: Vec<String>,
    pub gaps: Vec<Gap>,
}

pub fn diagnose(snapshot: &Snapshot) -> Diagnosis {
    let analyzer = Analyzer::new(snapshot);
    let mut sweep =
        Sweep { snapshot, whole: Assessment::new(Health::Ready), roots: Vec::new(), covered: HashSet::new() };
    for object in selected_objects(snapshot) {
        sweep.add(object.subject(), || analyzer.object(object));
    }
    for pod in snapshot.pods.iter().filter(|pod| snapshot.selection.selects(Kind::POD, &pod.metadata)) {
        sweep.add(pod.subject(), || analyzer.pod(pod));
    }
    let is_pasted = |node: &Node| snapshot.fragment(&node.subject()).is_some() && snapshot.selection.is_unfiltered();
    for node in snapshot.nodes.iter().filter(|it| is_targeted(snapshot, Kind::NODE, &it.metadata) || is_pasted(it)) {
        sweep.add(node.subject(), || analyzer.node(node));
    }
    let Sweep { mut whole, roots, .. } = sweep;
    links::add_warnings(&analyzer, &mut whole);
    claims::add_warnings(&analyzer, &mut whole);
    consolidate(&analyzer, &mut whole);
    fragments::review(snapshot, &mut whole);
    let log_gaps = log_gaps(snapshot, &whole.wanted_logs);
    // Triage may have passed over a pod that a later read brought in after all.
    let unread =
        snapshot.coverage.healthy_unread.iter().filter(|pod| snapshot.pod(&pod.namespace, &pod.name).is_none());
    if !snapshot.is_collecting_queries() {
        whole.passed.extend(unread.cloned());
    }
    let mut seen = HashSet::new();
    let gaps = snapshot
        .gaps
        .iter()
        .filter(|gap| !gap.is_only_for_gangs)
        .cloned()
        .chain(whole.gaps)
        .chain(analyzer.scheduling.gap())
        .chain(log_gaps)
        .filter(|gap| seen.insert(gap.clone()));
    Diagnosis {
        roots,
        findings: whole.findings,
        warnings: whole.warnings,
        notes: [notes(&whole.starting, &whole.history), whole.notes].concat(),
        gaps: gaps.collect(),
        passed: whole.passed,
    }
}

/// Some pods as one whole, with those that fail alike merged.
pub fn diagnose_together<'p>(analyzer: &Analyzer, pods: impl Iterator<Item = &'p Pod>) -> Assessment {
    let mut whole = Assessment::new(Health::Ready);
    pods.for_each(|pod| whole.absorb(analyzer.pod(pod)));
    consolidate(analyzer, &mut whole);
    whole
}

fn consolidate(analyzer: &Analyzer, whole: &mut Assessment) {
    super::workloads::review_rollouts(analyzer.snapshot, &mut whole.findings);
    log_sample::apply(analyzer.snapshot, &mut whole.findings, &mut whole.wanted_logs);
    analyzer.snapshot.ask_for_logs(&whole.wanted_logs);
    if analyzer.snapshot.is_collecting_queries() {
        return;
    }
    order::sort(analyzer, &mut whole.findings);
    whole.findings = merge_replicas(analyzer.snapshot, std::mem::take(&mut whole.findings), &whole.wanted_logs);
    ranks::name_first(analyzer, &mut whole.findings);
}

struct Sweep<'a> {
    snapshot: &'a Snapshot,
    whole: Assessment,
    roots: Vec<(Subject, Health)>,
    covered: HashSet<Subject>,
}

impl Sweep<'_> {
    fn add(&mut self, subject: Subject, assess: impl FnOnce() -> Assessment) {
        if self.covered.contains(&subject) {
            return;
        }
        let selection = &self.snapshot.selection;
        let mut assessment = assess();
        // Whoever names a failed pod wants to know why it failed, even if that no longer matters.
        if let Some(why) = assessment.superseded_by.take_if(|_| selection.names_objects()) {
            assessment.findings.iter_mut().for_each(|finding| finding.notes.push(format!("this is history: {why}")));
        }
        let is_whole_input = !self.snapshot.coverage.from_cluster
            && self.snapshot.pods.is_empty()
            && matches!(assessment.health, Health::Succeeded | Health::Ready);
        let is_sound = assessment.findings.is_empty() && assessment.gaps.iter().all(|gap| !gap.affects_verdict);
        if is_sound && assessment.passed.is_empty() && (!selection.targets.is_empty() || is_whole_input) {
            assessment.passed.push(subject.clone());
        }
        if assessment.superseded_by.is_none() {
            self.roots.push((subject, assessment.health.clone()));
        }
        self.covered.extend(assessment.covers.drain(..).filter(|_| !self.snapshot.objects.is_empty()));
        self.whole.absorb(assessment);
    }
}

fn is_targeted(snapshot: &Snapshot, kind: Kind, meta: &Meta) -> bool {
    !snapshot.selection.targets.is_empty() && snapshot.selection.selects(kind, meta)
}

/// Owners come before what they own, so that each part is judged once, in its context.
fn selected_objects(snapshot: &Snapshot) -> Vec<&Object> {
    let selection = &snapshot.selection;
    let is_judged = |object: &Object| {
        workloads::is_judged(object, !selection.targets.is_empty())
            || waits_alone(snapshot, object)
            || snapshot.fragment(&object.subject()).is_some()
    };
    let is_selected = |object: &&Object| selection.selects(object.kind(), &object.metadata) && is_judged(object);
    let mut objects: Vec<&Object> = snapshot.objects.iter().filter(is_selected).collect();
    // A notebook job's builds belong to it by label, not by owner.
    objects.sort_by_cached_key(|object| (snapshot.owners(&object.metadata).count(), !object.is(Kind::NOTEBOOK_JOB)));
    objects
}

/// Pods of one workload become one finding only if the same evidence was read for each.
fn merge_replicas(snapshot: &Snapshot, findings: Vec<Finding>, unread_logs: &[LogSource]) -> Vec<Finding> {
    let unread: HashSet<(&str, &str)> =
        unread_logs.iter().map(|log| (log.namespace.as_str(), log.pod.as_str())).collect();
    let mut merged: Vec<Finding> = Vec::new();
    let mut positions = HashMap::new();
    for finding in findings {
        let Some((workload, subject)) =
            waiting_gang(snapshot, &finding).or(finding.workload.clone()).zip(finding.subjects.first())
        else {
            merged.push(finding);
            continue;
        };
        let is_unread = unread.contains(&(subject.namespace.as_str(), subject.name.as_str()));
        let key = (workload, failure_key(&finding), is_unread);
        let position = *positions.entry(key).or_insert(merged.len());
        match merged.get_mut(position) {
            Some(first) => first.subjects.extend(finding.subjects),
            None => merged.push(finding),
        }
    }
    merged
}

/// The members of a gang wait for one reason, whoever owns them.
fn waiting_gang(snapshot: &Snapshot, finding: &Finding) -> Option<Subject> {
    let subject = finding.subjects.first().filter(|subject| subject.kind == Kind::POD)?;
    let (_, gang) = membership(snapshot.pod(&subject.namespace, &subject.name).filter(|pod| pod.is_unscheduled())?)?;
    (gang != *subject).then_some(gang)
}

/// What two findings must share to be the same failure.
pub(super) fn failure_key(finding: &Finding) -> impl Eq + std::hash::Hash + use<> {
    let culprit = finding.root.as_ref().map(|root| root.culprit.clone());
    (finding.cause.id, culprit, finding.failed_container.clone(), wording_key(finding))
}

/// Free text differs in times, ranks and addresses.
fn wording_key(finding: &Finding) -> String {
    if finding.cause != APP_ERROR {
        return if finding.cause == PEER_LOST { String::new() } else { finding.summary.clone() };
    }
    let name = finding.subjects.first().map_or("", |subject| &subject.name);
    let message = finding.error_message.as_deref().unwrap_or_default().replace(name, "");
    let code = finding.exit.as_ref().map(|exit| exit.code);
    format!("{code:?} {}", pattern!("[0-9][0-9a-f]*").replace_all(&message, "0"))
}

/// Reading a cluster leaves its own gaps, with the reason.
fn log_gaps(snapshot: &Snapshot, wanted: &[LogSource]) -> Option<Gap> {
    let first = wanted.first().filter(|_| !snapshot.coverage.from_cluster)?;
    let what = match wanted.len() {
        1 => format!("the input has no log of container {0} (add it with --log {0}=FILE)", first.container),
        missing => format!("the input lacks {} (add them with --log POD/CONTAINER=FILE)", count(missing, "log")),
    };
    Some(FOR_LOGS.gap(what))
}

fn notes(starting: &[(Subject, String)], history: &[Subject]) -> Vec<String> {
    let starting = match starting {
        [] => None,
        [(subject, doing)] => Some(format!("{subject} is {doing}")),
        many => {
            Some(format!("starting or stopping: {}", some_of(many.iter().map(|(subject, _)| subject), NAMES_SHOWN)))
        }
    };
    let history = (!history.is_empty())
        .then(|| format!("failed earlier, and since superseded: {}", some_of(history, NAMES_SHOWN)));
    starting.into_iter().chain(history).collect()
}

impl Diagnosis {
    /// A name or a selector that matches nothing is an error, never a pass.
    pub fn check_selection(&self, snapshot: &Snapshot) -> Result<(), Failure> {
        let selection = &snapshot.selection;
        let place = match (&selection.namespace, snapshot.coverage.from_cluster) {
            (Some(namespace), _) => format!("namespace {namespace}"),
            (None, true) => "any namespace".to_owned(),
            (None, false) => "the input".to_owned(),
        };
        for (kind, name) in selection.targets.iter().filter_map(|target| Some((target.kind, target.name.as_deref()?))) {
            let names = || {
                metas_of(snapshot, kind)
                    .filter(|meta| selection.covers_namespace(&meta.namespace))
                    .map(|meta| meta.name.as_str())
            };
            if !names().any(|candidate| candidate == name) {
                return Err(Failure::no_such(kind, name, &place, closest(name, names())));
            }
        }
        let is_empty = self.roots.is_empty()
            && self.passed.is_empty()
            && self.findings.is_empty()
            && self.warnings.is_empty()
            && self.notes.is_empty()
            && self.gaps.iter().all(|gap| !gap.affects_verdict);
        let has_groups = || {
            let mut groups = group_kinds().flat_map(|kind| snapshot.objects_of(kind));
            groups.any(|group| selection.covers_namespace(&group.metadata.namespace))
        };
        match selection {
            Selection { labels: Some(labels), .. } if is_empty => Err(Failure::no_match(
                format!("nothing in {place} matches {labels}"),
                "check the labels with `kubectl get pods --show-labels`",
            )),
            _ if is_empty && !snapshot.coverage.from_cluster => Err(Failure::no_match(
                format!("found nothing to diagnose in {place}"),
                match has_groups() {
                    true => "for its pod groups, run `nbv podgroup explain` with the same -f",
                    false => "check the kind and -n, or save the pods too: kubectl get pods,events -o json",
                },
            )),
            _ => Ok(()),
        }
    }
}

fn metas_of(snapshot: &Snapshot, kind: Kind) -> impl Iterator<Item = &Meta> {
    let pods = snapshot.pods.iter().filter(move |_| kind == Kind::POD).map(|pod| &pod.metadata);
    let nodes = snapshot.nodes.iter().filter(move |_| kind == Kind::NODE).map(|node| &node.metadata);
    pods.chain(nodes).chain(snapshot.objects_of(kind).map(|object| &object.metadata))
}
