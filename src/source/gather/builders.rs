//! Finds out what the cluster can build with, where it can push to, and what a base image is.

use std::collections::BTreeSet;

use futures::future::{join_all, try_join};

use super::image_streams::{ImageStreams, Member};
use crate::cluster::registry::Registries;
use crate::cluster::{ApiError, Cluster};
use crate::k8s::Kind;
use crate::snapshot::{BaseImage, Builders, Gap};
use crate::strategy::image;

const OPENSHIFT_AI: &str = "redhat-ods-applications";
/// The namespace whose ImageStreams every user may read.
const SHARED: &str = "openshift";
/// The one label that OpenShift's builder reads.
const S2I_LABEL: &str = "io.openshift.s2i.scripts-url";
/// A sweep over many failures must not turn into a crawl of registries.
const MOST_IMAGES: usize = 8;

/// What the cluster can build with, and the labels of `images`, each given with the namespace that uses it.
pub async fn builders(
    cluster: &Cluster,
    images: BTreeSet<(String, String)>,
    is_insecure: bool,
) -> Result<Builders, ApiError> {
    let groups = cluster.api_groups().await?;
    let serves = |group: &str| groups.iter().any(|served| served == group);
    // OpenShift's builds are an aggregated API, and an old Tekton has no v1.
    let offers = async |kind: Kind| match serves(kind.group) {
        true => cluster.serves(kind).await,
        false => Ok(false),
    };
    let (s2i, tekton) = try_join(offers(Kind::BUILD), offers(Kind::PIPELINE_RUN)).await?;
    let streams = ImageStreams { cluster, are_served: serves(Kind::IMAGE_STREAM.group) };
    let mut builders = Builders { s2i, tekton, ..Builders::default() };
    let own = images.first().map(|(namespace, _)| namespace.as_str());
    match streams.registry([SHARED].into_iter().chain(own)).await {
        Ok(host) => (builders.internal_registry, builders.registry_host) = (host.is_some(), host),
        Err(what) => builders.gaps.push(Gap::new(what, "whether the cluster has an internal registry")),
    }
    let inspector = ImageInspector { streams, builders: &builders, is_insecure };
    // Labels only ever speak for S2I.
    let images = images.iter().filter(|_| s2i).take(MOST_IMAGES);
    for (base_image, gaps) in join_all(images.map(|(namespace, image)| inspector.base_image(namespace, image))).await {
        builders.base_images.push(base_image);
        builders.gaps.extend(gaps);
    }
    Ok(builders)
}

struct ImageInspector<'a> {
    streams: ImageStreams<'a>,
    builders: &'a Builders,
    is_insecure: bool,
}

impl ImageInspector<'_> {
    async fn base_image(&self, namespace: &str, image: &str) -> (BaseImage, Vec<Gap>) {
        let mut gaps = Vec::new();
        let in_path = image::internal_path(image, self.builders).and_then(Member::at_path);
        let is_internal = in_path.is_some();
        let member = match in_path {
            None => self.search_streams(namespace, image, &mut gaps).await,
            named => named,
        };
        let is_openshift_ai = member.as_ref().is_some_and(|member| member.namespace == OPENSHIFT_AI);
        let mut known = BaseImage { image: image.to_owned(), is_openshift_ai, ..BaseImage::default() };
        let mut labels = Err("no ImageStream has its labels".to_owned());
        if let Some(member) = member {
            match self.streams.labels(&member).await {
                Ok(None) => {}
                Ok(Some(found)) => labels = Ok((found, format!("ImageStream {}/{}", member.namespace, member.name))),
                Err(what) => {
                    gaps.push(Gap::new(&what, format!("the labels that the ImageStream has for {image}")));
                    labels = Err(what);
                }
            }
        }
        // The internal registry answers no one without credentials.
        if labels.is_err() && !is_internal {
            labels = match image::is_short(image) {
                true => Err("its name does not say which registry holds it".to_owned()),
                false => {
                    let found = Registries::new(self.is_insecure).labels(image).await;
                    found.map(|found| (found, "its registry".to_owned())).map_err(|error| error.to_string())
                }
            };
            known.is_public = labels.is_ok();
        }
        known.has_s2i_labels = labels.as_ref().ok().map(|(labels, _)| labels.get(S2I_LABEL).is_some());
        known.source = labels.map_or_else(|why| why, |(_, source)| source);
        (known, gaps)
    }

    async fn search_streams(&self, own: &str, image: &str, gaps: &mut Vec<Gap>) -> Option<Member> {
        for namespace in [OPENSHIFT_AI, own, SHARED] {
            match self.streams.find(namespace, image).await {
                Ok(None) => {}
                Ok(found) => return found,
                Err(what) if namespace == OPENSHIFT_AI => {
                    gaps.push(Gap::new(what, format!("whether {image} is one of OpenShift AI's")));
                }
                Err(what) => gaps.push(Gap::new(what, format!("whether one of them has the labels of {image}"))),
            }
        }
        None
    }
}
