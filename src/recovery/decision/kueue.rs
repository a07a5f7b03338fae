//! Takes out of a Job's spec what Kueue wrote there to admit it, so that its successor may get any flavor.

use serde_json::Value;

use super::as_submitted::last_applied;
use crate::k8s::{Kind, Manifest, Object, set_at};

pub const WORKLOAD: Kind = Kind::new("kueue.x-k8s.io", "Workload");
/// The label that finds a Job's Workload.
pub const JOB_UID: &str = "kueue.x-k8s.io/job-uid";
const QUEUE: &str = "kueue.x-k8s.io/queue-name";
/// What ties a pod template to one admission.
const ADMISSION_KEYS: [&str; 4] = [
    "kueue.x-k8s.io/workload",
    "kueue.x-k8s.io/podset",
    "kueue.x-k8s.io/cluster-queue-name",
    "kueue.x-k8s.io/local-queue-name",
];
/// Where a flavor and the admission checks add to a pod template.
const CHANGED_BY_ADMISSION: [[&str; 2]; 4] =
    [["spec", "nodeSelector"], ["spec", "tolerations"], ["spec", "schedulingGates"], ["metadata", "annotations"]];

pub fn manages(job: &Manifest) -> bool {
    let annotations = &job.json["spec"]["template"]["metadata"]["annotations"];
    job.meta.label(QUEUE).is_some() || annotations.get(ADMISSION_KEYS[0]).is_some()
}

/// `related` may hold the Job's Workload, which keeps the template from before the admission.
pub fn undo_admission(spec: &mut Value, job: &Manifest, related: &[Object]) {
    if !manages(job) {
        return;
    }
    if let Some(submitted) = submitted_template(job, related) {
        for [part, field] in CHANGED_BY_ADMISSION {
            match (&submitted[part][field], spec.pointer_mut(&format!("/template/{part}"))) {
                (Value::Null, Some(Value::Object(fields))) => _ = fields.remove(field),
                (Value::Null, _) => {}
                (value, _) => set_at(spec, &["template", part, field], value.clone()),
            }
        }
    }
    for map in ["/template/metadata/labels", "/template/metadata/annotations"] {
        if let Some(Value::Object(entries)) = spec.pointer_mut(map) {
            entries.retain(|key, _| !ADMISSION_KEYS.contains(&key.as_str()));
        }
    }
    // Kueue is known to be there, so the successor waits for its own admission.
    if workload(job, related).is_some() {
        set_at(spec, &["suspend"], true.into());
    }
}

pub fn warning(job: &Manifest, related: &[Object]) -> Option<String> {
    let has_selector = job.json["spec"]["template"]["spec"]["nodeSelector"].is_object();
    (manages(job) && has_selector && submitted_template(job, related).is_none()).then(|| {
        "its Kueue Workload is gone or could not be read, so the new job keeps any node selector that its flavor added"
            .to_owned()
    })
}

fn submitted_template(job: &Manifest, related: &[Object]) -> Option<Value> {
    let of_workload = workload(job, related).map(|workload| workload.spec["podSets"][0]["template"].clone());
    of_workload.or_else(|| Some(last_applied(job)?["spec"]["template"].clone())).filter(Value::is_object)
}

fn workload<'a>(job: &Manifest, related: &'a [Object]) -> Option<&'a Object> {
    related.iter().find(|it| it.is(WORKLOAD) && it.metadata.label(JOB_UID) == Some(&job.meta.uid))
}
