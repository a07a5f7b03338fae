//! What a cluster can build with, and what is known about the images that a build would start from.

use serde::{Deserialize, Serialize};

use super::Gap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Builders {
    /// It serves OpenShift's Build API.
    pub s2i: bool,
    pub tekton: bool,
    /// It runs OpenShift's own image registry.
    pub internal_registry: bool,
    /// That registry, as pods reach it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_host: Option<String>,
    pub base_images: Vec<BaseImage>,
    /// What could not be read. A saved snapshot has these among its own gaps.
    #[serde(skip)]
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BaseImage {
    pub image: String,
    /// An ImageStream of OpenShift AI holds it.
    pub is_openshift_ai: bool,
    /// Its registry handed it out without credentials.
    pub is_public: bool,
    /// `None` if its labels could not be read.
    pub has_s2i_labels: Option<bool>,
    /// Where the labels were read, or why they could not be.
    pub source: String,
}

impl Builders {
    pub fn base_image(&self, image: &str) -> Option<&BaseImage> {
        self.base_images.iter().find(|known| known.image == image)
    }
}
