//! Has the API server judge each object, and each pod that those would make.

mod invalid;
mod objects;
mod patch;
mod pods;
mod report;

pub use objects::try_objects;
pub use pods::try_pods;
pub use report::report;
use serde_json::Value;

use super::{DryRun, Plan, Question, Reply, Verb, field};
use crate::k8s::{Kind, Subject};
use crate::text::{capture, pattern, says};

const HIDES: &str = "whether the server and its policies accept it";

/// Where an object can be tried.
enum Place<'a> {
    Own,
    /// Its namespace does not exist yet. Another can still say whether it is valid.
    Other(&'a str),
}

fn place<'a>(plan: &'a Plan, namespace: &str) -> Place<'a> {
    let is_absent = |name: &str| plan.facts.get(&Subject::new(Kind::NAMESPACE, "", name)).is_absent();
    match namespace.is_empty() || !is_absent(namespace) {
        true => Place::Own,
        false => Place::Other(if is_absent(&plan.input.namespace) { "default" } else { &plan.input.namespace }),
    }
}

fn dry_run<'a>(plan: &Plan<'a>, verb: Verb, plural: &str, json: &Value, is_strict: bool) -> &'a Reply {
    let text = |path| field::text(json, path).unwrap_or_default();
    let kind = Kind::of(text("apiVersion"), text("kind"));
    plan.facts.ask(Question::DryRun(DryRun {
        verb,
        api_version: text("apiVersion").to_owned(),
        plural: plural.to_owned(),
        subject: Subject::new(kind, text("metadata.namespace"), text("metadata.name")),
        body: json.to_string(),
        is_strict,
    }))
}

fn missing_namespace(message: &str) -> Option<&str> {
    capture(pattern!(r#"^namespaces "([^"]+)" not found"#), message)
}

/// Whether the refusal is only that something is missing which the input creates.
fn awaits_input(plan: &Plan, message: &str, itself: &Subject) -> bool {
    let is_named = |name: &str| message.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c)).any(|it| it == name);
    let mut others = plan.objects.iter().filter(|it| it.subject != *itself && it.live.is_none());
    // A refusal starts with the name of what was refused, which a Service and its Deployment often share.
    let is_in_reason = |name: &str| !message.contains(&format!("\"{name}\" is ")) || message.matches(name).count() > 1;
    says(message, &["not found", "does not exist", "unable to find", "no * was found"])
        && !invalid::is_invalid(message)
        && others.any(|other| is_named(&other.subject.name) && is_in_reason(&other.subject.name))
}

/// A webhook that has side effects cannot be asked.
fn refuses_dry_runs(message: &str) -> bool {
    says(message, &["does not support dry run"])
}
