//! Objects of the input that have a controller or a workload create a Secret or a ConfigMap.

use serde_json::Value;

use super::of_spec;
use crate::check::plan::{Submitted, name_of};
use crate::check::{Plan, field};
use crate::k8s::{Kind, Resource, Subject, intern, items};
use crate::workloads;

/// A kind, and the field that names what it makes. Without that field, what it makes has its own name.
const MAKERS: [(&str, &str); 9] = [
    ("Certificate", "spec.secretName"),
    ("ExternalSecret", "spec.target.name"),
    ("SealedSecret", "spec.template.metadata.name"),
    ("VaultStaticSecret", "spec.destination.name"),
    ("VaultDynamicSecret", "spec.destination.name"),
    ("VaultPKISecret", "spec.destination.name"),
    ("OnePasswordItem", "metadata.name"),
    ("KafkaUser", "metadata.name"),
    ("ObjectBucketClaim", "metadata.name"),
];
const SERVING_CERTIFICATE: &str = "metadata.annotations[service.beta.openshift.io/serving-cert-secret-name]";

fn beside<'p, 'a>(plan: &'p Plan<'a>, wanted: &'p Subject) -> impl Iterator<Item = &'p Submitted<'a>> {
    let is_made_by_others = matches!(wanted.kind, Kind::SECRET | Kind::CONFIG_MAP);
    plan.objects.iter().filter(move |it| is_made_by_others && it.subject.namespace == wanted.namespace)
}

pub fn is_made(plan: &Plan, wanted: &Subject) -> bool {
    beside(plan, wanted).any(|Submitted { subject, json, .. }| {
        let made = match MAKERS.iter().find(|(kind, _)| *kind == subject.kind.name) {
            Some((_, path)) => Some(field::text(json, path).unwrap_or(name_of(json))),
            None => field::text(json, SERVING_CERTIFICATE),
        };
        let is_of_kind = wanted.kind == Kind::SECRET || subject.kind.name == "ObjectBucketClaim";
        let synced = field::each(json, "spec.secretObjects");
        is_of_kind && (made == Some(&wanted.name) || synced.iter().any(|(_, it)| it["secretName"] == *wanted.name))
    })
}

/// A custom resource that the object is named in or after, or a workload that is given its name or the right to
/// create it. The right alone does not count where the name `looks_mistyped`.
pub fn possible_maker<'p>(
    plan: &'p Plan,
    wanted: &'p Subject,
    user: &Subject,
    looks_mistyped: bool,
) -> Option<&'p Subject> {
    let name = wanted.name.as_str();
    let mentions =
        |text: &str| text.split(|c: char| !c.is_alphanumeric() && !"-._".contains(c)).any(|word| word == name);
    let may_make = |object: &&Submitted| {
        let Subject { kind, name: own, .. } = &object.subject;
        let mut texts =
            field::all(&object.document.json).into_iter().filter_map(|(path, it)| Some((path, it.as_str()?)));
        let is_custom = Resource::of(*kind).is_none() && kind.group.contains('.') && !kind.group.ends_with(".k8s.io");
        if is_custom && !workloads::has_row(*kind) {
            return name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
                || texts.any(|(_, text)| text == name);
        }
        let mut pods = plan.pods.iter().filter(|pod| plan.owner(pod).subject == object.subject);
        let Some(account) = pods.find_map(|pod| of_spec(pod, "serviceAccountName")) else { return false };
        let is_setting =
            |path: &str| [".command[", ".args["].iter().any(|it| path.contains(it)) || path.ends_with(".value");
        let is_told = texts.any(|(path, text)| is_setting(&path) && mentions(text));
        let may_create = may_create(plan, &account.object, wanted.kind);
        is_told && (may_create || *kind == Kind::JOB) || may_create && !looks_mistyped
    };
    beside(plan, wanted).filter(|it| it.subject != *user).find(may_make).map(|it| &it.subject)
}

/// Whether the input binds the account to a role that may create that kind.
fn may_create(plan: &Plan, account: &Subject, kind: Kind) -> bool {
    const GROUP: &str = "rbac.authorization.k8s.io";
    let has = |list: &Value, wanted: &str| items(list).any(|it| it == wanted || it == "*");
    let grants = |binding: &Submitted| {
        let (role, namespace) = (&binding.json["roleRef"], &binding.subject.namespace);
        let text = |key: &str| role[key].as_str().unwrap_or_default();
        let place = if text("kind") == "Role" { namespace } else { "" };
        let own = plan.submitted(&Subject::new(Kind::new(GROUP, intern(text("kind"))), place, text("name")));
        let mut rules = own.into_iter().flat_map(|role| items(&role.json["rules"]));
        ["edit", "admin", "cluster-admin"].contains(&text("name"))
            || rules.any(|rule| has(&rule["verbs"], "create") && has(&rule["resources"], &kind.resource()))
    };
    let is_bound = |binding: &&Submitted| {
        items(&binding.json["subjects"]).any(|it| it["kind"] == "ServiceAccount" && it["name"] == *account.name)
    };
    plan.objects.iter().filter(|it| it.subject.kind.group == GROUP).filter(is_bound).any(grants)
}
