//! The objects of the input that schedulers, queues and the volume controller read.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::check::Plan;
use crate::check::plan::Submitted;
use crate::gang::schedulers;
use crate::k8s::{Kind, Object, UNSUBMITTED};

pub fn of(plan: &Plan) -> Vec<Object> {
    let is_read = |kind: Kind| {
        [Kind::PVC, Kind::VOLUME, Kind::STORAGE_CLASS, Kind::NAMESPACE, Kind::NODE_POOL].contains(&kind)
            || kind.group == Kind::RESOURCE_CLAIM.group
            || schedulers::reads(kind)
    };
    plan.objects.iter().filter(|it| is_read(it.subject.kind)).map(once_submitted).collect()
}

fn once_submitted(submitted: &Submitted) -> Object {
    let read = |json: &Value| Object::deserialize(json).unwrap_or_default();
    let kind = submitted.subject.kind;
    let mut object = match (submitted.updated, submitted.live.map(read)) {
        (Some(updated), _) => read(updated),
        // What binds them is in their specs, and an update keeps it.
        (None, Some(live)) if matches!(kind, Kind::PVC | Kind::VOLUME) => live,
        (None, Some(live)) => Object { status: live.status, ..submitted.view() },
        (None, None) => unsubmitted(submitted.view()),
    };
    if kind == Kind::NAMESPACE {
        object.metadata.labels.insert("kubernetes.io/metadata.name".to_owned(), object.metadata.name.clone());
    }
    object
}

/// As the server would have it at first, whatever status a saved copy has.
pub fn unsubmitted(mut object: Object) -> Object {
    UNSUBMITTED.clone_into(&mut object.metadata.uid);
    object.metadata.deletion_timestamp = None;
    object.status = if object.is(Kind::PVC) { json!({"phase": "Pending"}) } else { Value::Null };
    object
}
