//! The HTTP stack under [`super::Cluster`].
//!
//! kube's own runs a credential plugin up to three times, and leaves Nagle's algorithm on, which holds each
//! connection's first request back by 40 ms.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::Config;
use kube::client::middleware::AuthLayer;
use kube::client::{Body, ConfigExt};
use percent_encoding::percent_decode_str;
use tower::{BoxError, Service, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

pub fn build(mut config: Config) -> Result<kube::Client, kube::Error> {
    let auth = config.auth_layer()?;
    // A plugin that gave a token would be run again, to see if it gives a certificate.
    if auth.is_some() {
        (config.auth_info.exec, config.auth_info.auth_provider) = (None, None);
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    match config.proxy_url.clone() {
        None => over(tcp, config, auth),
        Some(proxy) => match proxy.scheme_str() {
            Some("http") => over(tunnel(proxy, tcp), config, auth),
            Some("https") => over(tunnel(proxy, config.rustls_https_connector_with_connector(tcp)?), config, auth),
            _ => over(socks(proxy, tcp), config, auth),
        },
    }
}

fn tunnel<C>(proxy: Uri, connector: C) -> Tunnel<C> {
    let login = login_of(&proxy).and_then(|(user, password)| {
        HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode([user, password].join(&b':')))).ok()
    });
    login.into_iter().fold(Tunnel::new(proxy, connector), Tunnel::with_auth)
}

fn socks<C>(proxy: Uri, connector: C) -> SocksV5<C> {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let login = login_of(&proxy).into_iter();
    login.fold(SocksV5::new(proxy, connector), |socks, (user, password)| socks.with_auth(text(user), text(password)))
}

fn login_of(proxy: &Uri) -> Option<(Vec<u8>, Vec<u8>)> {
    let (login, _) = proxy.authority()?.as_str().split_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    Some((percent_decode_str(user).collect(), percent_decode_str(password).collect()))
}

fn over<C>(connector: C, config: Config, auth: Option<AuthLayer>) -> Result<kube::Client, kube::Error>
where
    C: Service<Uri> + Clone + Send + Sync + 'static,
    C::Response: Connection + hyper::rt::Read + hyper::rt::Write + Send + Unpin,
    C::Future: Send,
    C::Error: Into<BoxError>,
{
    let connector = config.rustls_https_connector_with_connector(connector)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(auth)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(kube::Client::new(service, config.default_namespace))
}
