//! Image references.

use oci_client::Reference;

use super::Obstacle;

/// The registry of an OpenShift cluster, as its pods reach it.
pub const INTERNAL_REGISTRY: &str = "image-registry.openshift-image-registry.svc:5000";
const LONGEST_TAG: usize = 128;

/// The reference as written, up to its tag, and the tag. A digest is dropped.
pub fn split(image: &str) -> (&str, Option<&str>) {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    match name.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') => (repository, Some(tag)),
        _ => (name, None),
    }
}

/// With its registry spelt out, because buildah does not assume Docker Hub as a kubelet does.
pub fn qualified(image: &str) -> Result<String, Obstacle> {
    let reference: Reference =
        image.parse().map_err(|_| Obstacle::new(format!("{image} is not a valid image reference")))?;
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
    fn pins_only_to_a_digest() {
        let digest = format!("sha256:{}", "a".repeat(64));
        assert_eq!(pinned("host:5000/a:v1", &format!("{digest}\n")), Some(format!("host:5000/a@{digest}")));
        assert_eq!(pinned("host:5000/a:v1", ""), None);
    }
}
