//! The HTTP stack under [`super::Cluster`].

use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::{Body, ConfigExt};
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

/// kube's own stack leaves Nagle's algorithm on, which holds each connection's first request back by 40 ms.
/// It is still the one to use behind a proxy.
pub fn build(mut config: Config) -> Result<kube::Client, kube::Error> {
    // kube would otherwise retry 15 times by itself and obey Retry-After uncapped.
    config.default_retry = false;
    if config.proxy_url.is_some() {
        return config.try_into();
    }
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    let connector = config.rustls_https_connector_with_connector(connector)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, config.default_namespace))
}
