//! The part of a build's name and tag that tells it from the workload's other builds.
//!
//! The text that is hashed is frozen. With another, an upgraded nbv would not take over a build that is under way.

use std::time::Duration;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::strategy::{BuildOptions, Strategy};

/// `concluded` counts the workload's attempts that have an outcome.
pub fn of(uid: &str, spec: &Value, concluded: usize, strategy: Strategy, options: &BuildOptions) -> String {
    let key = format!("{uid} {spec} {concluded} {strategy} {}", options_text(options));
    Sha256::digest(key).iter().take(4).map(|byte| format!("{byte:02x}")).collect()
}

/// A new option that changes the image goes at the end, and only when it is set.
fn options_text(options: &BuildOptions) -> String {
    let BuildOptions {
        git_url,
        git_ref,
        git_secret,
        clone_path,
        base_image,
        dockerfile,
        output_image,
        prebuilt_image,
        push_secret,
        pull_secret,
        service_account,
        timeout,
        git_image,
        buildah_image,
        insecure_registry,
        unconfined_build,
    } = options;
    let quoted = |text: &str| Value::from(text).to_string();
    let optional =
        |value: &Option<String>| value.as_ref().map_or("None".to_owned(), |it| format!("Some({})", quoted(it)));
    let fields = [
        ("git_url", optional(git_url)),
        ("git_ref", optional(git_ref)),
        ("git_secret", optional(git_secret)),
        ("clone_path", optional(clone_path)),
        ("base_image", optional(base_image)),
        ("dockerfile", optional(dockerfile)),
        ("output_image", optional(output_image)),
        ("prebuilt_image", optional(prebuilt_image)),
        ("push_secret", optional(push_secret)),
        ("pull_secret", optional(pull_secret)),
        ("service_account", optional(service_account)),
        ("timeout", duration_text(*timeout)),
        ("git_image", quoted(git_image)),
        ("buildah_image", quoted(buildah_image)),
        ("insecure_registry", insecure_registry.to_string()),
        ("unconfined_build", unconfined_build.to_string()),
    ];
    format!("BuildOptions {{ {} }}", fields.map(|(name, value)| format!("{name}: {value}")).join(", "))
}

/// In the largest unit up to seconds that it fills, such as `1800s` or `1.5ms`.
fn duration_text(duration: Duration) -> String {
    let nanos = duration.as_nanos();
    let larger = [("s", 9), ("ms", 6), ("µs", 3)].into_iter().find(|&(_, digits)| nanos >= 10_u128.pow(digits));
    let (unit, digits) = larger.unwrap_or(("ns", 0));
    let (scale, width) = (10_u128.pow(digits), digits as usize);
    let fraction = format!(".{:0width$}", nanos % scale);
    format!("{}{}{unit}", nanos / scale, fraction.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ids_of_builds_are_frozen() {
        let id = |options| of("p-uid", &serde_json::json!({"containers": []}), 1, Strategy::Tekton, options);
        let set = |text: &str| Some(text.to_owned());
        let none = BuildOptions::default();
        let all = BuildOptions {
            git_url: set("git_url"),
            git_ref: set("git_ref"),
            git_secret: set("git_secret"),
            clone_path: set("clone_path"),
            base_image: set("base_image"),
            dockerfile: set("FROM \"é\"\n"),
            output_image: set("output_image"),
            prebuilt_image: set("prebuilt_image"),
            push_secret: set("push_secret"),
            pull_secret: set("pull_secret"),
            service_account: set("service_account"),
            timeout: Duration::from_mins(30),
            git_image: "git:1".to_owned(),
            buildah_image: "buildah:1".to_owned(),
            insecure_registry: true,
            unconfined_build: false,
        };
        assert_eq!([id(&none), id(&all)], ["69154b10", "4dbc922d"]);
        assert_eq!([1050, 500].map(Duration::from_millis).map(duration_text), ["1.05s", "500ms"]);
    }
}
