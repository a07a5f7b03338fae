//! Why the pods behind a Service fail. Judging them follows their own calls, so this is where loops and long chains end.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::analysis::workloads::review_rollouts;
use crate::analysis::{Analyzer, Assessment};
use crate::k8s::{Object, Pod, Subject};
use crate::rules::Finding;

/// Bounds the stack. A sweep still joins a longer chain, since it starts from each pod in turn.
const MAX_DEPTH: usize = 24;
/// Replicas that fail alike are one finding, and this many are enough to show that.
const MOST_PODS: usize = 5;

#[derive(Default)]
pub struct Visits {
    /// The pods and workloads whose calls are being followed, outermost first.
    path: RefCell<Vec<Subject>>,
    failures: RefCell<HashMap<Subject, Option<Arc<Finding>>>>,
}

pub enum Behind {
    Failure(Arc<Finding>),
    /// They are among those whose calls are being followed.
    Loop,
    /// They are not failing, or not yet.
    Nothing,
}

impl Visits {
    pub fn within<T>(&self, subject: Subject, work: impl FnOnce() -> T) -> T {
        self.path.borrow_mut().push(subject);
        let outcome = work();
        self.path.borrow_mut().pop();
        outcome
    }

    /// Whether a pod is being judged because another calls it.
    pub fn is_following(&self) -> bool {
        self.path.borrow().len() > 1
    }
}

pub fn of_pods(analyzer: &Analyzer, pods: &[&Pod]) -> Behind {
    // A template stands in for pods that were not read, and has no name.
    let pods = pods.iter().filter(|pod| !pod.metadata.name.is_empty()).take(MOST_PODS);
    let (mut failure, mut has_loop) = (None::<Finding>, false);
    for pod in pods {
        match (visit(analyzer, pod.subject(), || analyzer.pod(pod)), &mut failure) {
            (Behind::Failure(found), None) => failure = Some((*found).clone()),
            (Behind::Failure(found), Some(first))
                if (found.cause, &found.workload) == (first.cause, &first.workload) =>
            {
                first.subjects.extend(found.subjects.iter().cloned());
            }
            (Behind::Loop, _) => has_loop = true,
            _ => {}
        }
    }
    failure.map(|it| Behind::Failure(it.into())).unwrap_or(if has_loop { Behind::Loop } else { Behind::Nothing })
}

pub fn of_workload(analyzer: &Analyzer, workload: &Object) -> Behind {
    let visits = &analyzer.links.visits;
    visit(analyzer, workload.subject(), || visits.within(workload.subject(), || analyzer.object(workload)))
}

fn visit(analyzer: &Analyzer, subject: Subject, assess: impl FnOnce() -> Assessment) -> Behind {
    let visits = &analyzer.links.visits;
    if visits.path.borrow().contains(&subject) {
        return Behind::Loop;
    }
    let known = visits.failures.borrow().get(&subject).cloned();
    if known.is_none() && visits.path.borrow().len() >= MAX_DEPTH {
        return Behind::Nothing;
    }
    let failure = known.unwrap_or_else(|| {
        let mut assessment = assess();
        review_rollouts(analyzer.snapshot, &mut assessment.findings);
        analyzer.snapshot.ask_for_logs(&assessment.wanted_logs);
        let failure = assessment.findings.into_iter().next().map(Arc::new);
        visits.failures.borrow_mut().insert(subject, failure.clone());
        failure
    });
    failure.map_or(Behind::Nothing, Behind::Failure)
}
