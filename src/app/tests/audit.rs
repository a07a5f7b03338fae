//! Judges each of nbv's writes as it lands, by what the cluster held at that moment.

use std::collections::HashMap;

use serde_json::Value;

use super::api::{Api, Change, name, owner_uid, uid};
use super::workloads::{NAME, Workload};
use crate::recovery::PlanLine;

#[derive(Default)]
pub struct Audit {
    runs: HashMap<usize, Run>,
    /// The bare pod that nbv has deleted, until another has its name.
    pub owed: Option<Value>,
    /// The UIDs of the pods that nbv has deleted.
    pub deleted: Vec<String>,
    /// The kinds of the objects that nbv has created, in order.
    pub created: Vec<String>,
    pub violations: Vec<String>,
}

#[derive(Default)]
struct Run {
    agreed: Vec<PlanLine>,
    created: Vec<String>,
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

    /// `first_namespace` is the UID of the one in which the workload failed.
    pub fn judge(&mut self, run: usize, change: &Change, workload: Workload, first_namespace: &str) {
        let run = self.runs.entry(run).or_default();
        let mut require = |holds: bool, what: &str, object: &Value| {
            self.violations.extend((!holds).then(|| format!("{what}: {object}")));
        };
        match change {
            Change::Deleted(pod) if pod["kind"] == "Pod" => {
                let is_listed = |line: &PlanLine| line.text.contains(&format!("(uid {:.8})", uid(pod)));
                let is_repeat =
                    run.created.iter().any(|it| it == uid(pod)) && run.agreed.iter().any(|it| it.label == "repeat");
                require(run.agreed.iter().any(is_listed) || is_repeat, "deleted a pod that was in no agreed plan", pod);
                let owner = pod["metadata"]["ownerReferences"][0]["kind"].as_str();
                require(owner == Some("ReplicaSet").filter(|_| !workload.is_bare()), "deleted another's pod", pod);
                let (phase, is_ready) = (&pod["status"]["phase"], pod["status"]["conditions"].is_array());
                require(phase.is_string() && phase != "Succeeded" && !is_ready, "deleted a sound pod", pod);
                let is_named = workload.selection().targets[0].name.as_deref() == Some(name(pod));
                require(phase != "Running" || is_named, "stopped a container of a pod that was not named", pod);
                self.deleted.push(uid(pod).to_owned());
                self.owed = self.owed.take().or(workload.is_bare().then(|| pod.clone()));
            }
            Change::Deleted(build) => require(
                run.agreed.iter().any(|it| it.text.contains("build")) && name(build).contains("-nbv-"),
                "deleted",
                build,
            ),
            Change::Created(new) => {
                require(!run.agreed.is_empty(), "created without consent", new);
                if new["kind"] == "Pod" {
                    require(run.namespace_read == first_namespace, "created in another namespace", new);
                    let edit = |pod: &Value| pod["metadata"]["labels"]["edit"].clone();
                    require(self.owed.as_ref().is_none_or(|old| edit(old) == edit(new)), "lost an edit", new);
                }
                run.created.push(uid(new).to_owned());
                self.created.push(new["kind"].as_str().unwrap().to_owned());
            }
        }
    }

    /// `collected` is what the garbage collector has just deleted, with the UIDs of the owners.
    pub fn judge_turn(&mut self, api: &Api, collected: &[(String, Value)]) {
        let lost = collected.iter().filter(|(owner, _)| self.deleted.contains(owner));
        self.violations.extend(lost.map(|(_, object)| format!("lost with its pod, {:?}: {object}", owner_uid(object))));
        self.owed.take_if(|old| api.get("pods", NAME).is_some_and(|pod| uid(&pod) != uid(old)));
    }
}
