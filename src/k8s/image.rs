//! The parts of an image's name, as it is written.

pub struct ImageName<'a> {
    /// `None` leaves the choice of a registry to whoever pulls it.
    pub registry: Option<&'a str>,
    /// Without the registry, the tag and the digest.
    pub repository: &'a str,
    /// All that comes before the tag or the digest.
    pub untagged: &'a str,
    pub tag: Option<&'a str>,
}

api_structs! {
    /// What a registry says of an image.
    pub struct PublishedImage {
        /// Such as `linux/amd64`. Empty if it does not say.
        pub platforms: Vec<String>,
        /// Empty for root.
        pub user: Option<String>,
    }
}

impl<'a> ImageName<'a> {
    /// Whether a kubelet can parse it. The library does not know a registry's IPv6 address.
    pub fn is_valid(image: &str) -> bool {
        let after_address =
            image.strip_prefix('[').and_then(|rest| rest.split_once(']')).map(|(_, rest)| format!("a.b{rest}"));
        image.is_ascii() && after_address.as_deref().unwrap_or(image).parse::<oci_client::Reference>().is_ok()
    }

    pub fn of(image: &'a str) -> Self {
        let name = image.split_once('@').map_or(image, |(name, _)| name);
        let (untagged, tag) = match name.rsplit_once(':') {
            Some((untagged, tag)) if !tag.contains('/') => (untagged, Some(tag)),
            _ => (name, None),
        };
        let in_registry =
            untagged.split_once('/').filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
        let (registry, repository) = in_registry.unzip();
        Self { registry, repository: repository.unwrap_or(untagged), untagged, tag }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_host_is_a_registry() {
        for (image, parts) in [
            ("nginx", (None, "nginx", None)),
            ("team/app:1.2", (None, "team/app", Some("1.2"))),
            ("localhost/app", (Some("localhost"), "app", None)),
            ("reg:5000/team/app:1@sha256:ab", (Some("reg:5000"), "team/app", Some("1"))),
        ] {
            let name = ImageName::of(image);
            assert_eq!((name.registry, name.repository, name.tag), parts);
        }
    }
}
