//! Reads what a registry says of an image. It asks without credentials, because nbv reads no Secret.

use std::cell::OnceCell;
use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol, linux_amd64_resolver};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{ImageIndexEntry, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::error::{is_while_connecting, root_cause};
use crate::k8s::PublishedImage;

/// Without the answer nbv says so and goes on, so it is not worth a long wait.
const DEADLINE: Duration = Duration::from_secs(4);
const MAX_IN_FLIGHT: usize = 16;
const MOST_TAGS: usize = 1000;

pub struct Registries {
    is_insecure: bool,
    /// For HTTPS and for HTTP. Making one reads the machine's certificates, which takes a while.
    clients: [OnceCell<Client>; 2],
    in_flight: Semaphore,
}

/// Each holds the reason, for a person.
#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("{0}")]
    Absent(String),
    #[error("{0}")]
    Login(String),
    #[error("{0}")]
    Failed(String),
}

impl Default for Registries {
    fn default() -> Self {
        Self::new(false)
    }
}

impl Registries {
    pub fn new(is_insecure: bool) -> Self {
        Self { is_insecure, clients: Default::default(), in_flight: Semaphore::new(MAX_IN_FLIGHT) }
    }

    pub async fn labels(&self, image: &str) -> Result<Value, RegistryError> {
        let read = async |client: &Client, reference: &Reference| {
            let (.., config) = client.pull_manifest_and_config(reference, &RegistryAuth::Anonymous).await?;
            Ok(serde_json::from_str::<Value>(&config)?["config"]["Labels"].clone())
        };
        self.ask(image, read).await
    }

    pub async fn image(&self, image: &str) -> Result<PublishedImage, RegistryError> {
        self.ask(image, published).await
    }

    pub async fn tags(&self, image: &str) -> Result<Vec<String>, RegistryError> {
        let read = async |client: &Client, reference: &Reference| {
            Ok(client.list_tags(reference, &RegistryAuth::Anonymous, Some(MOST_TAGS), None).await?.tags)
        };
        self.ask(image, read).await
    }

    async fn ask<T>(
        &self,
        image: &str,
        read: impl AsyncFn(&Client, &Reference) -> Result<T, OciDistributionError>,
    ) -> Result<T, RegistryError> {
        let reference: Reference =
            image.parse().map_err(|_| RegistryError::Failed("it is not a valid image reference".to_owned()))?;
        let (_slot, registry) = (self.in_flight.acquire().await, reference.registry());
        let read = async {
            match read(self.client(ClientProtocol::Https)?, &reference).await {
                // What a registry has answered over TLS stands.
                Err(error) if self.is_insecure && is_while_connecting(&error) => {
                    read(self.client(ClientProtocol::Http)?, &reference).await
                }
                outcome => outcome,
            }
        };
        let silent = |_| RegistryError::Failed(format!("{registry} did not answer within {}s", DEADLINE.as_secs()));
        tokio::time::timeout(DEADLINE, read).await.map_err(silent)?.map_err(|error| classify(&error, registry))
    }

    fn client(&self, protocol: ClientProtocol) -> Result<&Client, OciDistributionError> {
        let cell = &self.clients[usize::from(protocol == ClientProtocol::Http)];
        if let Some(client) = cell.get() {
            return Ok(client);
        }
        // The default would pick the platform that nbv runs on, which may be macOS.
        let platform_resolver = Some(Box::new(linux_amd64_resolver) as _);
        let accept_invalid_certificates = self.is_insecure;
        let settings =
            ClientConfig { protocol, accept_invalid_certificates, platform_resolver, ..ClientConfig::default() };
        let client = Client::try_from(settings)?;
        Ok(cell.get_or_init(|| client))
    }
}

async fn published(client: &Client, reference: &Reference) -> Result<PublishedImage, OciDistributionError> {
    let name = |entry: &ImageIndexEntry| entry.platform.as_ref().map(|it| format!("{}/{}", it.os, it.architecture));
    let (mut manifest, mut platforms) =
        (client.pull_manifest(reference, &RegistryAuth::Anonymous).await?.0, Vec::new());
    if let OciManifest::ImageIndex(index) = &manifest {
        // Signatures and attestations are listed as `unknown/unknown`.
        let runs = || index.manifests.iter().filter(|entry| name(entry).is_some_and(|it| !it.starts_with("unknown")));
        platforms.extend(runs().filter_map(name));
        platforms.dedup();
        let digest = linux_amd64_resolver(&index.manifests).or(runs().next().map(|entry| entry.digest.clone()));
        let Some(one) = digest.map(|digest| reference.clone_with_digest(digest)) else {
            return Ok(PublishedImage::default());
        };
        // A mirror may hold only some of the platforms that the index lists.
        match client.pull_manifest(&one, &RegistryAuth::Anonymous).await {
            Ok((found, _)) => manifest = found,
            Err(_) => return Ok(PublishedImage { platforms, user: None }),
        }
    }
    let OciManifest::Image(manifest) = manifest else { return Ok(PublishedImage { platforms, user: None }) };
    let mut bytes = Vec::new();
    client
        .pull_blob(reference, &manifest.config, &mut bytes)
        .await
        .map_err(|error| OciDistributionError::GenericError(Some(root_cause(&error))))?;
    let config: Value = serde_json::from_slice(&bytes)?;
    if let (true, Some(os), Some(architecture)) =
        (platforms.is_empty(), config["os"].as_str(), config["architecture"].as_str())
    {
        platforms.push(format!("{os}/{architecture}"));
    }
    Ok(PublishedImage { platforms, user: Some(config["config"]["User"].as_str().unwrap_or_default().to_owned()) })
}

/// Only a registry's own word shows that an image is absent. A proxy or a web server answers 404 too.
fn classify(error: &OciDistributionError, registry: &str) -> RegistryError {
    use OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
    let why = format!("{registry} cannot be asked: {}", root_cause(error));
    match error {
        OciDistributionError::RegistryError { envelope, .. } => match envelope.errors.first() {
            Some(it)
                if matches!(
                    it.code,
                    OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound
                ) =>
            {
                RegistryError::Absent(if it.message.is_empty() { "not found".to_owned() } else { it.message.clone() })
            }
            Some(it) if matches!(it.code, OciErrorCode::Denied | OciErrorCode::Unauthorized) => {
                RegistryError::Login(why)
            }
            Some(it) => RegistryError::Failed(format!("{registry} says: {}", it.message)),
            None => RegistryError::Failed(why),
        },
        AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 403, .. } => {
            RegistryError::Login(why)
        }
        _ => RegistryError::Failed(why),
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpListener;

    use super::*;

    /// An image in a registry that has no TLS, and refuses everything.
    fn image() -> String {
        #[allow(deprecated, reason = "it is the provider that `run` installs")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let image = format!("{}/app:1", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let reply = b"HTTP/1.1 500 Error\r\nconnection: close\r\ncontent-length: 10\r\n\r\nplain HTTP";
                let _ = (stream.read(&mut [0; 8192]), stream.write_all(reply));
            }
        });
        image
    }

    #[tokio::test]
    async fn only_an_insecure_registry_is_asked_over_plain_http() {
        let why = async |is_insecure| Registries::new(is_insecure).labels(&image()).await.unwrap_err().to_string();
        assert!(why(true).await.contains("plain HTTP"));
        assert!(!why(false).await.contains("plain HTTP"));
    }

    #[tokio::test]
    async fn a_refusal_is_not_taken_for_a_lack_of_tls() {
        let (reference, registries) = (image().parse().unwrap(), Registries::new(true));
        let refusal = published(registries.client(ClientProtocol::Http).unwrap(), &reference).await.unwrap_err();
        assert!(!is_while_connecting(&refusal), "{refusal}");
    }
}
