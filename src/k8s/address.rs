//! Network addresses, as settings and logs write them.

use core::net::IpAddr;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use crate::text::pattern;

/// `main.go:42` has the shape of an address.
const SOURCE_FILES: [&str; 16] =
    ["go", "py", "js", "mjs", "cjs", "ts", "java", "kt", "scala", "cs", "cc", "cpp", "c", "h", "rs", "rb"];
const DEFAULT_PORTS: [(&str, u16); 10] = [
    ("http", 80),
    ("ws", 80),
    ("https", 443),
    ("wss", 443),
    ("postgres", 5432),
    ("postgresql", 5432),
    ("mysql", 3306),
    ("redis", 6379),
    ("mongodb", 27017),
    ("amqp", 5672),
];
/// Their authority is a bucket or a path, not a host.
const WITHOUT_HOST: [&str; 11] = ["s3", "s3a", "gs", "file", "unix", "hf", "pvc", "oci", "docker", "abfs", "sqlite"];
const LONGEST_KEPT_VALUE: usize = 200;
const MOST_ADDRESSES_IN_A_VALUE: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A name in lower case, or an IP address.
    pub host: String,
    pub port: Option<u16>,
}

impl Address {
    pub fn new(host: &str, port: Option<u16>) -> Self {
        Self { host: host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase(), port }
    }

    /// Each URL and each `host:port` in `text`, in order, with where its host and port stand.
    pub fn all_in(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        let shape = pattern!(concat!(
            r#"(?-u:\b)(?:([a-zA-Z][a-zA-Z0-9]*)(?:\+[a-zA-Z0-9]+)?:///?(?:[^ \t\n/"']*@)?)?"#,
            r"(([a-zA-Z0-9](?:[a-zA-Z0-9._-]*[a-zA-Z0-9])?)\.?(?::([0-9]{1,5})(?-u:\b))?)"
        ));
        let text = if text.contains(':') { text } else { "" };
        shape.captures_iter(text).filter_map(move |parts| {
            let (scheme, stated, host) = (parts.get(1).map(|it| it.as_str()), parts.get(2)?, parts.get(3)?.as_str());
            let port = parts.get(4).and_then(|port| port.as_str().parse().ok());
            let (before, after) = (&text[..stated.start()], &text[stated.end()..]);
            let is_address = match scheme {
                Some(scheme) => !WITHOUT_HOST.contains(&scheme) && (scheme == "dns" || !before.ends_with("///")),
                None => {
                    let is_file = host.rsplit_once('.').is_some_and(|(_, ending)| SOURCE_FILES.contains(&ending));
                    let goes_on = pattern!("^[:.][0-9]").is_match(after);
                    port.is_some() && !is_file && !goes_on && !before.ends_with(['$', '{'])
                }
            };
            // What follows the colon is then a variable, so the scheme's port would be wrong.
            let usual = DEFAULT_PORTS.iter().find(|(name, _)| Some(*name) == scheme && !after.starts_with(':'));
            let address = Self::new(host, port.or(usual.map(|(_, port)| *port)));
            // Before an `@` stand a user and a password, whatever they look like.
            let is_login = pattern!(r#"^[^ \t\n,"']*@"#).is_match(after);
            (is_address && is_host(host) && !is_login && !after.starts_with(['$', '{']))
                .then_some((address, stated.range()))
        })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn is_private(&self) -> bool {
        matches!(self.ip(), Some(IpAddr::V4(ip)) if ip.is_private())
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }
}

/// A DNS name or an IP address.
pub fn is_host(text: &str) -> bool {
    let is_name = pattern!("^[a-zA-Z][a-zA-Z0-9_.-]{0,252}$").is_match(text);
    is_name && !matches!(text, "true" | "false" | "none" | "null") || text.parse::<IpAddr>().is_ok()
}

/// Whether a variable, a flag or a key with this name holds a host, as `DB_HOST` does.
pub fn names_a_host(name: &str) -> bool {
    let endings = ["host", "hostname", "addr", "address", "server", "endpoint", "url", "uri", "upstream"];
    let name = name.to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending)) && !name.ends_with("vhost")
}

/// Whether a value has no room for a secret beside its address: no login, no query, and only short words as its path.
pub fn is_only_an_address(value: &str) -> bool {
    let shape = pattern!("^([a-z:+]+://)?[a-zA-Z0-9._-]+(:[0-9]+)?(/[a-z_-]{0,16}[0-9]{0,2}){0,4}$");
    value.len() <= LONGEST_KEPT_VALUE && shape.is_match(value)
}

/// All that nbv keeps of a ConfigMap's data. A value that is nothing but an address or a port stays as it is. Any
/// other becomes the list of the addresses in it, since the rest could be a secret.
pub(super) fn addresses_among(data: &Value) -> Value {
    let kept = data.as_object().into_iter().flatten().filter_map(|(key, value)| {
        let text = value.as_str()?.trim();
        let is_port = key.to_ascii_lowercase().ends_with("port") && text.parse::<u16>().is_ok();
        let addresses = Address::all_in(text).take(MOST_ADDRESSES_IN_A_VALUE);
        let addresses: Vec<String> = addresses.map(|(address, _)| address.to_string()).collect();
        let is_whole = is_port || is_only_an_address(text) && (names_a_host(key) || !addresses.is_empty());
        match is_whole {
            true => Some((key.clone(), Value::from(text))),
            false => (!addresses.is_empty()).then(|| (key.clone(), addresses.into())),
        }
    });
    Value::Object(kept.collect())
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.host.contains(':') => write!(f, "[{}]:{port}", self.host),
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_addresses_and_leaves_their_lookalikes() {
        for (text, expected) in [
            ("postgres://app:s3cr3t@db/shop", "db:5432"),
            ("jdbc:mysql://DB.data.svc:3307/shop?ssl=true", "db.data.svc:3307"),
            ("kafka-0.kafka:9092,kafka-1.kafka:9092", "kafka-0.kafka:9092 kafka-1.kafka:9092"),
            ("proxy_pass http://api;", "api:80"),
            ("dns:///cart:7070", "cart:7070"),
            ("http://api:$(API_PORT)/v1", "api"),
            ("2026-01-02T10:11:12Z main.go:42 at 10:11 in s3://bucket/key, file:///tmp/a, python:3.12", ""),
            ("postgres://app:12345/abc@db/shop app:1234@tcp(db:3306)", "db:3306"),
            ("http://$(HOST):80 ${HOST}:80 $HOST:80", ""),
        ] {
            let found: Vec<String> = Address::all_in(text).map(|(address, _)| address.to_string()).collect();
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_config_map_keeps_nothing_but_addresses() {
        let data = json!({"DB_HOST": "db", "DB_PORT": "5432", "password": "hunter2", "API": "http://api:8080",
            "DSN": "postgres://app:hunter2@db:5432/shop", "HOOK_URL": "https://chat.example/T0A1b2C3d4"});
        let kept = json!({"DB_HOST": "db", "DB_PORT": "5432", "API": "http://api:8080",
            "DSN": ["db:5432"], "HOOK_URL": ["chat.example:443"]});
        assert_eq!(addresses_among(&data), kept);
    }
}
