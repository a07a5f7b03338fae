//! Reads a notebook job's builds, and what the choice of a build strategy rests on.

use std::collections::BTreeSet;

use futures::future::join_all;
use serde_json::Value;

use super::Gathering;
use crate::cluster::{ApiError, Cluster, Request, registry};
use crate::model::{Kind, Object};
use crate::snapshot::{BaseImage, Builders};
use crate::strategy::{Strategy, image, notebook_job};

const IMAGE_STREAM: Kind = Kind::new("image.openshift.io/v1", "ImageStream", "imagestreams", "imagestream");
const STREAM_TAG: Kind = Kind::new("image.openshift.io/v1", "ImageStreamTag", "imagestreamtags", "istag");
const STREAM_IMAGE: Kind = Kind::new("image.openshift.io/v1", "ImageStreamImage", "imagestreamimages", "isimage");
const OPENSHIFT_AI: &str = "redhat-ods-applications";
/// The one label that OpenShift's builder reads.
const S2I_LABEL: &str = "io.openshift.s2i.scripts-url";
/// A sweep over many failures must not turn into a crawl of registries.
const MOST_IMAGES: usize = 8;

impl Gathering<'_> {
    /// The operator does not own its builds, so following owners does not find them.
    pub(super) async fn read_notebook_builds(&mut self) {
        let selection = &self.evidence.selection;
        if selection.targets.is_empty() && selection.labels.is_none() {
            return;
        }
        let jobs = self.evidence.objects.iter().filter(|job| job.is(Kind::NOTEBOOK_JOB));
        let lists: Vec<(Kind, Request)> = jobs.filter_map(list_of_builds).collect();
        for (kind, list) in lists {
            let outcome = self.cluster.list_objects(kind, &list).await;
            let builds = self.items_or_gap(kind, outcome);
            self.add_objects(builds);
        }
    }
}

fn list_of_builds(job: &Object) -> Option<(Kind, Request)> {
    let (name, namespace) = (notebook_job::build_name(job), Some(job.metadata.namespace.as_str()));
    Some(match notebook_job::unfinished_build(job)? {
        Strategy::Tekton => (
            Kind::PIPELINE_RUN,
            Request::list(Kind::PIPELINE_RUN, namespace).param("fieldSelector", format!("metadata.name={name}")),
        ),
        _ => (Kind::BUILD, Request::list(Kind::BUILD, namespace).param("labelSelector", format!("buildconfig={name}"))),
    })
}

/// What the cluster can build with, and the labels of `images`, each given with the namespace that uses it.
pub async fn builders(
    cluster: &Cluster,
    images: BTreeSet<(String, String)>,
    is_insecure: bool,
) -> Result<Builders, ApiError> {
    let groups = cluster.groups().await?;
    let serves = |group: &str| groups.iter().any(|served| served == group);
    // OpenShift's builds are an aggregated API, and an old Tekton has no v1.
    let offers = async |kind: Kind| match serves(kind.group()) {
        true => cluster.serves(kind).await,
        false => Ok(false),
    };
    let (s2i, tekton) = futures::future::try_join(offers(Kind::BUILD), offers(Kind::PIPELINE_RUN)).await?;
    let survey = Survey { cluster, has_streams: serves(IMAGE_STREAM.group()), is_insecure };
    // Labels only ever speak for S2I.
    let images = images.iter().filter(|_| s2i).take(MOST_IMAGES);
    let base_images = join_all(images.map(|(namespace, image)| survey.base_image(namespace, image))).await;
    Ok(Builders { s2i, tekton, internal_registry: serves("imageregistry.operator.openshift.io"), base_images })
}

struct Survey<'a> {
    cluster: &'a Cluster,
    has_streams: bool,
    is_insecure: bool,
}

/// One image of an ImageStream: `STREAM:TAG` or `STREAM@DIGEST`.
struct Member {
    namespace: String,
    name: String,
}

impl Survey<'_> {
    async fn base_image(&self, namespace: &str, image: &str) -> BaseImage {
        let member = self.find_in_streams(namespace, image).await;
        let in_stream = match &member {
            Some(member) => self
                .stream_labels(member)
                .await
                .map(|labels| (labels, format!("ImageStream {}/{}", member.namespace, member.name))),
            None => None,
        };
        let labels = match in_stream {
            Some(found) => Ok(found),
            None => registry::labels(image, self.is_insecure).await.map(|labels| (labels, "its registry".to_owned())),
        };
        BaseImage {
            image: image.to_owned(),
            is_openshift_ai: member.is_some_and(|member| member.namespace == OPENSHIFT_AI),
            has_s2i_labels: labels.as_ref().ok().map(|(labels, _)| labels.get(S2I_LABEL).is_some()),
            source: labels.map_or_else(|why| why, |(_, source)| source),
        }
    }

    async fn find_in_streams(&self, namespace: &str, image: &str) -> Option<Member> {
        let in_path = image::split(image).0.rsplit('/').nth(1).filter(|_| image.starts_with(image::INTERNAL_REGISTRY));
        let namespaces = in_path.map_or_else(|| vec![OPENSHIFT_AI, namespace, "openshift"], |named| vec![named]);
        for namespace in namespaces.into_iter().filter(|_| self.has_streams) {
            let streams =
                self.cluster.list::<Object>(&Request::list(IMAGE_STREAM, Some(namespace))).await.unwrap_or_default();
            if let Some(name) = streams.items.iter().find_map(|stream| member_name(stream, image)) {
                return Some(Member { namespace: namespace.to_owned(), name });
            }
        }
        None
    }

    async fn stream_labels(&self, member: &Member) -> Option<Value> {
        let read = async |name: &str| {
            let kind = if name.contains('@') { STREAM_IMAGE } else { STREAM_TAG };
            Some(self.cluster.get::<Value>(kind, &member.namespace, name).await.ok()??.get("image")?.clone())
        };
        let mut image = read(&member.name).await?;
        // A manifest list has no labels of its own.
        if let Some(digest) = image["dockerImageManifests"][0]["digest"].as_str() {
            image = read(&format!("{}@{digest}", image::split(&member.name).0)).await?;
        }
        Some(image["dockerImageMetadata"].get("Config")?["Labels"].clone())
    }
}

/// What `stream` calls `image`, whether that names the stream itself or the image that it imported.
fn member_name(stream: &Object, image: &str) -> Option<String> {
    let (name, (repository, tag)) = (&stream.metadata.name, image::split(image));
    let internal = format!("{}/{}/{name}", image::INTERNAL_REGISTRY, stream.metadata.namespace);
    if [&internal, stream.text("/status/dockerImageRepository"), stream.text("/status/publicDockerImageRepository")]
        .contains(&repository)
    {
        return Some(match image.split_once('@') {
            Some((_, digest)) => format!("{name}@{digest}"),
            None => format!("{name}:{}", tag.unwrap_or("latest")),
        });
    }
    let tags = |pointer| stream.at(pointer).and_then(Value::as_array).into_iter().flatten();
    let imported = tags("/spec/tags").find(|tag| tag["from"]["name"] == image).map(|tag| &tag["name"]);
    let resolved =
        || tags("/status/tags").find(|tag| tag["items"][0]["dockerImageReference"] == image).map(|tag| &tag["tag"]);
    Some(format!("{name}:{}", imported.or_else(resolved)?.as_str()?))
}
