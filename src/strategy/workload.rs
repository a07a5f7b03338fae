//! The workloads whose strategy can change, seen alike.

use serde_json::Value;

use super::pod::PlainPod;
use super::{BuildOptions, Strategy, notebook_job, redo};
use crate::k8s::{Kind, Object};

pub enum Workload {
    Pod(Box<PlainPod>),
    /// The job's spec.
    NotebookJob(Value),
    Build(Box<Object>),
}

impl Workload {
    pub fn of_pod(manifest: &Value, failed_container: Option<&str>) -> Self {
        Self::Pod(Box::new(PlainPod::read(manifest, failed_container)))
    }

    pub fn of_object(object: &Object) -> Option<Self> {
        match object.kind() {
            Kind::NOTEBOOK_JOB => Some(Self::NotebookJob(object.spec.clone())),
            Kind::BUILD => Some(Self::Build(Box::new(object.clone()))),
            _ => None,
        }
    }

    /// The kind of build that failed a run, or `None` if its own pod did.
    pub fn failed_build_strategy(run: &Object) -> Option<Strategy> {
        match run.kind() {
            Kind::NOTEBOOK_JOB => notebook_job::unfinished_build(run),
            kind => (kind == Kind::BUILD).then_some(Strategy::S2i),
        }
    }

    /// How it gets its image now.
    pub fn strategy(&self) -> Strategy {
        match self {
            Self::Pod(pod) => pod.built_by.unwrap_or(Strategy::Prebuilt),
            Self::NotebookJob(spec) => notebook_job::strategy(spec),
            Self::Build(_) => Strategy::S2i,
        }
    }

    /// The image that a build would start from.
    pub fn base_image(&self, options: &BuildOptions) -> Option<String> {
        options.base_image.clone().or_else(|| match self {
            Self::Pod(pod) => Some(pod.image().to_owned()),
            Self::NotebookJob(spec) => Some(notebook_job::base_image(spec).to_owned()),
            Self::Build(build) => redo::base_image(build),
        })
    }

    pub fn prebuilt_image(&self) -> Option<&str> {
        match self {
            Self::Pod(pod) => Some(pod.image()),
            Self::NotebookJob(spec) => Some(notebook_job::prebuilt_image(spec)),
            Self::Build(_) => None,
        }
    }

    /// The container that runs the sources.
    pub fn main_container(&self) -> Option<&str> {
        match self {
            Self::Pod(pod) => Some(&pod.main),
            Self::NotebookJob(_) => Some(notebook_job::MAIN_CONTAINER),
            Self::Build(_) => None,
        }
    }

    /// The init container that a built image makes unnecessary.
    pub fn clone_container(&self) -> Option<&str> {
        match self {
            _ if self.strategy().builds() => None,
            Self::Pod(pod) => pod.removable_clone().map(|checkout| checkout.container.as_str()),
            Self::NotebookJob(_) => Some(notebook_job::CLONE_CONTAINER),
            Self::Build(_) => None,
        }
    }

    /// Whether there is a repository to build at all.
    pub fn has_sources(&self, options: &BuildOptions) -> bool {
        !matches!(self, Self::Pod(pod) if pod.checkout.is_none() && options.git_url.is_none())
    }
}
