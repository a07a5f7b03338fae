//! The kinds that nbv knows, with their API paths and kubectl's spellings.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    /// Unique among the known kinds; see [`super::Subject::kind`].
    pub name: &'static str,
    pub api_version: &'static str,
    /// The `kind` field of its objects.
    pub api_kind: &'static str,
    pub plural: &'static str,
    /// What reports call it. kubectl accepts it too.
    pub noun: &'static str,
    short_names: &'static [&'static str],
    pub namespaced: bool,
}

impl Kind {
    pub const POD: Self = Self::new("v1", "Pod", "pods", "pod").short(&["po"]);
    pub const EVENT: Self = Self::new("v1", "Event", "events", "event");
    pub const NODE: Self = Self::new("v1", "Node", "nodes", "node").cluster_wide();
    pub const NAMESPACE: Self = Self::new("v1", "Namespace", "namespaces", "namespace").cluster_wide();
    pub const CLAIM: Self = Self::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims", "pvc");
    pub const QUOTA: Self = Self::new("v1", "ResourceQuota", "resourcequotas", "resourcequota");
    pub const JOB: Self = Self::new("batch/v1", "Job", "jobs", "job");
    pub const CRON_JOB: Self = Self::new("batch/v1", "CronJob", "cronjobs", "cronjob").short(&["cj"]);
    pub const DEPLOYMENT: Self = Self::new("apps/v1", "Deployment", "deployments", "deployment").short(&["deploy"]);
    pub const REPLICA_SET: Self = Self::new("apps/v1", "ReplicaSet", "replicasets", "replicaset").short(&["rs"]);
    pub const STATEFUL_SET: Self = Self::new("apps/v1", "StatefulSet", "statefulsets", "statefulset").short(&["sts"]);
    pub const DAEMON_SET: Self = Self::new("apps/v1", "DaemonSet", "daemonsets", "daemonset").short(&["ds"]);
    pub const NOTEBOOK_JOB: Self =
        Self::new("mlops.mlops.dev/v1alpha1", "NotebookValidationJob", "notebookvalidationjobs", "nvj")
            .short(&["nvjob"]);
    pub const BUILD: Self = Self::new("build.openshift.io/v1", "Build", "builds", "build");
    pub const BUILD_CONFIG: Self =
        Self::new("build.openshift.io/v1", "BuildConfig", "buildconfigs", "buildconfig").short(&["bc"]);
    pub const PIPELINE_RUN: Self =
        Self::new("tekton.dev/v1", "PipelineRun", "pipelineruns", "pipelinerun").short(&["pr", "prs"]);
    pub const TASK_RUN: Self = Self::new("tekton.dev/v1", "TaskRun", "taskruns", "taskrun").short(&["tr", "trs"]);
    pub const VOLCANO_JOB: Self =
        Self::new("batch.volcano.sh/v1alpha1", "Job", "jobs", "vcjob").called("VolcanoJob").short(&["vj", "vcjobs"]);
    pub const VOLCANO_GROUP: Self = Self::new("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups", "podgroup");
    pub const VOLCANO_QUEUE: Self =
        Self::new("scheduling.volcano.sh/v1beta1", "Queue", "queues", "queue").cluster_wide();
    pub const COSCHEDULING_GROUP: Self =
        Self::new("scheduling.x-k8s.io/v1alpha1", "PodGroup", "podgroups", "podgroup").called("CoschedulingPodGroup");

    /// The kinds that can be diagnosed.
    pub const WORKLOADS: [Self; 13] = [
        Self::POD,
        Self::JOB,
        Self::CRON_JOB,
        Self::DEPLOYMENT,
        Self::REPLICA_SET,
        Self::STATEFUL_SET,
        Self::DAEMON_SET,
        Self::NOTEBOOK_JOB,
        Self::BUILD,
        Self::BUILD_CONFIG,
        Self::PIPELINE_RUN,
        Self::TASK_RUN,
        Self::VOLCANO_JOB,
    ];

    /// The kinds that only explain a workload.
    const CONTEXT: [Self; 7] = [
        Self::EVENT,
        Self::NODE,
        Self::NAMESPACE,
        Self::CLAIM,
        Self::VOLCANO_GROUP,
        Self::VOLCANO_QUEUE,
        Self::COSCHEDULING_GROUP,
    ];

    pub const fn new(
        api_version: &'static str,
        api_kind: &'static str,
        plural: &'static str,
        noun: &'static str,
    ) -> Self {
        Self { name: api_kind, api_version, api_kind, plural, noun, short_names: &[], namespaced: true }
    }

    pub const fn cluster_wide(self) -> Self {
        Self { namespaced: false, ..self }
    }

    const fn short(self, short_names: &'static [&'static str]) -> Self {
        Self { short_names, ..self }
    }

    const fn called(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    fn all() -> impl Iterator<Item = Self> {
        Self::WORKLOADS.into_iter().chain(Self::CONTEXT)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name == name)
    }

    /// Any version of the group counts, and a missing `apiVersion` matches any group.
    pub fn of(api_version: &str, api_kind: &str) -> Option<Self> {
        Self::all()
            .find(|kind| kind.api_kind == api_kind && (api_version.is_empty() || kind.group() == group_of(api_version)))
    }

    /// The name that a [`super::Subject`] of this API kind carries. A known kind's namesake has its group in it,
    /// as kubectl takes it: `StatefulSet.apps.kruise.io`.
    pub fn qualified_name<'a>(api_version: &str, api_kind: &'a str) -> Cow<'a, str> {
        match (Self::of(api_version, api_kind), group_of(api_version)) {
            (Some(kind), _) => kind.name.into(),
            // Old clusters served Deployments and Builds from these, and old events give no group.
            (None, "" | "extensions") => api_kind.into(),
            (None, group) if Self::named(api_kind).is_some() => format!("{api_kind}.{group}").into(),
            (None, _) => api_kind.into(),
        }
    }

    /// Reads a workload kind as kubectl would: `po`, `Pods`, `deployments.apps`.
    pub fn from_spelling(spelling: &str) -> Option<Self> {
        let spelling = spelling.to_lowercase();
        let (word, suffix) = spelling.split_once('.').unwrap_or((&spelling, ""));
        Self::WORKLOADS.into_iter().find(|kind| {
            let is_called = word == kind.plural
                || word == kind.noun
                || word.eq_ignore_ascii_case(kind.api_kind)
                || kind.short_names.contains(&word);
            is_called && (suffix.is_empty() || (!kind.group().is_empty() && suffix.ends_with(kind.group())))
        })
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version)
    }

    /// `pods`, or `jobs.batch`: how RBAC errors and kubectl name the resource.
    pub fn resource(self) -> String {
        match self.group() {
            "" => self.plural.to_owned(),
            group => format!("{}.{group}", self.plural),
        }
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| serde::de::Error::custom(format!("unknown kind {name}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_namesake_from_another_group_is_qualified() {
        for (api_version, kind, name) in [
            ("apps/v1beta2", "StatefulSet", "StatefulSet"),
            ("extensions/v1beta1", "ReplicaSet", "ReplicaSet"),
            ("batch", "Job", "Job"),
            ("batch.volcano.sh/v1alpha1", "Job", "VolcanoJob"),
            ("kubeflow.org/v1", "PyTorchJob", "PyTorchJob"),
            ("apps.kruise.io/v1beta1", "StatefulSet", "StatefulSet.apps.kruise.io"),
            ("scheduling.run.ai/v2alpha2", "PodGroup", "PodGroup.scheduling.run.ai"),
        ] {
            assert_eq!(Kind::qualified_name(api_version, kind), name);
        }
    }

    #[test]
    fn reads_kubectl_spellings() {
        for (spelling, kind) in [
            ("po", Some(Kind::POD)),
            ("Pods", Some(Kind::POD)),
            ("jobs", Some(Kind::JOB)),
            ("deployments.v1.apps", Some(Kind::DEPLOYMENT)),
            ("jobs.batch.volcano.sh", Some(Kind::VOLCANO_JOB)),
            ("notebookvalidationjob", Some(Kind::NOTEBOOK_JOB)),
            ("pod.json", None),
            ("secret", None),
        ] {
            assert_eq!(Kind::from_spelling(spelling), kind, "{spelling}");
        }
    }
}
