//! Paths inside a container, which are POSIX paths whatever system nbv runs on.

/// `path` as an absolute path without `.` or `..`, or `None` if it is relative to an unknown folder.
pub fn resolve(folder: Option<&str>, path: &str) -> Option<String> {
    let start = if path.starts_with('/') { "" } else { folder? };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    Some(format!("/{}", parts.join("/")))
}

pub fn join(folder: &str, rest: &str) -> String {
    resolve(None, &format!("/{folder}/{rest}")).unwrap_or_default()
}

/// The part of `path` below `folder`, if it lies there.
pub fn below(folder: &str, path: &str) -> Option<String> {
    let (folder, path) = (join(folder, ""), join(path, ""));
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/').to_owned())
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
