//! The Builds of one BuildConfig. They push to the same tag, so their order matters.

use crate::k8s::{Kind, Meta};
use crate::snapshot::{ListFilter, Query};

/// Both an annotation and a label. The run policy and the history limits select by the label.
pub const CONFIG: &str = "openshift.io/build-config.name";
/// The older label, which `oc get builds -l` and the notebook operator use.
pub const CONFIG_SHORT: &str = "buildconfig";
pub const RUN_POLICY: &str = "openshift.io/build.start-policy";
pub const NUMBER: &str = "openshift.io/build.number";
/// Names the BuildConfig on a successor, in a way that OpenShift's controller takes no notice of.
pub const CONFIG_OF_ORIGIN: &str = "strategy.nbv/build-config";

/// The BuildConfig of a Build, or of the PipelineRun that redoes one.
pub fn config_name(run: &Meta) -> Option<&str> {
    let owner = run.owner().filter(|owner| owner.kind() == Kind::BUILD_CONFIG);
    let elsewhere = || run.label(CONFIG).or(run.label(CONFIG_SHORT)).or(run.annotation(CONFIG_OF_ORIGIN));
    run.annotation(CONFIG).or(owner.map(|owner| owner.name.as_str())).or_else(elsewhere)
}

/// The query for the Builds of the same BuildConfig, if there is one.
pub fn query(run: &Meta) -> Option<Query> {
    let filter = ListFilter::OfBuildConfig(config_name(run)?.to_owned());
    Some(Query::List { kind: Kind::BUILD, namespace: Some(run.namespace.clone()), filter })
}

pub fn number(run: &Meta) -> Option<i64> {
    run.annotation(NUMBER)?.parse().ok()
}

pub fn are_siblings(one: &Meta, other: &Meta) -> bool {
    one.namespace == other.namespace && config_name(one).is_some_and(|name| config_name(other) == Some(name))
}

/// A rerun keeps its number, so times count only without numbers. Within one second, either may be the later.
pub fn may_be_later(sibling: &Meta, build: &Meta) -> bool {
    match number(sibling).zip(number(build)) {
        Some((theirs, ours)) => theirs > ours,
        None => sibling.creation_timestamp >= build.creation_timestamp,
    }
}
