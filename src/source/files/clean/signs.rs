//! What shows that a line is kubectl's output, and where in the line that output starts.

use std::sync::LazyLock;

use regex::Regex;

use super::super::noise;
use crate::text::pattern;

/// No prefix is longer, and no sign.
const LOOKED_AT: usize = 512;
const AGE: &str = "(?:[0-9]+[smhdy][0-9smh]*|<unknown>|<invalid>)";

/// No other program writes these.
const SURE: &str = concat!(
    r#"apiVersion: "?[a-z0-9./-]*v[0-9][a-z0-9]*"?$|"apiVersion" ?: ?"[a-z0-9./-]*",?$|\[?\{ ?"(?:apiVersion|kind)": ?""#,
    r#"|"?(?:containerStatuses|initContainerStatuses)"?:(?: \[)?$|Restart Count:[ \t]+[0-9]+$"#,
    r"|Type[ \t]+Reason[ \t]+Age[ \t]+From|(?:EVENT +)?(?:NAMESPACE +)?(?:NAME {2,}[A-Z-]{3,}|LAST SEEN +TYPE)",
    r"|[$+] (?:kubectl|oc) [a-z-]",
);
/// An application may write one of these, but hardly two.
const LIKELY: &str = concat!(
    r#""?(?:metadata|spec|status|conditions|containers|items|lastState|state|waiting|terminated)"?:(?: [\[{])?$"#,
    r#"|"?(?:kind|restartCount|exitCode|qosClass|imageID|imagePullPolicy|containerID|resourceVersion)"?: [^ ]+$"#,
    r#"|"?(?:lastTransitionTime|lastProbeTime|startTime|creationTimestamp|lastTimestamp)"?: [^ ]+$"#,
    r"|(?:Name|Namespace|Node|Last State|State|Reason|Exit Code|Ready|QoS Class):[ \t]+[^ ]+$",
    r"|(?:Init Containers|Containers|Conditions|Volumes|Events):(?:[ \t]+<none>)?$",
);

pub struct Sign<'a> {
    pub start: usize,
    /// Its first word.
    pub name: &'a str,
    pub is_sure: bool,
}

pub fn first_in(line: &str) -> Option<Sign<'_>> {
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("{SURE}|{LIKELY}|{}", described_event())).unwrap());
    static OF_SURE: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^(?:{SURE})")).unwrap());
    let line = line[..line.floor_char_boundary(LOOKED_AT)].trim_ascii_end();
    let start = ANY.find(line)?.start();
    let (before, sign) = line.split_at(start);
    // A bare word before an event may be a column, such as its object's name.
    let is_sure = OF_SURE.is_match(sign) || is_event(sign) && before.contains([':', '|', ']']);
    let name = sign.split([' ', '\t', ':']).next()?;
    (!before.ends_with(char::is_alphanumeric)).then_some(Sign { start, name, is_sure })
}

/// Whether the line is one that only kubectl prints.
pub fn is_sure_output(line: &str) -> bool {
    let line = line.trim_ascii_start();
    is_event(line) || first_in(line).is_some_and(|sign| sign.is_sure && sign.start == 0)
}

fn described_event() -> String {
    format!(r"(?:Normal|Warning)[ \t]+[A-Z][A-Za-z]+[ \t]+{AGE}[ \t]")
}

/// A row of `describe`, `get events` or `kubectl events`.
pub fn is_event(line: &str) -> bool {
    static ROW: LazyLock<Regex> = LazyLock::new(|| {
        let listed = format!(r"(?:[a-z0-9-]+ +)?{AGE}(?: \(x[^)]+\))? +(?:Normal|Warning) +[A-Z]");
        Regex::new(&format!("^ *(?:{}|{listed})", described_event())).unwrap()
    });
    ROW.is_match(line)
}

/// `key: value`, as JSON, YAML or a description has it.
pub fn is_field(line: &str) -> bool {
    pattern!(r#"^[ \t]*(?:- )?(?:"[^"]+" ?:|[A-Za-z][A-Za-z0-9_./-]*(?: [A-Z][A-Za-z]*)*:(?:[ \t]|$))"#).is_match(line)
}

/// A nested line of JSON or YAML.
pub fn is_data(line: &str) -> bool {
    pattern!(r#"^(?: +(?:"|- |[a-z][A-Za-z0-9_./-]*: )|\[?\{")"#).is_match(line)
}

/// Whether nothing above it belongs to the same output.
pub fn starts_output(line: &str) -> bool {
    matches!(line.trim_ascii_end(), "" | "{" | "[" | "---")
        || line.starts_with("Name:")
        || line.starts_with("apiVersion:")
        || noise::is_fence(line)
        || noise::runs_kubectl(&line[..line.floor_char_boundary(LOOKED_AT)]) && noise::is_prompt(line)
}

/// An empty line would end a table, or an event's message, and would change a YAML value that has several lines.
pub fn may_follow_empty_line(line: &str) -> bool {
    starts_output(line) || is_data(line) && is_field(line)
}
