//! Reads an image's labels from its registry. It asks without credentials, because nbv reads no Secret.

use std::time::Duration;

use oci_client::client::{ClientConfig, ClientProtocol, linux_amd64_resolver};
use oci_client::errors::OciDistributionError;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::Value;

use super::error::{is_while_connecting, root_cause};

/// The answer only picks between two strategies, so it is not worth a long wait.
const DEADLINE: Duration = Duration::from_secs(4);

/// The error is the reason, for a person.
pub async fn labels(image: &str, is_insecure: bool) -> Result<Value, String> {
    let reference: Reference = image.parse().map_err(|_| "it is not a valid image reference".to_owned())?;
    let read = async {
        match config(&reference, ClientProtocol::Https, is_insecure).await {
            // What a registry has answered over TLS stands.
            Err(error) if is_insecure && is_while_connecting(&error) => {
                config(&reference, ClientProtocol::Http, is_insecure).await
            }
            outcome => outcome,
        }
    };
    let silent = |_| format!("{} did not answer within {}s", reference.registry(), DEADLINE.as_secs());
    let config = tokio::time::timeout(DEADLINE, read).await.map_err(silent)?;
    let config = config.map_err(|error| format!("cannot read {}: {}", reference.registry(), root_cause(&error)))?;
    Ok(config["config"]["Labels"].clone())
}

async fn config(
    reference: &Reference,
    protocol: ClientProtocol,
    accept_invalid_certificates: bool,
) -> Result<Value, OciDistributionError> {
    // The default would pick the platform that nbv runs on, which may be macOS.
    let platform_resolver = Some(Box::new(linux_amd64_resolver) as _);
    let settings = ClientConfig { protocol, accept_invalid_certificates, platform_resolver, ..ClientConfig::default() };
    let (.., config) =
        Client::try_from(settings)?.pull_manifest_and_config(reference, &RegistryAuth::Anonymous).await?;
    Ok(serde_json::from_str(&config)?)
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
        assert!(labels(&image(), true).await.unwrap_err().contains("plain HTTP"));
        assert!(!labels(&image(), false).await.unwrap_err().contains("plain HTTP"));
    }

    #[tokio::test]
    async fn a_refusal_is_not_taken_for_a_lack_of_tls() {
        let refusal = config(&image().parse().unwrap(), ClientProtocol::Http, true).await.unwrap_err();
        assert!(!is_while_connecting(&refusal), "{refusal}");
    }
}
