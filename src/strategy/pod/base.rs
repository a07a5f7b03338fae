//! The image that a pod's build starts from, and the Secrets that may pull it.

use serde_json::Value;

use super::PlainPod;
use crate::k8s::Event;
use crate::snapshot::Builders;
use crate::strategy::manifest::{items, named, text};
use crate::strategy::{BuildOptions, Refusal, Strategy, image};

/// What the cluster shows of how a pod gets its image.
pub struct PullContext<'a> {
    /// With its status, and with the pull secrets that admission added.
    pub pod: &'a Value,
    pub events: Vec<&'a Event>,
    pub builders: &'a Builders,
}

impl PullContext<'_> {
    /// Empty unless the cluster is OpenShift.
    pub(super) fn search_registries(&self) -> &'static [&'static str] {
        if self.builders.s2i { image::NODE_SEARCH } else { &[] }
    }

    /// The short name `image` with the registry that the node pulled it from for `container`.
    fn as_pulled(&self, container: &str, image: &str) -> Option<String> {
        let status = named(&self.pod["status"]["containerStatuses"], container)?;
        let names = ["image", "imageID"].map(|field| text(&status[field]).trim_start_matches("docker-pullable://"));
        names.into_iter().find_map(|pulled| image::in_registry_of(image, pulled))
    }

    fn runs_on_crio(&self) -> bool {
        let lists = ["initContainerStatuses", "containerStatuses"].map(|list| &self.pod["status"][list]);
        lists.into_iter().flat_map(items).any(|status| text(&status["containerID"]).starts_with("cri-o://"))
    }

    /// The kubelet lists the pull secrets that it did not find in the brackets of an event.
    fn lacks_secret(&self, name: &str) -> bool {
        let events = self.events.iter().filter(|event| event.reason == "FailedToRetrieveImagePullSecret");
        let mut lists = events.filter_map(|event| event.message.split(['(', ')']).nth(1));
        lists.any(|list| list.split(", ").any(|missing| missing == name))
    }
}

impl PlainPod {
    /// `None` leaves it to the Dockerfile. A name stays short only where there are registries to search.
    pub(super) fn base_image(&self, observed: &PullContext, options: &BuildOptions) -> Result<Option<String>, Refusal> {
        let own = options.dockerfile.is_none().then(|| self.image());
        let Some(name) = options.base_image.as_deref().or(own) else { return Ok(None) };
        let on_docker_hub = image::qualified(name)?;
        // The status of a pod on a built image is that image's.
        let pulled = observed.as_pulled(&self.main, name).filter(|_| self.built_by.is_none());
        match pulled {
            _ if !image::is_short(name) => Ok(Some(on_docker_hub)),
            Some(pulled) => Ok(Some(pulled)),
            None if !observed.search_registries().is_empty() => Ok(Some(name.to_owned())),
            None if observed.runs_on_crio() => {
                Err(Refusal::new(format!("{name} names no registry, and nbv cannot see where CRI-O looks for it")))
            }
            None => Ok(Some(on_docker_hub)),
        }
    }

    /// nbv reads no Secret, so it cannot tell which registry each is for.
    pub(super) fn pull_secrets(
        &self,
        strategy: Strategy,
        observed: &PullContext,
        options: &BuildOptions,
    ) -> Vec<String> {
        if let Some(given) = &options.pull_secret {
            return vec![given.clone()];
        }
        let base = options.base_image.as_deref().unwrap_or(self.image());
        let is_within_reach = image::internal_path(base, observed.builders).is_some()
            || observed.builders.base_image(base).is_some_and(|known| known.is_public);
        // A Build's pull secret displaces those of its service account, and its pod does not start without it.
        let is_harmful = |name: &str| strategy == Strategy::S2i && (is_within_reach || observed.lacks_secret(name));
        let mut secrets: Vec<String> = Vec::new();
        for name in items(&observed.pod["spec"]["imagePullSecrets"]).map(|secret| text(&secret["name"])) {
            // OpenShift gives every pod its account's secret for the internal registry, and a build its own.
            let is_wanted = !name.is_empty() && !name.contains("-dockercfg-") && !is_harmful(name);
            if is_wanted && secrets.iter().all(|known| known != name) {
                secrets.push(name.to_owned());
            }
        }
        secrets
    }
}
