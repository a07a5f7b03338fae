//! Judges each of nbv's writes as it lands, by what the cluster held at that moment.

use std::collections::HashMap;

use serde_json::Value;

use super::api::{Api, Change, name, uid};
use super::workloads::{NAME, Workload};
use crate::recovery::PlanLine;
use crate::recovery::history::HISTORY;

/// Whether it holds, and what nbv did if not.
type Rule = (bool, &'static str);

#[derive(Default)]
pub struct Audit {
    runs: HashMap<usize, Run>,
    /// The bare pod that nbv has deleted, until another has its name.
    pub owed: Option<Value>,
    /// The UIDs of the pods that nbv has deleted.
    pub deleted: Vec<String>,
    /// The kinds of the objects that nbv has created, in order.
    pub created: Vec<String>,
    /// The strategy of each attempt that was made on a bare pod or a Job.
    pub attempts: Vec<String>,
    /// The UID of the namespace in which nbv last annotated a workload.
    namespace_claimed: String,
    pub violations: Vec<String>,
}

#[derive(Default)]
struct Run {
    agreed: Vec<PlanLine>,
    created: Vec<String>,
    has_deleted: bool,
    /// The UID that the namespace had when this run last read it.
    namespace_read: String,
}

impl Audit {
    pub fn agree(&mut self, run: usize, lines: &[PlanLine]) {
        self.runs.entry(run).or_default().agreed.extend_from_slice(lines);
    }

    pub fn note_namespace_read(&mut self, run: usize, api: &Api) {
        self.runs.entry(run).or_default().namespace_read.clone_from(&api.namespace_uid);
    }

    pub fn note_patch(&mut self, api: &Api) {
        self.namespace_claimed.clone_from(&api.namespace_uid);
    }

    pub fn judge(&mut self, run: usize, change: &Change, workload: Workload) {
        let (object, rules) = match change {
            Change::Deleted(pod) if pod["kind"] == "Pod" => (pod, self.pod_deleted(run, pod, workload)),
            Change::Deleted(other) => (other, vec![(name(other).contains("-nbv-"), "deleted what it did not make")]),
            Change::Created(new) => (new, self.created(run, new)),
        };
        let broken = rules.into_iter().filter(|(holds, _)| !holds);
        self.violations.extend(broken.map(|(_, what)| format!("{what}: {object}")));
    }

    fn pod_deleted(&mut self, run: usize, pod: &Value, workload: Workload) -> Vec<Rule> {
        self.deleted.push(uid(pod).to_owned());
        let history = pod["metadata"]["annotations"][HISTORY].as_str().unwrap_or("null");
        let history: Value = serde_json::from_str(history).unwrap();
        let attempt = history["attempts"].as_array().and_then(|attempts| attempts.last()).unwrap_or(&Value::Null);
        if workload.is_bare() {
            self.owed = Some(pod.clone());
            // The delete after a build is part of that build's attempt.
            self.attempts
                .extend(attempt["strategy"].as_str().filter(|_| attempt["action"] != "build").map(str::to_owned));
        }
        let run = self.runs.entry(run).or_default();
        let is_listed = run.agreed.iter().any(|line| line.text.contains(&format!("(uid {:.8})", uid(pod))));
        let is_replacement = run.has_deleted && pod["metadata"]["annotations"]["added"] == "false";
        let is_ours = is_replacement || run.created.iter().any(|it| it == uid(pod));
        let is_repeat = is_ours && run.agreed.iter().any(|it| it.label == "repeat");
        run.has_deleted = true;
        let owner = pod["metadata"]["ownerReferences"][0]["kind"].as_str();
        let (phase, is_ready) = (&pod["status"]["phase"], pod["status"]["conditions"].is_array());
        let is_named = workload.selection().targets[0].name.as_deref() == Some(name(pod));
        vec![
            (is_listed || is_repeat, "deleted a pod that was in no agreed plan"),
            (owner == Some("ReplicaSet").filter(|_| !workload.is_bare()), "deleted another owner's pod"),
            (phase.is_string() && phase != "Succeeded" && !is_ready, "deleted a sound pod"),
            (phase != "Running" || is_named, "stopped a container of a pod that was not named"),
            (attempt.is_object() || !workload.is_bare(), "deleted a pod before counting the attempt"),
        ]
    }

    fn created(&mut self, run: usize, new: &Value) -> Vec<Rule> {
        let (run, kind) = (self.runs.entry(run).or_default(), new["kind"].as_str().unwrap());
        run.created.push(uid(new).to_owned());
        self.created.push(kind.to_owned());
        let strategies = [("Build", "s2i"), ("PipelineRun", "tekton"), ("Job", "same")];
        self.attempts.extend(strategies.iter().filter(|it| it.0 == kind).map(|it| it.1.to_owned()));
        let edit = |pod: &Value| pod["metadata"]["labels"]["edit"].clone();
        vec![
            (!run.agreed.is_empty(), "created without consent"),
            (kind != "Pod" || run.namespace_read == self.namespace_claimed, "created in another namespace"),
            (kind != "Pod" || self.owed.as_ref().is_none_or(|old| edit(old) == edit(new)), "lost an edit"),
        ]
    }

    /// `collected` is what the garbage collector has just deleted, with the UIDs of the owners.
    pub fn judge_turn(&mut self, api: &Api, collected: &[(String, Value)]) {
        let lost = collected.iter().filter(|(owner, _)| self.deleted.contains(owner));
        self.violations.extend(lost.map(|(_, object)| format!("lost with its pod: {object}")));
        self.owed.take_if(|old| api.get("pods", NAME).is_some_and(|pod| uid(&pod) != uid(old)));
    }
}
