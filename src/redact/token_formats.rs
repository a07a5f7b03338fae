//! Secrets that their own shape gives away: keys, vendors' tokens, URL passwords and auth headers.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::names::{is_placeholder, looks_random};

struct TokenFormat {
    /// The pattern is only compiled, and tried, on text that holds one of these in any case.
    hints: &'static [&'static str],
    /// The first group that took part is the secret, or else the whole match.
    pattern: LazyLock<Regex>,
    confirms: fn(&str) -> bool,
}

macro_rules! token_format {
    ($hints:expr, $confirms:expr, $($pattern:literal),+) => {
        TokenFormat {
            hints: &$hints,
            pattern: LazyLock::new(|| Regex::new(concat!($($pattern),+)).unwrap()),
            confirms: $confirms,
        }
    };
}

static TOKEN_FORMATS: [TokenFormat; 12] = [
    // A key's lines may be cut off at either end by a log's tail, or escaped inside JSON.
    token_format!(
        ["PRIVATE KEY"],
        |body| body.trim() != super::MARK,
        r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----[ \t\n]*(?:",
        r"((?s:.*?))[ \t\n]*-----END |((?:[A-Za-z0-9+/=\\]{16,}[ \t\n]+)*[A-Za-z0-9+/=\\]{16,}))",
        r"|\A((?:[A-Za-z0-9+/=]+\n)*[A-Za-z0-9+/=]+)\n-----END [A-Z0-9 ]*PRIVATE KEY"
    ),
    token_format!(["eyJ"], |_| true, r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*"),
    token_format!(
        [
            "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_", "glpat-", "gldt-", "glrt-", "sha256~", "xox", "ya29.",
            "hvs."
        ],
        |_| true,
        r"gh[pousr]_[A-Za-z0-9]{16,}|(?:github|dckr)_pat_[A-Za-z0-9_-]{16,}|sha256~[A-Za-z0-9_-]{16,}",
        r"|(?-u:\b)(?:gl(?:pat|dt|rt)-|xox[abeprs]-|ya29\.|hvs\.)[A-Za-z0-9_-]{16,}"
    ),
    token_format!(
        ["AKIA", "ASIA", "AIza", "hf_", "npm_", "pypi-Ag", "k_live_", "k_test_", "hooks.slack"],
        |_| true,
        r"(?-u:\b)(?:(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}|(?:hf|npm)_[A-Za-z0-9]{30,}",
        r"|pypi-Ag[A-Za-z0-9_-]{30,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,})|hooks\.slack\.com/services/([A-Za-z0-9/]{20,})"
    ),
    token_format!(
        ["sk-"],
        looks_random,
        r"(?-u:\b)sk-(?:(?:proj|ant|svcacct|admin|or)-[A-Za-z0-9_-]{24,}|[A-Za-z0-9]{20,})"
    ),
    // `image:tag@sha256:` and `host:5000/path@ref` hold no password.
    token_format!(
        ["://", "@tcp("],
        |password| !is_placeholder(password),
        r#"://[^\s/:"'<>]*:([^\s/"'<>]+|[^\s/"'<>@0-9][^\s"'<>@]*)@(?:[^s\s]|s[^h]|sh[^a]|sha[^0-9])"#,
        r#"|://([A-Za-z0-9_~%.-]{20,})(?::x-oauth-basic|:)?@|[A-Za-z0-9_]:([^\s/:"']+)@tcp\("#
    ),
    token_format!(
        ["authorization", "cookie"],
        |value| !is_placeholder(value),
        r#"(?i-u:authorization\\?["']?\]? *[:=] *\[?\\?["']?(?:basic|bearer|token|negotiate|apikey) +)([^\s"'\\\],]+)"#,
        r#"|(?i-u:cookie\\?["']?: *\\?["']?)[A-Za-z0-9_.-]+=([^\n"'\\]+)"#
    ),
    token_format!(
        ["bearer "],
        |value| looks_random(value) || value.len() >= 24,
        r"(?i-u:bearer) +([A-Za-z0-9._~+/-]{8,}=*)"
    ),
    token_format!(
        ["curl ", "login ", "sshpass ", "mysql", "creds"],
        |value| !is_placeholder(value),
        r#"(?:curl [^\n|;]*?(?:-u|--user)|--(?:src-|dest-)?creds)[ =]["']?[^\s:"']+:([^\s"'\\]+)"#,
        r#"|(?:login [^\n|;&]*?|sshpass )-p[ =]["']?([^\s"'\\]+)|mysql[a-z]* (?:[^\n|;&]*? )?-p([^\s"'\\]+)"#
    ),
    token_format!(
        ["redis-cli", "valkey-cli", "keydb-cli"],
        |value| !is_placeholder(value),
        r#"(?:redis|valkey|keydb)-cli (?:[^\n|;&]*? )?(?:-a|--pass) +(?:"([^\n"]+)"|'([^\n']+)'|([^\s"'\\;]+))"#
    ),
    // Oracle's `user/password@host:port`. In `team/image@sha256:1a`, no port follows the colon.
    token_format!(
        ["@"],
        |password| !is_placeholder(password),
        r#"(?:^|[\s"'=:])[A-Za-z][A-Za-z0-9_#]*/([^\s/@:"']+)@(?://|\(|[A-Za-z0-9_.-]+:[0-9]{2,5}(?:[/:\s"']|$))"#,
        r#"|(?:sqlplus (?:-[A-Za-z]+ )*|jdbc:oracle:[a-z]+:)[A-Za-z0-9_#]+/([^\s/@"']+)@"#
    ),
    // Whoever has the address of a chat's hook can post to it. An admission webhook's path is in lower case.
    token_format!(
        ["hooks/"],
        |path| path.contains(char::is_uppercase) && !is_placeholder(path),
        r#"://[^\s"']*?/(?:web)?hooks/([A-Za-z0-9_/-]{8,})"#
    ),
];

pub fn find(text: &str) -> Vec<Range<usize>> {
    static HINTS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let hints = TOKEN_FORMATS
            .iter()
            .enumerate()
            .flat_map(|(index, token_format)| token_format.hints.iter().map(move |hint| (*hint, index)));
        let (hints, token_formats): (Vec<&str>, Vec<usize>) = hints.unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(hints).unwrap(), token_formats)
    });
    let (hints, format_of_hint) = &*HINTS;
    let mut is_hinted = [false; TOKEN_FORMATS.len()];
    hints.find_overlapping_iter(text).for_each(|hint| is_hinted[format_of_hint[hint.pattern()]] = true);
    let hinted = TOKEN_FORMATS.iter().zip(is_hinted).filter(|(_, is_hinted)| *is_hinted);
    hinted.flat_map(|(token_format, _)| token_format.find(text)).collect()
}

impl TokenFormat {
    fn find(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let secrets = self.pattern.captures_iter(text).filter_map(|groups| groups.iter().flatten().take(2).last());
        secrets.filter(|secret| (self.confirms)(secret.as_str())).map(|secret| secret.range())
    }
}
