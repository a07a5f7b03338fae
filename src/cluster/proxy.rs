//! Picks the proxy as kubectl does: the kubeconfig's `proxy-url`, or else by the rules of Go's `httpproxy`.

use std::net::IpAddr;

use http::Uri;
use ipnet::IpNet;

use crate::failure::Failure;

const SOCKS_PORT: u16 = 1080;

pub struct Proxy {
    /// May hold a login.
    pub url: Uri,
    /// The setting that names it.
    pub setting: &'static str,
}

impl Proxy {
    /// `variable` reads the environment, and gives `None` for an empty value.
    pub fn for_server(
        server: &Uri,
        configured: Option<String>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, Failure> {
        let first = |names: [&'static str; 2]| names.into_iter().find_map(|name| Some((name, variable(name)?)));
        let (names, default_port) = match server.scheme_str() {
            Some("https") => (["HTTPS_PROXY", "https_proxy"], 443),
            _ => (["HTTP_PROXY", "http_proxy"], 80),
        };
        let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let (_, exceptions) = first(["NO_PROXY", "no_proxy"]).unwrap_or_default();
        let is_direct = is_direct(&host, server.port_u16().unwrap_or(default_port), &exceptions.to_lowercase());
        let chosen = configured.map(|url| ("the kubeconfig's proxy-url", url)).or(first(names).filter(|_| !is_direct));
        let Some((setting, text)) = chosen else { return Ok(None) };
        // The text stays out of the message, because it may hold a password.
        let url = parse(&text).ok_or_else(|| {
            let next_step = "write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT";
            Failure::cannot_check(format!("{setting} is not the address of a proxy"), next_step)
        })?;
        Ok(Some(Self { url, setting }))
    }
}

impl std::fmt::Display for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the proxy {} (from {})", without_login(&self.url), self.setting)
    }
}

/// An address that is safe to show and to store.
pub fn without_login(url: &Uri) -> String {
    let host = url.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
    format!("{}://{host}{}", url.scheme_str().unwrap_or("http"), url.path().trim_end_matches('/'))
}

fn parse(text: &str) -> Option<Uri> {
    let (scheme, rest) = text.trim().split_once("://").unwrap_or(("http", text.trim()));
    let scheme = ["http", "https", "socks5", "socks5h"].into_iter().find(|it| it.eq_ignore_ascii_case(scheme))?;
    // The login ends at the last `@`, where kube would end it at the first.
    let login_end = rest.rfind('@').unwrap_or(0);
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"%:".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let login: String = rest[..login_end].bytes().map(escape).collect();
    let url: Uri = format!("{scheme}://{login}{}", &rest[login_end..]).parse().ok()?;
    let authority = url.authority().filter(|authority| !authority.host().is_empty())?;
    match scheme.starts_with("socks") && authority.port().is_none() {
        true => format!("{scheme}://{authority}:{SOCKS_PORT}").parse().ok(),
        false => Some(url),
    }
}

fn is_direct(host: &str, port: u16, exceptions: &str) -> bool {
    let address = host.parse().ok().map(|address: IpAddr| address.to_canonical());
    let covers = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
        let (name, only_port) = with_port.unwrap_or((entry, ""));
        let is_host = match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(listed) => address == Some(listed.to_canonical()),
            Err(_) if name.is_empty() || address.is_some() => false,
            Err(_) => match name.strip_prefix("*.").or(name.strip_prefix('.')) {
                Some(parent) => host.ends_with(&format!(".{parent}")),
                None => host == name || host.ends_with(&format!(".{name}")),
            },
        };
        entry == "*" || is_host && (only_port.is_empty() || only_port == port.to_string())
    };
    host == "localhost"
        || address.is_some_and(|it| it.is_loopback())
        || exceptions.split(',').map(str::trim).any(covers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, exceptions, expected) in [
            ("api.example.com", "example.com", true),
            ("example.com", "other, example.com ,", true),
            ("badexample.com", "example.com", false),
            ("api.example.com", ".example.com", true),
            ("example.com", ".example.com", false),
            ("api.example.com", "*.example.com:6443", true),
            ("example.com", "*.example.com", false),
            ("example.com", "example.com:443", false),
            ("example.com", "a,*", true),
            ("example.com", ",:6443,10.0.0.0/99", false),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("10.1.2.3", "2.3", false),
            ("fd00::1", "fd00:0::1", true),
            ("fd00::1", "[fd00::1]:6443", true),
            ("fd00::1", "[fd00::1]:443", false),
            ("localhost", "", true),
            ("::1", "", true),
        ] {
            assert_eq!(is_direct(host, 6443, exceptions), expected, "{host} with {exceptions}");
        }
    }

    #[test]
    fn a_socks_proxy_has_its_own_default_port() {
        let port = |text| parse(text).unwrap().port_u16();
        assert_eq!(
            [port("socks5://me:1@proxy"), port("socks5h://[::1]/"), port("socks5://proxy:9")],
            [1080, 1080, 9].map(Some)
        );
    }

    #[test]
    fn a_login_is_never_shown_whatever_it_holds() {
        for text in ["me:p@ss/w#rd@proxy:3128", "HTTP://me:secret@proxy:3128/", "proxy:3128"] {
            assert_eq!(without_login(&parse(text).unwrap()), "http://proxy:3128");
        }
        assert_eq!((parse("ftp://proxy"), parse("http://")), (None, None));
    }
}
