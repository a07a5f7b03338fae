//! The pods that each object of the input would make.

mod argo;
mod builds;
mod planned;
mod serving;
mod spark;
mod tekton;
mod templates;
mod train_job;

pub use planned::{PlannedPod, Timing, containers_of};
use serde::Deserialize;
use serde_json::{Value, json};
pub use templates::HASH;

use super::plan::Submitted;
use super::results::Topic;
use super::{Plan, Results, field, references};
use crate::k8s::{Kind, Object, Subject};
use crate::rules::causes::config::INVALID;
use crate::workloads;

const HIDES: &str = "whether its pods would start";

/// The fields of a pod's spec that workflows and pipelines pass on.
const PLACEMENT: [&str; 7] =
    ["nodeSelector", "tolerations", "affinity", "securityContext", "priorityClassName", "schedulerName", "hostNetwork"];

fn step(role: &str, path: &str) -> PlannedPod {
    PlannedPod { timing: Timing::InTurn, ..PlannedPod::new(role, 1, path) }
}

pub fn of(plan: &Plan, results: &mut Results) -> Vec<PlannedPod> {
    let mut all = Vec::new();
    for (position, object) in plan.objects.iter().enumerate() {
        let subject = &object.subject;
        let mut json = object.json.clone();
        // An update that leaves the count out keeps the one that an autoscaler has set.
        if let Some(replicas) = object.live.and_then(|live| field::count(live, "spec.replicas"))
            && json["spec"]["replicas"].is_null()
        {
            *field::at(&mut json, "spec.replicas") = replicas.into();
        }
        let mut planner = Planner { plan, object, results, has_explained: false };
        let pods = planner.pods(subject.kind, &json, 0);
        if pods.is_empty()
            && workloads::has_row(subject.kind)
            && !planner.has_explained
            && object.admission.refusals.is_empty()
        {
            results.skipped("check the pods of", subject, "nbv finds no template that they are made from", HIDES);
        }
        let view = |json: &Value| Object::deserialize(json).unwrap_or_default();
        let run = object.live.filter(|_| workloads::is_run(subject.kind) || subject.kind == Kind::POD).map(view);
        let is_resumed = |run: &Object| {
            workloads::is_suspended(run) && !workloads::is_suspended(&view(object.updated.unwrap_or(&json)))
        };
        let run = run.filter(|run| !is_resumed(run));
        let is_idle = run.as_ref().is_some_and(|run| workloads::is_suspended(run) || workloads::phase(run).has_ended());
        if run.is_some() && object.admission.refusals.is_empty() {
            results.notes.push(format!("{subject} exists already, so applying this does not start it again"));
        }
        all.extend(pods.into_iter().map(|pod| {
            let timing = if run.is_some() { Timing::Started } else { pod.timing };
            let replicas = if is_idle { 0 } else { pod.replicas };
            PlannedPod { owner: position, timing, replicas, ..pod }
                .with_account_as_written(&object.document.json)
                .named_after(subject)
        }));
    }
    all
}

struct Planner<'p, 'a> {
    plan: &'p Plan<'a>,
    object: &'p Submitted<'a>,
    results: &'p mut Results,
    /// A finding or a gap says why pods are missing.
    has_explained: bool,
}

impl<'p> Planner<'p, '_> {
    /// `depth` counts the objects around this one.
    fn pods(&mut self, kind: Kind, json: &Value, depth: usize) -> Vec<PlannedPod> {
        let scheduled = |planner: &mut Self, kind: Kind, path: &str| {
            let inner = json!({"metadata": json["metadata"], "spec": field::get(json, path)});
            let pods = planner.pods(kind, &inner, depth + 1).into_iter();
            pods.map(|pod| PlannedPod { timing: Timing::Later, ..pod.within("spec", path) }).collect()
        };
        match kind {
            Kind::CRON_JOB => scheduled(self, Kind::JOB, "spec.jobTemplate.spec"),
            Kind { group: "argoproj.io", name: "CronWorkflow" } => scheduled(self, Kind::WORKFLOW, "spec.workflowSpec"),
            Kind { group: "ray.io", name: "RayCronJob" } => scheduled(self, Kind::RAY_JOB, "spec.jobTemplate"),
            Kind { group: "sparkoperator.k8s.io", name: "ScheduledSparkApplication" } => {
                scheduled(self, Kind::KUBEFLOW_SPARK, "spec.template")
            }
            Kind::APP_WRAPPER if depth == 0 => self.of_components(json),
            Kind::TRAIN_JOB => train_job::pods(self, json),
            Kind::KUBEFLOW_SPARK => spark::of_kubeflow(json),
            Kind::APACHE_SPARK => spark::of_apache(json),
            Kind::WORKFLOW => argo::pods(self, json),
            Kind::TASK_RUN => tekton::of_task_run(self, json),
            Kind::PIPELINE_RUN => tekton::of_pipeline_run(self, json),
            Kind::BUILD | Kind::BUILD_CONFIG => builds::of_build(kind, json),
            Kind::NOTEBOOK_JOB => builds::of_notebook_job(json),
            Kind::INFERENCE_SERVICE => serving::pods(json),
            _ => templates::pods(kind, json),
        }
    }

    /// An AppWrapper holds whole objects, and its pods can use any of them.
    fn of_components(&mut self, wrapper: &Value) -> Vec<PlannedPod> {
        let components = field::each(wrapper, "spec.components");
        let subject_of = |component: &Value| {
            let text = |path| field::text(&component["template"], path).unwrap_or_default();
            Subject::new(Kind::of(text("apiVersion"), text("kind")), self.namespace(), text("metadata.name"))
        };
        let subjects: Vec<Subject> = components.iter().map(|(_, component)| subject_of(component)).collect();
        let hides = "whether the server accepts them";
        self.results.skipped("dry-run the objects inside", &self.object.subject, "its operator creates them", hides);
        let mut all = Vec::new();
        for (index, ((path, component), subject)) in components.iter().zip(&subjects).enumerate() {
            for mut pod in self.pods(subject.kind, &component["template"], 1) {
                pod.role = format!("{index}-{}", pod.role).trim_end_matches('-').to_owned();
                pod.supplied.extend(subjects.iter().map(|it| (it.kind, it.name.clone())));
                all.push(pod.within("", &format!("{path}.template")));
            }
        }
        all
    }

    fn skip(&mut self, why: &str) {
        self.has_explained = true;
        self.results.skipped("check every pod of", &self.object.subject, why, HIDES);
    }

    fn namespace(&self) -> &'p str {
        &self.object.subject.namespace
    }

    /// The object that the field at `path` names, and that pods are made from.
    fn template(&mut self, kind: Kind, is_namespaced: bool, name: &str, path: &str) -> Option<&'p Value> {
        let subject = Subject::new(kind, if is_namespaced { self.namespace() } else { "" }, name);
        self.has_explained = true;
        match self.plan.find(&subject) {
            Ok(found) => {
                self.results.checked(Topic::Reference, &subject);
                return Some(found);
            }
            Err(reply) if reply.is_absent() => {
                self.results.checked(Topic::Reference, &subject);
                self.results.add(self.object.at(path, references::missing(self.plan, &subject, INVALID)));
            }
            Err(reply) => self.results.unanswered(reply, "read", &subject, "the pods that are made from it"),
        }
        None
    }
}
