//! What terminals, CI logs and tickets put around kubectl's output.

use std::sync::LazyLock;

use regex::Regex;

use crate::redact;
use crate::text::pattern;

/// The line without its ending and its control characters. `clean` has already removed colours and prefixes.
pub fn undecorated(line: &str) -> String {
    redact::without_controls(line.trim_end_matches(['\r', '\n'])).into_owned()
}

/// Markdown's, or Jira's.
pub fn is_fence(line: &str) -> bool {
    ["```", "~~~", "{code", "{noformat"].iter().any(|fence| line.starts_with(fence))
}

/// A fence with no output on its line.
pub fn is_bare_fence(line: &str) -> bool {
    let line = line.trim_start();
    is_fence(line) && pattern!(r"^(?:[`~]+ ?[\w+-]*|\{[^}]*\})$").is_match(line)
}

pub fn is_prompt(line: &str) -> bool {
    static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
        let of_shell = r"(?:\([^ ]+\) )?(?:\[[^\]]+\]|[^ ]*[^ :](?: [^ ]+)?) ?[$#%>](?: |$)";
        Regex::new(&format!(r"^(?:[$#%+❯➜] |PS [^ ]*>|{of_shell}|(?:kubectl|oc) )")).unwrap()
    });
    !line.is_empty() && PROMPT.is_match(line)
}

/// That of a `kubectl get` table.
pub fn is_table_header(line: &str) -> bool {
    ["NAME  ", "NAMESPACE  ", "LAST SEEN  "].iter().any(|start| line.starts_with(start))
}

pub fn runs_kubectl(line: &str) -> bool {
    let is_kubectl = |word: &str| {
        let program = word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe");
        word == "k" || matches!(program, "kubectl" | "microk8s.kubectl" | "oc")
    };
    line.split([' ', '>']).any(is_kubectl)
}

/// What kubectl writes to standard error, which `2>&1` mixes in.
pub fn is_warning(line: &str) -> bool {
    const STARTS: [&str; 7] = [
        "Warning:",
        "warning:",
        "WARNING:",
        "error:",
        "Error from server",
        "No resources found",
        "Defaulted container",
    ];
    let is_klog = matches!(line.as_bytes(), [b'I' | b'W' | b'E', b'0' | b'1', b'0'..=b'9', b'0'..=b'3', _, b' ', ..]);
    is_klog || STARTS.iter().any(|start| line.trim_start().starts_with(start))
}
