//! Reads an image's labels from its registry. It asks without credentials, because nbv reads no Secret.

use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol, linux_amd64_resolver};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::Value;

use super::error::root_cause;

/// The answer only picks between two strategies, so it is not worth a long wait.
const DEADLINE: Duration = Duration::from_secs(4);

/// The error is the reason, for a person.
pub async fn labels(image: &str, is_insecure: bool) -> Result<Value, String> {
    let reference: Reference = image.parse().map_err(|_| "it is not a valid image reference".to_owned())?;
    let read = async {
        match config(&reference, ClientProtocol::Https, is_insecure).await {
            Err(_) if is_insecure => config(&reference, ClientProtocol::Http, is_insecure).await,
            outcome => outcome,
        }
    };
    let silent = |_| format!("{} did not answer within {}s", reference.registry(), DEADLINE.as_secs());
    let config = tokio::time::timeout(DEADLINE, read).await.map_err(silent)??;
    Ok(config["config"]["Labels"].clone())
}

async fn config(
    reference: &Reference,
    protocol: ClientProtocol,
    accept_invalid_certificates: bool,
) -> Result<Value, String> {
    // The default would pick the platform that nbv runs on, which may be macOS.
    let platform_resolver = Some(Box::new(linux_amd64_resolver) as _);
    let settings = ClientConfig { protocol, accept_invalid_certificates, platform_resolver, ..ClientConfig::default() };
    let failed = |error: &dyn std::error::Error| format!("cannot read {}: {}", reference.registry(), root_cause(error));
    let client = Client::try_from(settings).map_err(|error| failed(&error))?;
    let (.., config) =
        client.pull_manifest_and_config(reference, &RegistryAuth::Anonymous).await.map_err(|error| failed(&error))?;
    serde_json::from_str(&config).map_err(|error| failed(&error))
}
