//! How runtimes and registries word a failed pull.

use super::advice::{
    foreign_binary, invalid_name, never_pull, not_found, plain_http, rate_limited, refused, rejected, throttled,
    unreachable, untrusted, wrong_platform,
};
use super::{AUTH, INVALID_NAME, NEVER_PULL, NOT_FOUND, PULL_FAILED, RATE_LIMITED, TLS, UNREACHABLE, WRONG_PLATFORM};
use crate::rules::log::Window;
use crate::rules::outage::{CERTIFICATE_FAULT, NETWORK_FAULT, SERVER_FAULT};
use crate::rules::{Advice, Input, Matcher, Rule, RuleScope};
use crate::text::Phrases;

/// An error names the step that failed before its cause, so "failed to authorize: ... i/o timeout" is an outage. When
/// several credentials are tried, the one that got in and found no such tag outranks the refusal of the others.
pub const PULL_RULES: &[Rule] = &[
    Rule {
        cause: NEVER_PULL,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["pull policy of never", "errimageneverpull"]),
        advice: Advice::FromPull(never_pull),
        example: r#"Container image "reg.example/app:1" is not present with pull policy of Never"#,
    },
    Rule {
        cause: INVALID_NAME,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "invalid reference format",
            "couldn't parse image",
            "must be lowercase",
            "invalid checksum digest",
            "invalidimagename",
            "short name mode is enforcing",
            "short-name *did not resolve",
            "short-name resolution enforced",
        ]),
        advice: Advice::FromPull(invalid_name),
        example: "couldn't parse image name: invalid reference format",
    },
    Rule {
        cause: WRONG_PLATFORM,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "no match for platform",
            "no matching manifest for",
            "no image found in * for architecture",
            "cannot be used on this platform",
        ]),
        advice: Advice::FromPull(|cx, pull| wrong_platform(cx, pull.image)),
        example: "no match for platform in manifest: not found",
    },
    Rule {
        cause: RATE_LIMITED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["pull qps exceeded"]),
        advice: Advice::FromPull(throttled),
        example: "pull QPS exceeded",
    },
    Rule {
        cause: RATE_LIMITED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "toomanyrequests*",
            "too many requests",
            "rate limit*",
            "rate exceeded",
            "data limit exceeded",
            "quota exceeded for quota metric",
            "over the account limit",
            "status: 429",
            "status code 429",
            "status code: 429",
        ]),
        advice: Advice::FromPull(rate_limited),
        example: "toomanyrequests: You have reached your pull rate limit",
    },
    Rule {
        cause: TLS,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["server gave http response to https client", "does not look like a tls handshake"]),
        advice: Advice::FromPull(plain_http),
        example: "http: server gave HTTP response to HTTPS client",
    },
    Rule {
        cause: TLS,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(CERTIFICATE_FAULT),
        advice: Advice::FromPull(untrusted),
        example: "x509: certificate signed by unknown authority",
    },
    Rule {
        cause: PULL_FAILED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "source image rejected",
            "signaturevalidationfailed",
            "rejected by policy",
            "due to configured policy",
            "is blocked in",
            "is no longer supported since containerd",
            "schema 1 images",
            "manifest version 2, schema 1",
            "unexpected commit digest",
            "failed size validation",
            "failed to extract layer",
            "failed to register layer",
            "unsupported media type",
            "max depth exceeded",
        ]),
        advice: Advice::FromPull(rejected),
        example: "Source image rejected: A signature was required, but no signature exists",
    },
    // A proxy's page, in place of the registry's answer.
    Rule {
        cause: UNREACHABLE,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["unexpected media type text/html", "invalid character '<'"]),
        advice: Advice::FromPull(unreachable),
        example: "code = NotFound desc = unexpected media type text/html for sha256:0a1b: not found",
    },
    Rule {
        cause: NOT_FOUND,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "manifest unknown",
            "name unknown",
            "blob unknown",
            "code = notfound",
            "manifest for * not found",
            "was deleted or has expired",
            "requested image not found",
            "not known to",
            "does not exist in the registry",
            "artifact *not found",
        ]),
        advice: Advice::FromPull(not_found),
        example: "reading manifest 1 in reg.example/app: manifest unknown",
    },
    Rule {
        cause: UNREACHABLE,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Groups(&[NETWORK_FAULT, SERVER_FAULT, INTERRUPTED]),
        advice: Advice::FromPull(unreachable),
        example: "failed to authorize: dial tcp 192.0.2.1:443: i/o timeout",
    },
    Rule {
        cause: AUTH,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "unauthorized*",
            "forbidden*",
            "*denied*",
            "authentication required",
            "authentication is required",
            "authorization failed",
            "no basic auth credentials",
            "invalid username/password",
            "bad credentials",
            "not authorized",
            "needed permissions",
            "payment required",
            "incorrect repository format",
            "status code 401",
            "status code 403",
            "status: 401",
            "status: 403",
        ]),
        advice: Advice::FromPull(refused),
        example: "failed to authorize: 401 Unauthorized",
    },
    Rule {
        cause: NOT_FOUND,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["not found", "status code 404", "status: 404"]),
        advice: Advice::FromPull(not_found),
        example: "reg.example/app:1: not found",
    },
];

/// A single-platform image pulls anywhere, and only fails once it runs.
pub const PLATFORM_RULES: &[Rule] = &[Rule {
    cause: WRONG_PLATFORM,
    inputs: &[Input::Log(Window::FinalError), Input::Start],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(&[
        "exec format error",
        "cpu does not support x86-64-v*",
        "does not match the host operating system",
    ]),
    advice: Advice::FromText(foreign_binary),
    example: "exec /usr/local/bin/python: exec format error",
}];

const INTERRUPTED: Phrases = &[
    "deadline exceeded",
    "context canceled",
    "registry is unavailable",
    "registryunavailable",
    "short read",
    "unexpected eof",
    "request canceled",
];
