//! What submitting the input would create or change, and how a finding points into it.

use std::cell::OnceCell;
use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;

use super::pods::PlannedPod;
use super::references::Makers;
use super::{Document, Facts, Question, Reply, Results, field};
use crate::failure::closest;
use crate::k8s::{Kind, Object, Subject, items};
use crate::kubectl::Kubectl;
use crate::redact::KnownSecrets;
use crate::rules::causes::config::INVALID;
use crate::rules::{AtFault, Culprit, Evidence, Finding, Location};
use crate::snapshot::{ClusterData, Snapshot};

pub struct Input {
    pub documents: Vec<Document>,
    /// For the objects that name none.
    pub namespace: String,
    /// The kubeconfig context that suggested commands must name.
    pub context: Option<String>,
    /// The other flags that they must repeat.
    pub connection_flags: Vec<String>,
    pub asks_registries: bool,
}

pub struct Plan<'a> {
    pub input: &'a Input,
    pub facts: &'a Facts,
    /// Empty, for the rules that word a refusal.
    pub snapshot: Snapshot,
    pub objects: Vec<Submitted<'a>>,
    pub pods: Vec<PlannedPod>,
    positions: HashMap<Subject, usize>,
    by_kind: HashMap<Kind, Vec<usize>>,
    secrets: OnceCell<KnownSecrets>,
    makers: OnceCell<Makers>,
}

pub struct Submitted<'a> {
    pub document: &'a Document,
    /// An object with only a `generateName` goes by that.
    pub subject: Subject,
    /// With its namespace, and for a new object with what admission added.
    pub json: Value,
    /// `None` if the cluster does not serve its kind.
    pub plural: Option<String>,
    pub honours_dry_runs: bool,
    /// The cluster's object of that name. Of a Secret, only that there is one.
    pub live: Option<&'a Value>,
    /// What the update would make of `live`.
    pub updated: Option<&'a Value>,
    pub admission: Admission,
}

#[derive(Clone, Default)]
pub struct Admission {
    /// The server's words. It gives one reason at a time, so each took a dry run.
    pub refusals: Vec<String>,
    /// The namespace's own policies have all had their say, or one of them refused.
    pub is_judged: bool,
}

const PROJECTS: &str = "project.openshift.io";
/// OpenShift passes these on to other APIs, in some releases without the option that makes a request a dry run.
const IGNORING_DRY_RUNS: [&str; 3] = [PROJECTS, "image.openshift.io", "authorization.openshift.io"];

/// The fields that the server sets, which a saved object still has.
const SET_BY_SERVER: [&str; 5] = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation"];

impl<'a> Plan<'a> {
    pub fn new(input: &'a Input, facts: &'a Facts, results: &mut Results) -> Self {
        let snapshot = Snapshot::new(ClusterData {
            context: input.context.clone(),
            connection_flags: input.connection_flags.clone(),
            ..ClusterData::default()
        });
        let (mut objects, mut positions) = (Vec::<Submitted>::new(), HashMap::<Subject, usize>::new());
        for object in input.documents.iter().map(|document| Submitted::of(document, input, facts)) {
            match positions.get(&object.subject).filter(|_| object.is_named()) {
                Some(&position) => {
                    if objects[position].json != object.json {
                        let finding =
                            Finding::new(INVALID, format!("{} is in the input twice", object.subject.local()));
                        let finding =
                            finding.likely().note("nbv checked only this one, which kubectl applies over the first");
                        results.warn(object.at("metadata.name", finding.advise("remove or rename one")));
                    }
                    objects[position] = object;
                }
                None => {
                    positions.insert(object.subject.clone(), objects.len());
                    objects.push(object);
                }
            }
        }
        let mut by_kind: HashMap<Kind, Vec<usize>> = HashMap::new();
        for (position, Submitted { subject, .. }) in objects.iter().enumerate() {
            by_kind.entry(subject.kind).or_default().push(position);
            // OpenShift makes a namespace of a Project or a ProjectRequest.
            if subject.kind.group == PROJECTS {
                positions.entry(Subject::new(Kind::NAMESPACE, "", &subject.name)).or_insert(position);
            }
        }
        if let Some(unnamed) = objects.iter().find(|it| !it.is_named() && !it.subject.name.is_empty()) {
            results.notes.push(format!("{} has only a generateName, so it takes `kubectl create`", unnamed.subject));
        }
        Self {
            input,
            facts,
            snapshot,
            objects,
            pods: Vec::new(),
            positions,
            by_kind,
            secrets: OnceCell::new(),
            makers: OnceCell::new(),
        }
    }

    pub fn submitted(&self, subject: &Subject) -> Option<&Submitted<'a>> {
        Some(&self.objects[*self.positions.get(subject)?])
    }

    pub fn position(&self, object: &Submitted) -> usize {
        self.positions.get(&object.subject).copied().unwrap_or_default()
    }

    pub fn owner(&self, pod: &PlannedPod) -> &Submitted<'a> {
        &self.objects[pod.owner]
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Submitted<'a>> {
        self.by_kind.get(&kind).into_iter().flatten().map(|position| &self.objects[*position])
    }

    /// The object as it would be: the input's, or else the cluster's. The error is the reply that lacks it.
    pub fn find(&self, subject: &Subject) -> Result<&Value, &Reply> {
        if let Some(object) = self.submitted(subject) {
            return Ok(&object.json);
        }
        let reply = self.facts.get(subject);
        reply.found().ok_or(reply)
    }

    /// A namespace's objects of one kind as they would be. The reply says whether the cluster's were read.
    pub fn all_in(&self, kind: Kind, namespace: &str) -> (Vec<&Value>, &Reply) {
        let reply = self.facts.list(kind, namespace, "");
        let is_replaced = |it: &&Value| self.submitted(&Subject::new(kind, namespace, name_of(it))).is_some();
        let own = self.of_kind(kind).filter(|it| it.subject.namespace == namespace).map(|it| &it.json);
        (own.chain(reply.items().iter().filter(|it| !is_replaced(it))).collect(), reply)
    }

    pub fn namespace(&self, name: &str) -> Result<&Value, &Reply> {
        self.find(&Subject::new(Kind::NAMESPACE, "", name))
    }

    /// The name that `missing` may be a slip for.
    pub fn near_name(&self, missing: &Subject) -> Option<String> {
        let Subject { kind, namespace, name } = missing;
        let listed = self.facts.ask(Question::Names { kind: *kind, namespace: namespace.clone() }).items();
        let own =
            self.of_kind(*kind).filter(|it| it.subject.namespace == *namespace).map(|it| it.subject.name.as_str());
        // The objects of one chart share much of their names, so that alone makes none near.
        let most = 2.max(name.len() / 6);
        let is_near = |other: &&str| {
            name.len().abs_diff(other.len()) <= most && strsim::osa_distance(name, other) <= most
                || other.contains(name)
                || name.contains(other)
        };
        closest(name, own.chain(listed.iter().filter_map(Value::as_str)).filter(is_near)).map(str::to_owned)
    }

    pub fn makers(&self) -> &Makers {
        self.makers.get_or_init(|| Makers::of(self))
    }

    pub fn kubectl<'s>(&'s self, namespace: &'s str) -> Kubectl<'s> {
        Kubectl::new(&self.snapshot, namespace)
    }

    /// The server's words may repeat the manifest, and with it a secret that only the manifest shows to be one.
    pub fn without_secrets(&self, message: &str) -> String {
        self.secrets.get_or_init(|| KnownSecrets::of(&mut self.settings())).remove_from(message)
    }

    fn settings(&self) -> ClusterData {
        let mut data = ClusterData::default();
        data.pods.extend(self.pods.iter().map(PlannedPod::view));
        data.objects.extend(self.objects.iter().map(Submitted::view));
        for secret in self.of_kind(Kind::SECRET) {
            let values = ["data", "stringData"].iter().filter_map(|it| secret.json[it].as_object()).flatten();
            for value in values.filter_map(|(_, value)| value.as_str()) {
                let decoded = STANDARD.decode(value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                let forms = decoded.into_iter().chain([value.to_owned()]);
                data.pasted_settings.extend(forms.map(|form| ("password".to_owned(), form)));
            }
        }
        data
    }

    /// Makes the finding one about a field of the pod, in the object that the user wrote.
    pub fn in_pod(&self, pod: &PlannedPod, path: &str, mut finding: Finding) -> Finding {
        let path = field::by_name(&pod.json, path);
        let container = pod.containers().into_iter().find(|(at, _)| field::after(&path, at).is_some());
        finding.failed_container = container.and_then(|(_, it)| it["name"].as_str()).map(str::to_owned);
        self.owner(pod).at(&pod.field_in_owner(&path), finding)
    }

    /// A field of the pod as evidence.
    pub fn quote(&self, pod: &PlannedPod, path: &str) -> Evidence {
        let start = path.rfind("].").map_or(0, |end| end + 2);
        quote(path[start..].trim_start_matches("spec."), field::get(&pod.json, path))
    }
}

pub fn quote(source: &str, value: &Value) -> Evidence {
    Evidence::field(source, value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

pub fn name_of(json: &Value) -> &str {
    json["metadata"]["name"].as_str().unwrap_or_default()
}

impl<'a> Submitted<'a> {
    fn of(document: &'a Document, input: &Input, facts: &'a Facts) -> Self {
        let mut json = document.json.clone();
        let text = |path| field::text(&document.json, path).unwrap_or_default();
        let kind = Kind::of(text("apiVersion"), text("kind"));
        let served = facts.ask(Question::Resources(text("apiVersion").to_owned())).found();
        let is_its =
            |it: &&Value| it["kind"] == text("kind") && it["name"].as_str().is_some_and(|it| !it.contains('/'));
        let resource = served.and_then(|served| items(&served["resources"]).find(is_its));
        let is_namespaced = match resource {
            Some(resource) => resource["namespaced"] == true,
            None => definition_of(kind, input).map_or(kind.is_namespaced(), |it| it["spec"]["scope"] != "Cluster"),
        };
        // A resource that cannot be watched is an action, such as a build request, and is not stored.
        let is_stored = resource.is_some_and(|it| items(&it["verbs"]).any(|verb| verb == "watch"));
        let honours_dry_runs = is_stored && !IGNORING_DRY_RUNS.contains(&kind.group);
        let written = field::text(&document.json, "metadata.namespace");
        let namespace = if is_namespaced { written.unwrap_or(&input.namespace) } else { "" };
        let name = field::text(&document.json, "metadata.name").unwrap_or(text("metadata.generateName"));
        let subject = Subject::new(kind, namespace, name);
        *field::at(&mut json, "metadata.namespace") = namespace.into();
        if let Some(metadata) = json["metadata"].as_object_mut() {
            metadata.retain(|key, value| !SET_BY_SERVER.contains(&key.as_str()) && *value != "");
        }
        let plural = resource.and_then(|it| it["name"].as_str()).map(str::to_owned);
        Self {
            document,
            subject,
            json,
            plural,
            honours_dry_runs,
            live: None,
            updated: None,
            admission: Admission::default(),
        }
    }

    pub fn is_named(&self) -> bool {
        !name_of(&self.document.json).is_empty()
    }

    /// Whether it is new, or its spec is.
    pub fn changes_spec(&self) -> bool {
        self.updated.zip(self.live).is_none_or(|(new, old)| new["spec"] != old["spec"])
    }

    pub fn view(&self) -> Object {
        let mut object = Object::deserialize(&self.json).unwrap_or_default();
        object.metadata.name.clone_from(&self.subject.name);
        object
    }

    /// Makes the finding one about a field of this object. An empty path is the whole object.
    pub fn at(&self, path: &str, mut finding: Finding) -> Finding {
        let Document { file, template, json, .. } = self.document;
        let path = field::by_name(json, path);
        let line = self.document.line_of(&path);
        let field = Some(path).filter(|path| !path.is_empty());
        if finding.culprit.is_none() && finding.cause.at_fault != AtFault::Unknown {
            finding.culprit = Some(Culprit { object: self.subject.clone(), field: field.clone() });
        }
        Finding {
            location: Some(Location { file: file.clone(), line, field, template: template.clone() }),
            workload: Some(self.subject.clone()),
            should_retry: false,
            ..finding.about(self.subject.clone())
        }
    }
}

/// The CustomResourceDefinition that the input has for a kind.
pub fn definition_of(kind: Kind, input: &Input) -> Option<&Value> {
    let defines = |json: &&Value| {
        json["kind"] == "CustomResourceDefinition"
            && json["spec"]["group"] == kind.group
            && json["spec"]["names"]["kind"] == kind.name
    };
    input.documents.iter().map(|document| &document.json).find(defines)
}
