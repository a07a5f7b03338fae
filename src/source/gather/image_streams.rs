//! Reads OpenShift's ImageStreams. Each error says what could not be read, and why.

use serde_json::Value;

use super::roots::Names;
use crate::cluster::{ApiError, Cluster, Request};
use crate::k8s::{Kind, Object};
use crate::strategy::image;

pub struct ImageStreams<'a> {
    pub cluster: &'a Cluster,
    pub are_served: bool,
}

/// One image of an ImageStream.
pub struct Member {
    pub namespace: String,
    /// `STREAM:TAG` or `STREAM@DIGEST`.
    pub name: String,
}

impl Member {
    /// The image at `NAMESPACE/STREAM[:TAG]` of the internal registry.
    pub fn at_path(path: &str) -> Option<Self> {
        let (namespace, rest) = path.split_once('/')?;
        Some(Self { namespace: namespace.to_owned(), name: versioned(image::split(rest).0, rest) })
    }
}

impl ImageStreams<'_> {
    /// The host of the internal registry. Its operator is installed even where it runs none, but the API server
    /// puts the host in the status of every ImageStream only while there is one.
    pub async fn registry(&self, namespaces: impl Iterator<Item = &str>) -> Result<Option<String>, String> {
        let mut outcome = Ok(None);
        for namespace in namespaces.filter(|_| self.are_served) {
            match self
                .cluster
                .call::<Names>(&Request::list(Kind::IMAGE_STREAM, Some(namespace)).param("limit", 1))
                .await
            {
                Ok(ref list) if let Some(stream) = list.items.first() => return Ok(registry_host(stream)),
                Err(error) if !error.is_not_found() => outcome = Err(unread(Kind::IMAGE_STREAM, namespace, &error)),
                _ => {}
            }
        }
        outcome
    }

    pub async fn find(&self, namespace: &str, image: &str) -> Result<Option<Member>, String> {
        if !self.are_served {
            return Ok(None);
        }
        let streams = match self.cluster.list::<Object>(&Request::list(Kind::IMAGE_STREAM, Some(namespace))).await {
            Err(error) if error.is_not_found() => return Ok(None),
            listing => listing.map_err(|error| unread(Kind::IMAGE_STREAM, namespace, &error))?.items,
        };
        let name = streams.iter().find_map(|stream| member_name(stream, image));
        Ok(name.map(|name| Member { namespace: namespace.to_owned(), name }))
    }

    pub async fn labels(&self, member: &Member) -> Result<Option<Value>, String> {
        let read = async |name: &str| {
            let kind = if name.contains('@') { Kind::IMAGE_STREAM_IMAGE } else { Kind::IMAGE_STREAM_TAG };
            let found = self.cluster.get::<Value>(kind, &member.namespace, name).await;
            found.map(Option::unwrap_or_default).map_err(|error| unread(kind, &member.namespace, &error))
        };
        let mut found = read(&member.name).await?;
        // A manifest list has no labels of its own.
        if let Some(digest) = found["image"]["dockerImageManifests"][0]["digest"].as_str() {
            found = read(&format!("{}@{digest}", image::split(&member.name).0)).await?;
        }
        Ok(found["image"]["dockerImageMetadata"].get("Config").map(|config| config["Labels"].clone()))
    }
}

fn unread(kind: Kind, namespace: &str, error: &ApiError) -> String {
    format!("cannot read {} in namespace {namespace}: {}", kind.resource(), error.brief())
}

/// Without a registry, the status repeats the repository that the spec imports from.
fn registry_host(stream: &Object) -> Option<String> {
    let repository = stream.text("/status/dockerImageRepository");
    let (host, _) = repository.split_once('/').filter(|_| repository != stream.text("/spec/dockerImageRepository"))?;
    Some(host.to_owned())
}

/// `stream` with the digest or the tag of `image`.
fn versioned(stream: &str, image: &str) -> String {
    match image.split_once('@') {
        Some((_, digest)) => format!("{stream}@{digest}"),
        None => format!("{stream}:{}", image::split(image).1.unwrap_or("latest")),
    }
}

/// What `stream` calls `image`, whether that names the stream itself or the image that it imported.
fn member_name(stream: &Object, image: &str) -> Option<String> {
    let name = &stream.metadata.name;
    let own = [stream.text("/status/dockerImageRepository"), stream.text("/status/publicDockerImageRepository")];
    if own.contains(&image::split(image).0) {
        return Some(versioned(name, image));
    }
    let tags = |pointer| stream.at(pointer).and_then(Value::as_array).into_iter().flatten();
    let imported = tags("/spec/tags").find(|tag| tag["from"]["name"] == image).map(|tag| &tag["name"]);
    let resolved =
        || tags("/status/tags").find(|tag| tag["items"][0]["dockerImageReference"] == image).map(|tag| &tag["tag"]);
    Some(format!("{name}:{}", imported.or_else(resolved)?.as_str()?))
}
