//! A Build or a Tekton run that is run again as it is.

use serde_json::Value;

use super::Refusal;
use super::manifest::remove;

/// The spec without what only concerned the earlier run: its cancellation, and what triggered it.
pub fn unchanged_spec(spec: &Value) -> Value {
    let mut spec = spec.clone();
    for key in ["status", "statusMessage", "triggeredBy"] {
        remove(&mut spec, key);
    }
    spec
}

/// Whether a label or annotation ties an object to its controller's records of one run, or makes the
/// notebook operator act on other objects.
pub fn belongs_to_one_run(key: &str) -> bool {
    let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
    key == "buildconfig"
        || key.starts_with("openshift.io/build")
        || prefix.ends_with("tekton.dev")
        || prefix == "mlops.dev"
}

/// Passes unless a new Build with this spec would wait for something that never comes.
pub fn require_repeatable(spec: &Value) -> Result<(), Refusal> {
    if is_binary(spec) {
        return Err(Refusal::new("it is a binary build, and the cluster has not kept the files that were uploaded")
            .suggest("upload them again with `oc start-build --from-dir`, or the flag that you used"));
    }
    if !spec["strategy"]["jenkinsPipelineStrategy"].is_null() {
        return Err(Refusal::new("Jenkins runs this build, and OpenShift's controller would never start a copy")
            .suggest("start it again with `oc start-build`"));
    }
    Ok(())
}

/// Its sources came through the standard input of its pod.
pub(super) fn is_binary(spec: &Value) -> bool {
    !spec["source"]["binary"].is_null() || spec["source"]["type"] == "Binary"
}
