//! Objects of the input that have a controller or a workload create a Secret or a ConfigMap.

use std::collections::{HashMap, HashSet};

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
const MADE: [Kind; 2] = [Kind::SECRET, Kind::CONFIG_MAP];
const SERVING_CERTIFICATE: &str = "metadata.annotations[service.beta.openshift.io/serving-cert-secret-name]";

/// Worked out once, since each reference asks.
#[derive(Default)]
pub struct Makers {
    made: HashSet<Subject>,
    possible: Vec<Maker>,
}

struct Maker {
    subject: Subject,
    /// A custom resource, whose operator names what it makes after it.
    is_custom: bool,
    /// The names that it is given.
    words: HashSet<String>,
    /// The names that its earlier steps are given.
    words_of_steps: HashSet<String>,
    may_create: Vec<Kind>,
}

impl Makers {
    pub fn of(plan: &Plan) -> Self {
        let mut makers = Self::default();
        let accounts: HashMap<usize, Subject> =
            plan.pods.iter().filter_map(|pod| Some((pod.owner, of_spec(pod, "serviceAccountName")?.object))).collect();
        for (position, object) in plan.objects.iter().enumerate() {
            makers.made.extend(made_by(object));
            makers.possible.extend(Maker::of(plan, object, accounts.get(&position)));
        }
        makers
    }

    pub fn make(&self, wanted: &Subject) -> bool {
        self.made.contains(wanted)
    }

    /// What may create the object before `user` needs it. The right alone does not count if the name `looks_mistyped`.
    pub fn possible_maker(&self, wanted: &Subject, user: &Subject, looks_mistyped: bool) -> Option<&Subject> {
        let name = wanted.name.as_str();
        let may_make = |it: &&Maker| {
            let is_named_after =
                name.strip_prefix(&it.subject.name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
            let (is_told, may_create) = (it.words.contains(name), it.may_create.contains(&wanted.kind));
            match it.subject == *user {
                true => it.words_of_steps.contains(name),
                false if it.is_custom => is_told || is_named_after,
                false => is_told && (may_create || it.subject.kind == Kind::JOB) || may_create && !looks_mistyped,
            }
        };
        let beside =
            self.possible.iter().filter(|it| it.subject.namespace == wanted.namespace && MADE.contains(&wanted.kind));
        beside.into_iter().find(may_make).map(|it| &it.subject)
    }
}

fn made_by(Submitted { subject, json, .. }: &Submitted) -> Vec<Subject> {
    let name = match MAKERS.iter().find(|(kind, _)| *kind == subject.kind.name) {
        Some((_, path)) => Some(field::text(json, path).unwrap_or(name_of(json))),
        None => field::text(json, SERVING_CERTIFICATE),
    };
    let synced = items(&json["spec"]["secretObjects"]).filter_map(|it| it["secretName"].as_str());
    let secrets = name.into_iter().chain(synced).map(|name| (Kind::SECRET, name));
    let map = name.filter(|_| subject.kind.name == "ObjectBucketClaim").map(|name| (Kind::CONFIG_MAP, name));
    secrets.chain(map).map(|(kind, name)| Subject::new(kind, &subject.namespace, name)).collect()
}

impl Maker {
    fn of(plan: &Plan, object: &Submitted, account: Option<&Subject>) -> Option<Self> {
        let kind = object.subject.kind;
        let is_custom = kind.is_third_party() && Resource::of(kind).is_none() && !workloads::has_row(kind);
        let has_steps = matches!(kind, Kind::WORKFLOW | Kind::PIPELINE_RUN);
        if !is_custom && !has_steps && account.is_none() {
            return None;
        }
        let all = field::all(&object.document.json);
        let words_at = |is_wanted: &dyn Fn(&str) -> bool| {
            let texts = all.iter().filter(|(path, _)| is_wanted(path)).filter_map(|(_, value)| value.as_str());
            let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && !"-._".contains(c)));
            words.map(str::to_owned).collect()
        };
        let is_command = |path: &str| path.contains(".command[") || path.contains(".args[");
        let is_script = |path: &str| [".manifest", ".script", ".source"].iter().any(|end| path.ends_with(end));
        Some(Self {
            subject: object.subject.clone(),
            is_custom,
            words: words_at(&|path| is_custom || is_command(path) || path.ends_with(".value")),
            words_of_steps: words_at(&|path| has_steps && (is_command(path) || is_script(path))),
            may_create: MADE.into_iter().filter(|kind| account.is_some_and(|it| may_create(plan, it, *kind))).collect(),
        })
    }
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
    ["RoleBinding", "ClusterRoleBinding"]
        .into_iter()
        .flat_map(|name| plan.of_kind(Kind::new(GROUP, name)))
        .filter(is_bound)
        .any(grants)
}
