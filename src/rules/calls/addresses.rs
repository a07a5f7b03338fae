//! Takes the address out of a client's error.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::k8s::{Address, is_host};
use crate::text::{pattern, says};

/// Wordings that a plain `host:port` or URL does not cover. `HOST` and `PORT` stand for what they capture.
const SHAPES: [&str; 18] = [
    // Go
    "lookup HOST(?: on |: )",
    // urllib3, and asyncio's tuple
    "host='HOST', port=PORT",
    r"\('HOST', PORT",
    // libpq and pgx
    r#"(?:server at|on host) "HOST"(?: \([^)]*\))?(?:, port PORT)?"#,
    "host=HOST(?: port=PORT)?",
    // curl, netcat, ssh and SQL Server's drivers
    r"(?:to|host) HOST,?(?: \([^)]*\))? port PORT",
    // Java's InetSocketAddress, resolved or not
    "[ (\\[]HOST/(?:[0-9.]{7,15}|<unresolved>):PORT",
    r"UnknownHostException: (?:Failed to resolve |Unable to resolve host )?HOST(?::|$| *[\])])",
    // Thrift
    "Host: HOST Port: PORT",
    // Node
    "(?:ENOTFOUND|EAI_AGAIN) HOST",
    // curl, wget, MySQL, nginx and others that quote the name
    "resolve host(?:name)?:? HOST(?:$|[:;)]| \\()",
    r#"(?:resolve|address|host|host name|server on|in upstream) \\?['"‘]HOST(?::PORT)?\\?['"’]"#,
    "[Uu]nknown host:? HOST",
    "HOST could not be resolved",
    "can't find HOST",
    "getaddrinfo for HOST",
    // BusyBox wget, and Envoy's cluster name
    r"remote host \(HOST\)",
    r"outbound\|PORT\|[a-z0-9-]*\|HOST",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let expand = |shape: &str| {
        shape.replace("HOST", "(?<host>[a-zA-Z0-9][a-zA-Z0-9._-]*)").replace("PORT", "(?<port>[0-9]{1,5})")
    };
    SHAPES.iter().map(|shape| Regex::new(&expand(shape)).expect("a valid pattern")).collect()
});

/// Names come before IP addresses, and one that lacks a port takes that of its namesake or of an IP address.
pub fn in_line(line: &str) -> Vec<Address> {
    // gRPC's prefix, the resolver, the caller's own end, and the request that nginx or a JSON logger was serving.
    let others = pattern!(concat!(
        r#" on [0-9.\[\]:a-f]+:53|ipv4:|read udp [^ ]+|[0-9.]+:[0-9]+->|(?:, host|referrer|request): "[^"]*""#,
        r#"|"(?:host|hostname|caller|source|remote_addr|referer)": ?"[^"]*""#
    ));
    let line = others.replace_all(line, " on ");
    let shaped = PATTERNS.iter().filter_map(|shape| {
        let parts = shape.captures(&line)?;
        let host = Some(parts.name("host")?.as_str()).filter(|host| is_host(host))?;
        Some(Address::new(host, parts.name("port").and_then(|port| port.as_str().parse().ok())))
    });
    let mut found: Vec<Address> = shaped
        .chain(Address::all_in(&line).filter(|(_, range)| !is_position(&line, range)).map(|(address, _)| address))
        .collect();
    let ipv6_loopback = pattern!(r"(?:\[::1\]| ::1):([0-9]{1,5})").captures(&line);
    found.extend(ipv6_loopback.map(|parts| Address::new("localhost", parts[1].parse().ok())));
    let mut addresses: Vec<Address> = Vec::new();
    for address in &found {
        let is_alike = |other: &&Address| other.host == address.host || other.ip().is_some() != address.ip().is_some();
        let port = address.port.or_else(|| found.iter().filter(is_alike).find_map(|other| other.port));
        if addresses.iter().all(|known| known.host != address.host) {
            addresses.push(Address { port, ..address.clone() });
        }
    }
    addresses.sort_by_key(|address| address.ip().is_some());
    addresses
}

/// Loggers write `NetworkClient:748 - ` and `app:sync:42`, and loops `attempt:2`.
fn is_position(line: &str, range: &Range<usize>) -> bool {
    let (before, stated) = (&line[..range.start], &line[range.clone()]);
    let is_in_url = before.ends_with(['/', '@']) || before.ends_with("dns:");
    !is_in_url
        && (before.ends_with(':') || pattern!("[A-Z]|:[0-9]$").is_match(stated))
        && !stated.starts_with(|c: char| c.is_ascii_digit())
}

/// The address in a line next to an error, if that line is about the same call.
pub fn beside(line: &str) -> Vec<Address> {
    let about_a_call = &["connecting to", "calling", "is the server running", "failed", "error", "trying", "cannot"];
    if says(line, about_a_call) { in_line(line) } else { Vec::new() }
}

/// `waiting for db`.
pub fn awaited(line: &str) -> Option<Address> {
    let shape = pattern!("(?:[Ww]aiting (?:for|on)|reach|connect(?:ing)? to) (?:the |service )?([a-z][a-z0-9.-]*)");
    Some(Address::new(shape.captures(line)?.get(1)?.as_str(), None))
}
