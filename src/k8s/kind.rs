//! A kind is an API group and a name. Any kind can be held, whether or not nbv knows of it.

use std::borrow::Cow;

use internment::Intern;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Resource;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind {
    /// The `kind` field of its objects.
    pub name: &'static str,
    /// Empty for the core group, and where the input does not say.
    pub group: &'static str,
}

impl Kind {
    pub const POD: Self = Self::new("", "Pod");
    pub const EVENT: Self = Self::new("", "Event");
    pub const NODE: Self = Self::new("", "Node");
    pub const NAMESPACE: Self = Self::new("", "Namespace");
    pub const PVC: Self = Self::new("", "PersistentVolumeClaim");
    pub const QUOTA: Self = Self::new("", "ResourceQuota");
    pub const LIMIT_RANGE: Self = Self::new("", "LimitRange");
    pub const SECRET: Self = Self::new("", "Secret");
    pub const CONFIG_MAP: Self = Self::new("", "ConfigMap");
    pub const SERVICE: Self = Self::new("", "Service");
    pub const SERVICE_ACCOUNT: Self = Self::new("", "ServiceAccount");
    pub const ENDPOINTS: Self = Self::new("", "Endpoints");
    pub const REPLICATION_CONTROLLER: Self = Self::new("", "ReplicationController");
    pub const VOLUME: Self = Self::new("", "PersistentVolume");
    pub const ENDPOINT_SLICE: Self = Self::new("discovery.k8s.io", "EndpointSlice");
    pub const STORAGE_CLASS: Self = Self::new("storage.k8s.io", "StorageClass");
    pub const NETWORK_POLICY: Self = Self::new("networking.k8s.io", "NetworkPolicy");
    pub const CONTROLLER_REVISION: Self = Self::new("apps", "ControllerRevision");
    pub const JOB: Self = Self::new("batch", "Job");
    pub const CRON_JOB: Self = Self::new("batch", "CronJob");
    pub const DEPLOYMENT: Self = Self::new("apps", "Deployment");
    pub const REPLICA_SET: Self = Self::new("apps", "ReplicaSet");
    pub const STATEFUL_SET: Self = Self::new("apps", "StatefulSet");
    pub const DAEMON_SET: Self = Self::new("apps", "DaemonSet");
    pub const NOTEBOOK_JOB: Self = Self::new("mlops.mlops.dev", "NotebookValidationJob");
    pub const BUILD: Self = Self::new("build.openshift.io", "Build");
    pub const BUILD_CONFIG: Self = Self::new("build.openshift.io", "BuildConfig");
    pub const IMAGE_STREAM: Self = Self::new("image.openshift.io", "ImageStream");
    pub const IMAGE_STREAM_TAG: Self = Self::new("image.openshift.io", "ImageStreamTag");
    pub const IMAGE_STREAM_IMAGE: Self = Self::new("image.openshift.io", "ImageStreamImage");
    pub const PIPELINE_RUN: Self = Self::new("tekton.dev", "PipelineRun");
    pub const TASK_RUN: Self = Self::new("tekton.dev", "TaskRun");
    pub const VOLCANO_JOB: Self = Self::new("batch.volcano.sh", "Job");
    pub const VOLCANO_GROUP: Self = Self::new("scheduling.volcano.sh", "PodGroup");
    pub const VOLCANO_QUEUE: Self = Self::new("scheduling.volcano.sh", "Queue");
    pub const COSCHEDULING_GROUP: Self = Self::new("scheduling.x-k8s.io", "PodGroup");

    // Releases of these serve different versions, so they are not well known, and take discovery.
    pub const PYTORCH_JOB: Self = Self::new("kubeflow.org", "PyTorchJob");
    pub const TF_JOB: Self = Self::new("kubeflow.org", "TFJob");
    pub const MPI_JOB: Self = Self::new("kubeflow.org", "MPIJob");
    pub const NOTEBOOK: Self = Self::new("kubeflow.org", "Notebook");
    pub const TRAIN_JOB: Self = Self::new("trainer.kubeflow.org", "TrainJob");
    pub const JOB_SET: Self = Self::new("jobset.x-k8s.io", "JobSet");
    pub const LEADER_WORKER_SET: Self = Self::new("leaderworkerset.x-k8s.io", "LeaderWorkerSet");
    pub const RAY_JOB: Self = Self::new("ray.io", "RayJob");
    pub const RAY_CLUSTER: Self = Self::new("ray.io", "RayCluster");
    pub const RAY_SERVICE: Self = Self::new("ray.io", "RayService");
    pub const KUBEFLOW_SPARK: Self = Self::new("sparkoperator.k8s.io", "SparkApplication");
    pub const APACHE_SPARK: Self = Self::new("spark.apache.org", "SparkApplication");
    pub const WORKFLOW: Self = Self::new("argoproj.io", "Workflow");
    pub const INFERENCE_SERVICE: Self = Self::new("serving.kserve.io", "InferenceService");
    pub const KNATIVE_REVISION: Self = Self::new("serving.knative.dev", "Revision");
    pub const APP_WRAPPER: Self = Self::new("workload.codeflare.dev", "AppWrapper");
    pub const DEPLOYMENT_CONFIG: Self = Self::new("apps.openshift.io", "DeploymentConfig");
    pub const KUEUE_WORKLOAD: Self = Self::new("kueue.x-k8s.io", "Workload");

    pub const RESOURCE_CLAIM: Self = Self::new("resource.k8s.io", "ResourceClaim");
    pub const RESOURCE_CLAIM_TEMPLATE: Self = Self::new("resource.k8s.io", "ResourceClaimTemplate");
    pub const RESOURCE_SLICE: Self = Self::new("resource.k8s.io", "ResourceSlice");
    pub const DEVICE_CLASS: Self = Self::new("resource.k8s.io", "DeviceClass");
    pub const NODE_POOL: Self = Self::new("karpenter.sh", "NodePool");
    pub const NODE_CLAIM: Self = Self::new("karpenter.sh", "NodeClaim");

    pub const fn new(group: &'static str, name: &'static str) -> Self {
        Self { name, group }
    }

    /// The kind that an object or a reference states, in any version of its group.
    pub fn of(api_version: &str, name: &str) -> Self {
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        // Old clusters served Deployments and Builds from these, and old events give no group.
        let is_any_group = matches!(group, "" | "extensions" | "events.k8s.io");
        let mut known = Resource::well_known().map(|resource| resource.kind);
        let known = known.find(|kind| kind.name == name && (is_any_group || kind.group == group));
        known.unwrap_or_else(|| Self::new(intern(group), intern(name)))
    }

    /// Reads [`Self::report_name`] and [`Self::qualified_name`].
    pub fn from_stored(stored: &str) -> Self {
        let known = Resource::well_known().find(|resource| resource.report_name == stored);
        let (name, group) = stored.split_once('.').unwrap_or((stored, ""));
        known.map_or_else(|| Self::new(intern(group), intern(name)), |resource| resource.kind)
    }

    /// The `kind` of a subject in reports. A well-known kind's namesake has its group in it, as kubectl takes it:
    /// `StatefulSet.apps.kruise.io`.
    pub fn report_name(self) -> Cow<'static, str> {
        let has_namesake = Resource::well_known().any(|resource| resource.kind.name == self.name);
        if has_namesake { self.qualified_name() } else { self.name.into() }
    }

    /// A name that no other kind has.
    pub fn qualified_name(self) -> Cow<'static, str> {
        match (Resource::of(self), self.group) {
            (Some(resource), _) => resource.report_name.into(),
            (None, "") => self.name.into(),
            (None, group) => format!("{}.{group}", self.name).into(),
        }
    }

    /// What sentences call it. kubectl accepts it too.
    pub fn noun(self) -> Cow<'static, str> {
        Resource::of(self).map_or_else(|| self.report_name().to_lowercase().into(), |resource| resource.noun.into())
    }

    /// `pods`, or `jobs.batch`: how RBAC errors and kubectl name the resource. Only discovery knows the plural of any
    /// but a well-known kind, so any other is in the singular.
    pub fn resource(self) -> String {
        match (Resource::of(self), self.group) {
            (None, _) => self.qualified_name().to_lowercase(),
            (Some(resource), "") => resource.plural.to_owned(),
            (Some(resource), group) => format!("{}.{group}", resource.plural),
        }
    }

    /// Most kinds are, so one that is not well known is taken to be.
    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::RESOURCE_SLICE | Self::DEVICE_CLASS | Self::NODE_POOL | Self::NODE_CLAIM)
            && Resource::of(self).is_none_or(|resource| resource.is_namespaced)
    }

    /// Whether its group is none of Kubernetes' own.
    pub fn is_third_party(self) -> bool {
        self.group.contains('.') && !self.group.ends_with(".k8s.io")
    }

    /// The `apiVersion` that nbv writes. A kind that is not well known gets `v1`, only to carry its group.
    pub fn api_version(self) -> String {
        Resource::of(self).copied().unwrap_or(Resource::new(self, "v1", "")).api_version()
    }
}

/// Kinds are few and compared often, so each text is stored once for the life of the process.
pub fn intern(text: &str) -> &'static str {
    Intern::<str>::from(text).as_ref()
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.qualified_name())
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_stored(&String::deserialize(deserializer)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_namesake_from_another_group_is_qualified_in_reports() {
        for (api_version, kind, name) in [
            ("apps/v1beta2", "StatefulSet", "StatefulSet"),
            ("extensions/v1beta1", "ReplicaSet", "ReplicaSet"),
            ("batch", "Job", "Job"),
            ("batch.volcano.sh/v1alpha1", "Job", "VolcanoJob"),
            ("kubeflow.org/v1", "PyTorchJob", "PyTorchJob"),
            ("apps.kruise.io/v1beta1", "StatefulSet", "StatefulSet.apps.kruise.io"),
            ("scheduling.run.ai/v2alpha2", "PodGroup", "PodGroup.scheduling.run.ai"),
        ] {
            assert_eq!(Kind::of(api_version, kind).report_name(), name);
        }
    }

    #[test]
    fn a_stored_kind_keeps_its_group() {
        let (kueue, native) =
            (Kind::of("kueue.x-k8s.io/v1beta2", "Workload"), Kind::of("scheduling.k8s.io/v1", "Workload"));
        assert_ne!(kueue, native);
        for kind in Resource::well_known().map(|resource| resource.kind).chain([kueue, native]) {
            assert_eq!(serde_json::from_value::<Kind>(serde_json::to_value(kind).unwrap()).unwrap(), kind);
        }
    }
}
