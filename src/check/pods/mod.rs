//! The pods that each object of the input would make.

mod planned;
mod serving;
mod spark;
mod steps;
mod templates;
mod train_job;

pub use planned::{PlannedPod, Timing, containers_of};
use serde_json::{Value, json};
pub use templates::HASH;

use super::plan::Submitted;
use super::results::Topic;
use super::{Plan, Results, field, references};
use crate::k8s::{Kind, Subject};
use crate::rules::causes::config::INVALID;
use crate::workloads;

const HIDES: &str = "whether its pods would start";

pub fn of(plan: &Plan, results: &mut Results) -> Vec<PlannedPod> {
    let mut all = Vec::new();
    for (position, object) in plan.objects.iter().enumerate() {
        let (subject, gaps_before) = (&object.subject, results.all_gaps().len());
        let mut json = object.json.clone();
        // An update that leaves the count out keeps the one that an autoscaler has set.
        if let Some(replicas) = object.live.and_then(|live| field::count(live, "spec.replicas"))
            && json["spec"]["replicas"].is_null()
        {
            *field::at(&mut json, "spec.replicas") = replicas.into();
        }
        let pods = Planner { plan, object, results }.pods(subject.kind, &json, 0);
        let is_explained = results.all_gaps().len() > gaps_before || results.about(subject, INVALID).next().is_some();
        if pods.is_empty() && workloads::has_row(subject.kind) && !is_explained {
            results.skipped("check the pods of", subject, "nbv finds no template that they are made from", HIDES);
        }
        let has_run = object.live.is_some() && (workloads::is_run(subject.kind) || subject.kind == Kind::POD);
        if has_run && object.admission.refusals.is_empty() {
            results.notes.push(format!("{subject} exists already, so applying this does not start it again"));
        }
        all.extend(pods.into_iter().map(|pod| {
            let timing = if has_run { Timing::Started } else { pod.timing };
            PlannedPod { owner: position, timing, ..pod }.named_after(subject)
        }));
    }
    all
}

struct Planner<'p, 'a> {
    plan: &'p Plan<'a>,
    object: &'p Submitted<'a>,
    results: &'p mut Results,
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
            Kind::WORKFLOW => steps::of_workflow(self, json),
            Kind::TASK_RUN => steps::of_task_run(self, json),
            Kind::PIPELINE_RUN => steps::of_pipeline_run(self, json),
            Kind::BUILD | Kind::BUILD_CONFIG => steps::of_build(kind, json),
            Kind::NOTEBOOK_JOB => steps::of_notebook_job(json),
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

    fn namespace(&self) -> &'p str {
        &self.object.subject.namespace
    }

    /// The object that the field at `path` names, and that pods are made from.
    fn template(&mut self, kind: Kind, is_namespaced: bool, name: &str, path: &str) -> Option<&'p Value> {
        let subject = Subject::new(kind, if is_namespaced { self.namespace() } else { "" }, name);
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
