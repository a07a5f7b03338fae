//! One kind of pod that an object would make, and where each of its fields is written.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::check::field;
use crate::check::plan::Admission;
use crate::k8s::{Kind, Pod, Subject};

#[derive(Clone)]
pub struct PlannedPod {
    /// The position of its owner among the plan's objects.
    pub owner: usize,
    /// Empty if its owner makes only one kind of pod.
    pub role: String,
    /// How many run at once.
    pub replicas: u32,
    pub timing: Timing,
    /// As it would be after admission and defaults, as far as those are known.
    pub json: Value,
    /// As its controller would submit it.
    pub written: Value,
    /// Its operator adds containers or settings that nbv does not know, and fills in placeholders.
    pub is_partial: bool,
    /// Its owner changes it in ways that nbv does not work out.
    pub is_patched: bool,
    /// What its operator creates for it.
    pub supplied: Vec<(Kind, String)>,
    /// The claims that are made for each replica, with their paths in the owner.
    pub claim_templates: Vec<(String, Value)>,
    pub admission: Admission,
    pub(super) origins: Vec<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Together with the other pods of its owner, once that is submitted.
    AtOnce,
    /// As one step, which may have the room of the steps before it.
    InTurn,
    /// On a schedule or a trigger, so the room that is free now says little.
    Later,
    /// Its owner is a run that exists already.
    Started,
}

/// Where a part of the pod is written.
#[derive(Clone)]
pub(super) struct Origin {
    in_pod: String,
    in_owner: String,
    /// The fields below the two are the same.
    is_copy: bool,
}

impl PlannedPod {
    /// A pod without fields yet, which stands at `path` as a whole.
    pub fn new(role: &str, replicas: u32, path: &str) -> Self {
        Self {
            owner: 0,
            role: role.to_owned(),
            replicas,
            timing: Timing::AtOnce,
            json: json!({"metadata": {}, "spec": {}}),
            written: Value::Null,
            is_partial: true,
            is_patched: false,
            supplied: Vec::new(),
            claim_templates: Vec::new(),
            admission: Admission::default(),
            origins: vec![Origin { in_pod: String::new(), in_owner: path.to_owned(), is_copy: false }],
        }
    }

    /// The pod of an ordinary template.
    pub fn of_template(owner: &Value, path: &str, role: &str, replicas: u32) -> Self {
        let mut pod = Self { is_partial: false, ..Self::new(role, replicas, path) };
        pod.copy_each(owner, path, "", &["spec"]);
        pod.copy_each(owner, &field::join(path, "metadata"), "metadata", &["labels", "annotations"]);
        pod
    }

    pub fn copy(&mut self, owner: &Value, from: &str, to: &str) {
        self.put(field::get(owner, from).clone(), from, to, true);
    }

    pub fn copy_each(&mut self, owner: &Value, from: &str, to: &str, keys: &[&str]) {
        keys.iter().for_each(|key| self.copy(owner, &field::join(from, key), &field::join(to, key)));
    }

    /// Sets a field to what the operator makes of the owner's field `from`.
    pub fn derive(&mut self, value: Value, from: &str, to: &str) {
        self.put(value, from, to, false);
    }

    fn put(&mut self, value: Value, from: &str, to: &str, is_copy: bool) {
        if !value.is_null() {
            *field::at(&mut self.json, to) = value;
            self.origins.retain(|origin| origin.in_pod.is_empty() || field::after(&origin.in_pod, to).is_none());
            self.origins.push(Origin { in_pod: to.to_owned(), in_owner: from.to_owned(), is_copy });
        }
    }

    /// Adds an item to one of the pod's lists, and returns its path. `is_copy` if the item is the owner's at `from`.
    pub fn add(&mut self, list: &str, item: Value, from: &str, is_copy: bool) -> String {
        field::push(&mut self.json, list, item);
        let path = field::each(&self.json, list).pop().map(|(path, _)| path).unwrap_or_default();
        self.origins.push(Origin { in_pod: path.clone(), in_owner: from.to_owned(), is_copy });
        path
    }

    /// Adds a volume that only refers to a Secret.
    pub fn add_secret(&mut self, owner: &Value, from: &str) {
        if let Some(name) = field::text(owner, from) {
            let volume = format!("secret-{}", field::each(&self.json, "spec.volumes").len());
            self.add("spec.volumes", json!({"name": volume, "secret": {"secretName": name}}), from, false);
        }
    }

    /// The same for a ConfigMap.
    pub fn add_config_map(&mut self, owner: &Value, from: &str) {
        if let Some(name) = field::text(owner, from) {
            let volume = format!("config-{}", field::each(&self.json, "spec.volumes").len());
            self.add("spec.volumes", json!({"name": volume, "configMap": {"name": name}}), from, false);
        }
    }

    /// Adds a container that is written at `from`, and returns its path.
    pub fn add_container(&mut self, owner: &Value, list: &str, name: &str, from: &str) -> String {
        let container = self.add(list, json!({"name": name}), from, true);
        self.merge_container(owner, from, &container);
        container
    }

    /// Variables add to those that the container has, or replace their namesakes.
    pub fn merge_container(&mut self, owner: &Value, from: &str, container: &str) {
        self.copy_each(
            owner,
            from,
            container,
            &["image", "imagePullPolicy", "envFrom", "resources", "securityContext"],
        );
        for (at, variable) in field::each(owner, &format!("{from}.env")) {
            self.merge_item(&format!("{container}.env"), variable, &at);
        }
    }

    /// Adds the owner's item at `from` to a list, in place of one with its name.
    pub fn merge_item(&mut self, list: &str, item: &Value, from: &str) {
        match field::each(&self.json, list).into_iter().find(|(_, it)| it["name"] == item["name"]) {
            Some((same, _)) => self.put(item.clone(), from, &same, true),
            None => _ = self.add(list, item.clone(), from, true),
        }
    }

    pub fn label(&mut self, key: &str, value: &str) {
        *field::at(&mut self.json, &field::join("metadata.labels", key)) = value.into();
    }

    /// Sets a field that the controller fills in where the template leaves it out.
    pub fn default_to(&mut self, path: &str, value: Value) {
        if field::get(&self.json, path).is_null() && !value.is_null() {
            *field::at(&mut self.json, path) = value;
        }
    }

    /// For a pod of an inner object, whose field `inner` is at `outer` in the owner.
    pub fn within(mut self, inner: &str, outer: &str) -> Self {
        let paths = self.origins.iter_mut().map(|it| &mut it.in_owner);
        for path in paths.chain(self.claim_templates.iter_mut().map(|(path, _)| path)) {
            let rest = field::after(path, inner).unwrap_or_default();
            let dot = if inner.is_empty() && !rest.is_empty() { "." } else { "" };
            *path = format!("{outer}{dot}{rest}");
        }
        self
    }

    /// For a pod that is written in another object, which the owner names at `path`.
    pub fn behind(mut self, path: &str) -> Self {
        self.origins = Self::new("", 0, path).origins;
        self.claim_templates.iter_mut().for_each(|(own, _)| path.clone_into(own));
        self
    }

    /// The server copies the old field `serviceAccount` to the new one, which the manifest then lacks.
    pub(super) fn with_account_as_written(mut self, manifest: &Value) -> Self {
        let [new, old] = ["spec.serviceAccountName", "spec.serviceAccount"].map(|path| self.field_in_owner(path));
        if field::text(manifest, &new).is_none() && old.ends_with(".serviceAccount") {
            self.copy(manifest, &old, "spec.serviceAccountName");
        }
        self
    }

    pub(super) fn named_after(mut self, owner: &Subject) -> Self {
        (self.json["apiVersion"], self.json["kind"]) = ("v1".into(), "Pod".into());
        *field::at(&mut self.json, "metadata.namespace") = owner.namespace.as_str().into();
        if self.json["metadata"]["name"].is_null() {
            self.default_to("metadata.generateName", format!("{}-", owner.name.trim_end_matches('-')).into());
        }
        self.written = self.json.clone();
        self
    }

    /// Where the user wrote a field of the pod, or would have to.
    pub fn field_in_owner(&self, path: &str) -> String {
        let around = self.origins.iter().filter_map(|origin| Some((origin, field::after(path, &origin.in_pod)?)));
        match around.max_by_key(|(origin, _)| origin.in_pod.len()) {
            Some((origin, rest)) if origin.is_copy => format!("{}{rest}", origin.in_owner),
            Some((origin, _)) => origin.in_owner.clone(),
            None => String::new(),
        }
    }

    /// Whether the user wrote the field as it is, so that a fault in it is not nbv's own.
    pub fn is_written_by_user(&self, path: &str) -> bool {
        let (path, value) = (field::by_name(&self.written, path), field::get(&self.written, path));
        let is_within = |origin: &Origin| field::after(&path, &origin.in_pod).is_some();
        let origin = self.origins.iter().filter(|it| is_within(it)).max_by_key(|it| it.in_pod.len());
        let is_unfilled = self.is_placeholder(&value.to_string());
        origin.is_some_and(|it| it.is_copy) && !value.is_null() && !is_unfilled && !path.ends_with(".name")
    }

    pub fn view(&self) -> Pod {
        Pod::deserialize(&self.json).unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.written["metadata"]["namespace"].as_str().unwrap_or_default()
    }

    /// Init containers first, each with its path.
    pub fn containers(&self) -> Vec<(String, &Value)> {
        containers_of(&self.json)
    }

    /// Whether the operator fills in a part of this text, as in `{{inputs.image}}` or `$(params.image)`.
    pub fn is_placeholder(&self, text: &str) -> bool {
        self.is_partial && (text.contains("{{") || text.contains("$("))
    }

    /// `job ml/train`, or `pytorchjob ml/train (worker)`.
    pub fn title(&self, owner: &Subject) -> String {
        if self.role.is_empty() { owner.to_string() } else { format!("{owner} ({})", self.role) }
    }
}

pub fn containers_of(pod: &Value) -> Vec<(String, &Value)> {
    [field::each(pod, "spec.initContainers"), field::each(pod, "spec.containers")].concat()
}
