//! What the checks found, what they could not check, and how much they did.

use std::collections::{BTreeMap, BTreeSet};

use super::Reply;
use super::pods::PlannedPod;
use crate::k8s::Subject;
use crate::rules::{Cause, Finding};
use crate::snapshot::Gap;
use crate::text::{count, some_of};

#[derive(Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    pub warnings: Vec<Finding>,
    pub notes: Vec<String>,
    pub gaps: Vec<Gap>,
    /// What was left unchecked, grouped by why, so that each reason makes one gap.
    unchecked: BTreeMap<Reason, Vec<String>>,
    checked: BTreeMap<Topic, BTreeSet<String>>,
}

/// In the order in which the report names them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Object,
    Pod,
    Reference,
    Image,
    Quota,
    Room,
    Service,
    Probe,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Reason {
    /// Such as `dry-run`.
    verb: &'static str,
    why: String,
    hides: &'static str,
    affects_verdict: bool,
}

impl Results {
    /// One fault is told once, however often an object repeats it.
    pub fn add(&mut self, finding: Finding) {
        add_once(&mut self.findings, finding);
    }

    pub fn warn(&mut self, warning: Finding) {
        add_once(&mut self.warnings, warning);
    }

    /// It is a warning if the template makes no pod, or may yet be changed.
    pub fn add_for(&mut self, pod: &PlannedPod, finding: Finding) {
        match pod.replicas {
            0 => self.warn(finding.note("no pod is made from this template for now")),
            _ if pod.is_patched => {
                self.warn(finding.likely().note("a patch or a default of its owner may change that"))
            }
            _ => self.add(finding),
        }
    }

    /// Whether a finding of that cause is at the same field already.
    pub fn has_at(&self, cause: Cause, finding: &Finding) -> bool {
        finding
            .subjects
            .iter()
            .any(|subject| self.about(subject, cause).any(|known| known.location == finding.location))
    }

    /// The findings and warnings of one cause about one object.
    pub fn about<'s>(&'s self, subject: &'s Subject, cause: Cause) -> impl Iterator<Item = &'s Finding> {
        self.findings.iter().chain(&self.warnings).filter(move |it| it.cause == cause && it.subjects.contains(subject))
    }

    pub fn checked(&mut self, topic: Topic, item: impl ToString) {
        self.checked.entry(topic).or_default().insert(item.to_string());
    }

    /// Becomes "cannot `verb` `item`: `why`".
    pub fn skipped(&mut self, verb: &'static str, item: impl ToString, why: impl Into<String>, hides: &'static str) {
        self.leave(Reason { verb, why: why.into(), hides, affects_verdict: false }, item.to_string());
    }

    /// Notes a reply of the API server that says nothing. A lack of rights is to be expected, and the report names
    /// it. A server that fails may be hiding anything.
    pub fn unanswered(&mut self, reply: &Reply, verb: &'static str, item: impl ToString, hides: &'static str) {
        match reply {
            Reply::Denied => self.skipped(verb, item, "permission denied", hides),
            Reply::Failed(why) => {
                self.leave(Reason { verb, why: why.clone(), hides, affects_verdict: true }, item.to_string())
            }
            _ => {}
        }
    }

    fn leave(&mut self, reason: Reason, item: String) {
        let items = self.unchecked.entry(reason).or_default();
        if !items.contains(&item) {
            items.push(item);
        }
    }

    pub fn all_gaps(&self) -> Vec<Gap> {
        let gap = |(reason, items): (&Reason, &Vec<String>)| {
            let what = format!("cannot {} {}: {}", reason.verb, some_of(items, 4), reason.why);
            Gap { affects_verdict: reason.affects_verdict, ..Gap::new(what, reason.hides) }
        };
        let mut gaps: Vec<Gap> = self.unchecked.iter().map(gap).chain(self.gaps.iter().cloned()).collect();
        gaps.sort_by_key(|gap| !gap.affects_verdict);
        gaps
    }

    /// Whether nothing at all could be held against the cluster.
    pub fn has_checked_nothing(&self) -> bool {
        self.checked.is_empty()
    }

    /// What was checked, and what no check can know.
    pub fn closing_note(&self) -> String {
        let part = |(topic, items): (&Topic, &BTreeSet<String>)| match topic {
            Topic::Object if self.checked.contains_key(&Topic::Pod) => count(items.len(), "object"),
            Topic::Object => format!("{} by dry run", count(items.len(), "object")),
            Topic::Pod => format!("{} by dry run", count(items.len(), "pod")),
            Topic::Reference => count(items.len(), "reference"),
            Topic::Image => format!("{} in the registry", count(items.len(), "image")),
            Topic::Quota => format!("the quotas of {}", count(items.len(), "namespace")),
            Topic::Room => format!("room for {}", count(items.len(), "workload")),
            Topic::Service => count(items.len(), "Service"),
            Topic::Probe => count(items.len(), "probe"),
        };
        let mut parts: Vec<String> = self.checked.iter().map(part).collect();
        if [Topic::Object, Topic::Pod].iter().all(|topic| self.checked.contains_key(topic)) {
            let objects = parts.remove(0);
            parts[0] = format!("{objects} and {}", parts[0]);
        }
        let checked = match parts.split_last() {
            None => "nothing".to_owned(),
            Some((only, [])) => only.clone(),
            Some((last, others)) => format!("{}, and {last}", others.join(", ")),
        };
        format!("nbv checked {checked}. It cannot know what the program will do once it starts")
    }
}

fn add_once(list: &mut Vec<Finding>, finding: Finding) {
    let is_same = |known: &Finding| {
        (known.cause, &known.subjects, &known.summary) == (finding.cause, &finding.subjects, &finding.summary)
    };
    if !list.iter().any(is_same) {
        list.push(finding);
    }
}
