//! Image references.

use oci_client::Reference;

use super::Refusal;
use crate::k8s::ImageName;
use crate::snapshot::Builders;

/// The registry of an OpenShift cluster, as its pods reach it.
pub const INTERNAL_REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";
/// Where OpenShift's nodes look for a short name by default, in order.
pub const NODE_SEARCH: &[&str] = &["registry.access.redhat.com", "docker.io"];
/// Where its builder does.
pub const BUILDER_SEARCH: &[&str] = &["registry.redhat.io", "registry.access.redhat.com", "quay.io", "docker.io"];
const LONGEST_TAG: usize = 128;

/// The reference as written, up to its tag, and the tag. A digest is dropped.
pub fn split(image: &str) -> (&str, Option<&str>) {
    let name = ImageName::of(image);
    (name.untagged, name.tag)
}

/// Whether it names no registry, which leaves the choice of one to whoever pulls it.
pub fn is_short(image: &str) -> bool {
    ImageName::of(image).registry.is_none()
}

/// What follows the host, for an image in OpenShift's internal registry.
pub fn internal_path<'a>(image: &'a str, builders: &Builders) -> Option<&'a str> {
    let (host, path) = image.split_once('/')?;
    (host == INTERNAL_REGISTRY || builders.registry_host.as_deref() == Some(host)).then_some(path)
}

/// The short name `image` in the registry of `pulled`, if that is the same repository.
pub fn in_registry_of(image: &str, pulled: &str) -> Option<String> {
    let place = split(pulled).0.strip_suffix(split(image).0)?.strip_suffix('/').filter(|_| !is_short(pulled))?;
    (!place.contains('/') || place == "docker.io/library").then(|| format!("{place}/{image}"))
}

/// With Docker Hub spelt out for a short name, as containerd and Docker read it. buildah does not assume that.
pub fn qualified(image: &str) -> Result<String, Refusal> {
    let reference: Reference =
        image.parse().map_err(|_| Refusal::new(format!("{image} is not a valid image reference")))?;
    Ok(reference.whole())
}

/// `image` under a tag that ends in `unique`, so that no push ever overwrites one that is in use.
pub fn with_new_tag(image: &str, unique: &str) -> String {
    let suffix = format!("nbv-{unique}");
    match split(image) {
        (repository, Some(tag)) if tag != "latest" && tag.len() + suffix.len() < LONGEST_TAG => {
            format!("{repository}:{tag}-{suffix}")
        }
        (repository, _) => format!("{repository}:{suffix}"),
    }
}

/// `image` by digest, or `None` if `digest` is not one.
pub fn pinned(image: &str, digest: &str) -> Option<String> {
    let pinned = format!("{}@{}", split(image).0, digest.trim());
    pinned.parse::<Reference>().is_ok().then_some(pinned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_tag_never_equals_the_given_one() {
        assert_eq!(with_new_tag("host:5000/a", "7d41c0"), "host:5000/a:nbv-7d41c0");
        assert_eq!(with_new_tag("host:5000/a:latest", "7d41c0"), "host:5000/a:nbv-7d41c0");
        assert_eq!(with_new_tag("a:v1@sha256:00", "7d41c0"), "a:v1-nbv-7d41c0");
    }

    #[test]
    fn a_short_name_takes_only_the_registry_of_its_own_repository() {
        for (image, pulled, expected) in [
            ("ubi9/python:1", "registry.example/ubi9/python@sha256:00", Some("registry.example/ubi9/python:1")),
            ("python:3", "docker.io/library/python:3.13", Some("docker.io/library/python:3")),
            ("python:3", "registry.example/acme/python:3", None),
            ("python:3", "acme/python:3", None),
            ("python:3", "python:3", None),
            ("python:3", "sha256:00", None),
        ] {
            assert_eq!(in_registry_of(image, pulled).as_deref(), expected, "{pulled}");
        }
    }

    #[test]
    fn pins_only_to_a_digest() {
        let digest = format!("sha256:{}", "a".repeat(64));
        assert_eq!(pinned("host:5000/a:v1", &format!("{digest}\n")), Some(format!("host:5000/a@{digest}")));
        assert_eq!(pinned("host:5000/a:v1", ""), None);
    }
}
