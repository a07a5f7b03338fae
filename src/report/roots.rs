//! Lists each fault once, followed by the failures that it causes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::k8s::Subject;
use crate::rules::Finding;

/// Brings in the root of every finding, and sets `caused_by`. Each root is followed by its victims, and a fault that
/// hurts more workloads comes before one that hurts fewer.
pub fn roots_first(findings: Vec<Finding>) -> Vec<Finding> {
    let mut graph = Graph::default();
    // All of them first, so that a root which was selected too is listed with all its replicas.
    findings.into_iter().for_each(|finding| _ = graph.insert(finding));
    let mut next = 0;
    while next < graph.findings.len() {
        if let Some(root) = graph.findings[next].root.take() {
            let parent = graph.position_of(&root).unwrap_or_else(|| graph.insert((*root).clone()));
            graph.link(next, parent);
        }
        next += 1;
    }
    graph.link_those_with_one_culprit();
    graph.into_list()
}

/// A finding that follows from no other, with those that follow from it, directly or not.
#[derive(Clone, Copy)]
pub struct Fault<'a> {
    pub root: &'a Finding,
    pub victims: &'a [Finding],
}

/// `findings` must be in the order that `roots_first` gives.
pub fn faults(findings: &[Finding]) -> Vec<Fault<'_>> {
    let chunks = findings.chunk_by(|_, next| next.caused_by.is_some()).filter_map(<[Finding]>::split_first);
    chunks.map(|(root, victims)| Fault { root, victims }).collect()
}

impl Fault<'_> {
    fn findings(&self) -> impl Iterator<Item = &Finding> {
        std::iter::once(self.root).chain(self.victims)
    }

    /// How many pods and other objects fail of it.
    pub fn subjects(&self) -> usize {
        self.findings().flat_map(|finding| &finding.subjects).collect::<HashSet<_>>().len()
    }

    /// A fault matters more if it hurts more workloads, then if it will not pass by itself, then by its pods.
    pub fn weight(&self) -> (usize, bool, usize) {
        let workloads = self.findings().filter_map(|finding| finding.workload.as_ref().or(finding.subjects.first()));
        (workloads.collect::<HashSet<_>>().len(), !self.root.is_transient(), self.subjects())
    }
}

#[derive(Default)]
struct Graph {
    findings: Vec<Finding>,
    parents: Vec<Option<usize>>,
    by_subject: HashMap<Subject, Vec<usize>>,
}

impl Graph {
    fn insert(&mut self, finding: Finding) -> usize {
        let position = self.findings.len();
        for subject in &finding.subjects {
            self.by_subject.entry(subject.clone()).or_default().push(position);
        }
        self.findings.push(finding);
        self.parents.push(None);
        position
    }

    fn position_of(&self, root: &Finding) -> Option<usize> {
        let candidates = self.by_subject.get(root.subjects.first()?)?;
        let is_same = |known: &Finding| {
            (known.cause, &known.detail, &known.failed_container) == (root.cause, &root.detail, &root.failed_container)
        };
        candidates.iter().copied().find(|&position| is_same(&self.findings[position]))
    }

    fn ancestors(&self, position: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(position), |&position| self.parents[position])
    }

    /// A link that would close a loop is left out.
    fn link(&mut self, child: usize, parent: usize) {
        if !self.ancestors(parent).any(|ancestor| ancestor == child) {
            self.parents[child] = Some(parent);
        }
    }

    /// Two workloads that lack one Secret have one fault.
    fn link_those_with_one_culprit(&mut self) {
        let mut firsts = HashMap::new();
        for position in 0..self.findings.len() {
            let finding = &self.findings[position];
            let is_foreign = |object| finding.workload.as_ref() != Some(object) && !finding.subjects.contains(object);
            let culprit = finding.culprit.as_ref().filter(|culprit| is_foreign(&culprit.object));
            if let (Some(culprit), None) = (culprit, self.parents[position]) {
                let first =
                    *firsts.entry((finding.cause.id, finding.detail.clone(), culprit.clone())).or_insert(position);
                self.link(position, first);
            }
        }
    }

    fn into_list(self) -> Vec<Finding> {
        let mut children = vec![Vec::new(); self.findings.len()];
        let mut hurt: HashMap<usize, HashSet<&Subject>> = HashMap::new();
        for (position, finding) in self.findings.iter().enumerate() {
            self.parents[position].into_iter().for_each(|parent| children[parent].push(position));
            let top = self.ancestors(position).last().unwrap_or(position);
            hurt.entry(top).or_default().extend(finding.workload.as_ref().or(finding.subjects.first()));
        }
        let mut due: Vec<usize> = (0..self.findings.len()).filter(|&it| self.parents[it].is_none()).collect();
        // A root that was brought in takes the place of its first victim.
        let first_of = |top: usize| children[top].first().map_or(top, |&child| top.min(child));
        due.sort_by_cached_key(|&top| Reverse((Reverse(hurt[&top].len()), first_of(top))));
        let mut unlisted: Vec<Option<Finding>> = self.findings.into_iter().map(Some).collect();
        let (mut list, mut places) = (Vec::<Finding>::new(), vec![0; unlisted.len()]);
        while let Some(position) = due.pop() {
            let Some(mut finding) = unlisted[position].take() else { continue };
            finding.caused_by = self.parents[position].map(|parent| places[parent]);
            if let Some(parent) = finding.caused_by {
                finding.culprit.clone_from(&list[parent].culprit);
            }
            places[position] = list.len();
            list.push(finding);
            due.extend(children[position].iter().rev());
        }
        list
    }
}
