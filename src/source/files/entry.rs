//! What a file in a folder or an archive is, going by its name and its start.

use std::path::Path;

use crate::snapshot::LogSource;
use crate::text::pattern;

/// How much of a file's start is looked at.
pub const START_LENGTH: usize = 64 * 1024;

pub enum Role {
    /// A container's log in a must-gather.
    Log(LogSource),
    /// JSON or YAML.
    Data,
    Text,
    /// Named as an archive.
    Archive,
    /// A README or the like, whose examples are not about any cluster.
    Manual,
    /// A document, a package or a model that happens to be a zip file.
    Bundle,
    /// What must-gather collects besides objects and their logs.
    GatheredExtra,
    Other,
}

pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

impl Role {
    pub fn of(path: &Path) -> Self {
        let file = name(path, 0).to_lowercase();
        let file = file.strip_suffix(".gz").unwrap_or(&file);
        let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
        match extension {
            _ if let Some(source) = gathered_source(path, file) => Self::Log(source),
            _ if is_gathered_extra(path, file) => Self::GatheredExtra,
            "json" | "jsonl" | "ndjson" | "yaml" | "yml" => Self::Data,
            _ if ["readme", "changelog", "contributing", "license"].contains(&stem) => Self::Manual,
            "txt" | "md" | "describe" => Self::Text,
            "tar" | "tgz" | "zip" | "txz" | "tbz" | "tbz2" | "tzst" | "7z" | "rar" => Self::Archive,
            "docx" | "xlsx" | "pptx" | "odt" | "ods" | "jar" | "war" | "whl" | "npz" | "pt" | "pth" => Self::Bundle,
            _ => Self::Other,
        }
    }

    /// A log may quote objects, so a file of another name is read only if a line starts as kubectl's output does.
    pub fn is_worth_reading(&self, start: &str) -> bool {
        let has_state = || {
            pattern!(r#"(?m)^[ \t]*(?:"?containerStatuses"?:|Name:[ \t]+[^ \t\r\n]+\r?\n[ \t]*Namespace:)"#)
                .is_match(start)
        };
        let has_output = || {
            let output = pattern!(concat!(
                r#"(?m)^(?:[ \t\[{-]*"?(?:apiVersion|kind)"?: ?"?[A-Za-z]|\{"(?:items|type)":.*"apiVersion""#,
                r"|(?:NAMESPACE +)?(?:NAME +READY|LAST SEEN +TYPE) |Events:|==== START logs )"
            ));
            output.is_match(start) && !start.contains("\"audit.k8s.io/")
        };
        match self {
            Self::Data | Self::Text | Self::Archive => true,
            Self::Manual => has_state(),
            Self::Other => has_state() || has_output(),
            Self::Log(_) | Self::Bundle | Self::GatheredExtra => false,
        }
    }

    /// Whether a file in which no object was found may yet record a failure, or was meant to.
    pub fn could_hide_failure(&self, start: &str) -> bool {
        let signs = pattern!(concat!(
            r"api_?[vV]ersion|container_?[sS]tatuses|involved_?[oO]bject|(?m:^[ \t]*kind: *[A-Z])",
            r"|BackOff|ErrImage|InvalidImageName|OOMKilled|Evicted|Failed(?:Scheduling|Mount|Create|Attach)|Container[A-Za-z]*Error",
            r"|[0-9]/[0-9]+ +(?:Error|Pending|Init:|ContainerCreating|Unknown)| 0/[1-9][0-9]* +Running|State: +(?:Waiting|Terminated)",
            r"|Error from server|Unable to connect to the server|The connection to the server|You must be logged in",
        ));
        let start = start.trim();
        // Every whole description has its labels.
        let is_cut_description = start.starts_with("Name:") && !start.contains("Labels:");
        let is_cut_at_once = ["apiVersion", "kind: ", "Name:", "{"].iter().any(|first| first.starts_with(start));
        match self {
            Self::Archive => true,
            _ if start.is_empty() => matches!(self, Self::Data),
            _ => is_cut_at_once || is_cut_description || signs.is_match(start),
        }
    }
}

/// Whether its name says that it is a log, however it is packed.
pub fn is_named_as_log(path: &Path) -> bool {
    pattern!(r"[._]logs?(?:[._-]|$)").is_match(name(path, 0))
        && matches!(Role::of(path), Role::Other)
        && !name(path, 0).contains(".tar")
}

/// must-gather writes `namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/{current,previous}.log`.
fn gathered_source(path: &Path, file: &str) -> Option<LogSource> {
    let previous = match file {
        "current.log" => false,
        "previous.log" => true,
        _ => return None,
    };
    let path = std::path::absolute(path).ok()?;
    let part = |up: usize| name(&path, up).to_owned();
    (part(1) == "logs" && part(5) == "pods").then(|| LogSource {
        namespace: part(6),
        pod: part(4),
        container: part(2),
        previous,
    })
}

/// Some of these are empty or hold objects without a kind, and the audit logs are most of a must-gather's size.
fn is_gathered_extra(path: &Path, file: &str) -> bool {
    const FILES: [&str; 7] = [
        "event-filter.html",
        "timestamp",
        "version",
        "gather.logs",
        "must-gather.logs",
        "current.insecure.log",
        "previous.insecure.log",
    ];
    let is_of_monitoring =
        |up| name(path, up + 1) == "monitoring" && ["prometheus", "alertmanager"].contains(&name(path, up));
    let replies = ["status", "rules", "alertmanagers", "config", "flags", "runtimeinfo", "tsdb", "active-targets"];
    FILES.contains(&file)
        || ["audit_logs", "host_service_logs"].contains(&name(path, 2))
        || ["etcd_info", "network_logs", "insights-data"].contains(&name(path, 1))
        || file.strip_suffix(".json").is_some_and(|stem| replies.contains(&stem)) && (1..4).any(is_of_monitoring)
}

/// The name of the file, or of the folder that many levels above it.
fn name(path: &Path, up: usize) -> &str {
    path.iter().nth_back(up).and_then(|name| name.to_str()).unwrap_or_default()
}
