//! Redacts `ClusterData` in two passes: first each text alone, then the secrets of one text in all the others.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde_json::Value;

use super::names::{Sensitivity, holds_secret, sensitivity};
use super::values::is_placeholder;
use super::variants::Variants;
use super::{MARK, commands, controls, encodings, generated, in_place, mask, secrets_in};
use crate::k8s::{LAST_APPLIED, Meta, NODE_PARAMETERS, Object, Pod};
use crate::snapshot::ClusterData;

/// Fields that join objects to each other.
const IDENTITIES: [&str; 7] = ["name", "namespace", "kind", "apiVersion", "uid", "image", "secretName"];
/// Fields whose keys the user chooses, so that `clientSecret` there is a secret and not the name of one.
const FREE_FORM: [&str; 7] =
    ["sparkConf", "hadoopConf", "envVars", "rayStartParams", "properties", "parameters", "withItems"];
/// Fields whose text is a YAML document of settings.
const DOCUMENTS: [&str; 2] = ["runtimeEnvYAML", "serveConfigV2"];

/// Who has named the fields of a value.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Status,
    Spec,
    FreeForm,
}

/// A string of the data that may hold a secret.
enum Text<'a> {
    /// What a program or a controller wrote.
    Output(&'a mut String),
    /// What a user set, under the name of its variable, flag or field.
    Setting(&'a str, &'a mut String),
}

/// The secrets that pods and templates set, to be removed wherever they recur.
pub struct KnownSecrets(Option<AhoCorasick>);

impl KnownSecrets {
    pub fn of(data: &mut ClusterData) -> Self {
        let mut learned = BTreeSet::new();
        visit(data, &mut |text| match text {
            Text::Output(_) => {}
            Text::Setting(name, value) => learn(name, value, &mut learned),
        });
        let in_base64: Vec<String> = learned.iter().map(|secret| STANDARD_NO_PAD.encode(secret)).collect();
        learned.extend(in_base64);
        let matcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&learned);
        Self(matcher.ok().filter(|_| !learned.is_empty()))
    }

    /// Also removes the secrets that the text shows by itself.
    pub fn remove_from(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.remove_in_place(&mut text);
        text
    }

    fn remove_in_place(&self, text: &mut String) {
        if let Some(masked) = self.0.as_ref().and_then(|learned| without_recurrences(text, learned)) {
            *text = masked;
        }
        in_place(text);
    }
}

/// Removes secrets and control characters, and every recurrence of a secret that a pod or template sets.
pub fn cluster_data(data: &mut ClusterData) {
    let known = KnownSecrets::of(data);
    let mut redact = |text: Text| match text {
        Text::Setting(name, value) if holds_secret(name, value) => MARK.clone_into(value),
        Text::Output(text) | Text::Setting(_, text) => known.remove_in_place(text),
    };
    let (mut objects, mut variants) = (std::mem::take(&mut data.objects), Variants::default());
    for object in &mut objects {
        object.status.as_object_mut().map(|status| status.remove(NODE_PARAMETERS));
        variants.number_after(object, |object| {
            visit_object(object, &mut redact);
            generated::mask_in_template(object);
        });
    }
    visit(data, &mut redact);
    data.objects = objects;
}

/// Whether [`cluster_data`] would learn anything from this variable.
pub fn contains_tracked_secret(name: &str, value: &str) -> bool {
    let mut learned = BTreeSet::new();
    learn(name, value, &mut learned);
    !learned.is_empty()
}

/// The same for all of a pod, which is left as it is but for its last-applied annotation.
pub fn sets_secret(pod: &mut Pod) -> bool {
    let mut found = false;
    visit_pod(pod, &mut |text| {
        found |= matches!(text, Text::Setting(name, value) if contains_tracked_secret(name, value))
    });
    found
}

fn learn(name: &str, value: &str, learned: &mut BTreeSet<String>) {
    if let Some(mut document) = DOCUMENTS.contains(&name).then(|| parse_document(value)).flatten() {
        visit_value("", &mut document, Part::FreeForm, &mut |text| match text {
            Text::Output(_) => {}
            Text::Setting(name, value) => learn_from_text(name, value, learned),
        });
    }
    learn_from_text(name, value, learned);
}

fn parse_document(text: &str) -> Option<Value> {
    let options = serde_saphyr::options! {
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
        budget: serde_saphyr::budget! { max_depth: 32 },
    };
    serde_saphyr::from_str_with_options(text, options).ok()
}

fn learn_from_text(name: &str, value: &str, learned: &mut BTreeSet<String>) {
    let value = controls::strip(value);
    let whole = holds_secret(name, &value).then_some(0..value.len());
    let secrets = secrets_in(&value).into_iter().chain(whole).flat_map(|secret| value[secret].lines());
    learned.extend(secrets.map(str::trim).filter(|secret| is_distinctive(secret)).map(str::to_owned));
}

/// Removing a password such as `postgres` or `secret` everywhere would destroy the messages that explain a failure.
fn is_distinctive(secret: &str) -> bool {
    let is_word = secret.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_number = secret.bytes().all(|byte| byte.is_ascii_digit());
    secret.len() >= if is_word || is_number { 12 } else { 6 } && !is_placeholder(secret)
}

fn without_recurrences(text: &str, learned: &AhoCorasick) -> Option<String> {
    let text = controls::strip(text);
    // A variable such as `DB_SECRET` may only hold the name of a Secret.
    let names_object = |start: usize| {
        let before = &text[..start];
        before.ends_with("secret \"") || (before.ends_with('/') && before.rsplit(' ').nth(1) == Some("Secret"))
    };
    let recurrences = encodings::search(&text, &|text| learned.find_iter(text).map(|found| found.range()).collect());
    mask(&text, recurrences.into_iter().filter(|found| !names_object(found.start)).collect())
}

fn visit(data: &mut ClusterData, each: &mut impl FnMut(Text)) {
    data.pods.iter_mut().for_each(|pod| visit_pod(pod, each));
    data.objects.iter_mut().for_each(|object| visit_object(object, each));
    for node in &mut data.nodes {
        visit_meta(&mut node.metadata, each);
        node.status.conditions.iter_mut().for_each(|condition| each(Text::Output(&mut condition.message)));
    }
    let events = data.events.iter_mut().map(|event| &mut event.message);
    let logs = data.logs.iter_mut().map(|log| &mut log.text);
    data.pasted_settings.iter_mut().for_each(|(name, value)| each(Text::Setting(name, value)));
    let gaps = data.gaps.iter_mut().chain(&mut data.coverage.skipped).map(|gap| &mut gap.what);
    let rows = data.coverage.fragments.iter_mut().map(|fragment| &mut fragment.row);
    events.chain(logs).chain(gaps).chain(rows).for_each(|text| each(Text::Output(text)));
}

fn visit_object(object: &mut Object, each: &mut impl FnMut(Text)) {
    visit_meta(&mut object.metadata, each);
    visit_value("", &mut object.spec, Part::Spec, each);
    visit_value("", &mut object.status, Part::Status, each);
}

fn visit_meta(meta: &mut Meta, each: &mut impl FnMut(Text)) {
    meta.annotations.remove(LAST_APPLIED);
    meta.annotations.iter_mut().for_each(|(_, value)| each(Text::Setting("", value)));
}

fn visit_pod(pod: &mut Pod, each: &mut impl FnMut(Text)) {
    visit_meta(&mut pod.metadata, each);
    for container in pod.spec.init_containers.iter_mut().chain(&mut pod.spec.containers) {
        container.env.iter_mut().for_each(|variable| each(Text::Setting(&variable.name, &mut variable.value)));
        if container.image.split_once('/').is_some_and(|(registry, _)| registry.contains('@')) {
            each(Text::Output(&mut container.image));
        }
        visit_arguments(container.command.iter_mut().chain(&mut container.args), each);
        for probe in container.probes_mut() {
            visit_arguments(probe.exec.iter_mut().flat_map(|exec| &mut exec.command), each);
            probe.http_get.iter_mut().for_each(|target| each(Text::Setting("", &mut target.path)));
        }
    }
    let status = &mut pod.status;
    each(Text::Output(&mut status.message));
    status.conditions.iter_mut().for_each(|condition| each(Text::Output(&mut condition.message)));
    let containers = status.init_container_statuses.iter_mut().chain(&mut status.container_statuses);
    for state in containers.flat_map(|container| [&mut container.state, &mut container.last_state]) {
        state.waiting.iter_mut().for_each(|waiting| each(Text::Output(&mut waiting.message)));
        state.terminated.iter_mut().for_each(|ended| each(Text::Output(&mut ended.message)));
    }
}

fn visit_arguments<'a>(arguments: impl Iterator<Item = &'a mut String>, each: &mut impl FnMut(Text)) {
    let arguments: Vec<&mut String> = arguments.collect();
    let secrets: HashMap<usize, usize> =
        commands::among(&arguments.iter().map(|it| it.as_str()).collect::<Vec<_>>()).into_iter().collect();
    let mut flag = "";
    for (at, argument) in arguments.into_iter().enumerate() {
        if let Some(start) = secrets.get(&at) {
            let mut secret = argument.split_off(*start);
            each(Text::Setting("--password", &mut secret));
            *argument += &secret;
        } else {
            each(Text::Setting(if argument.starts_with("--") { "" } else { flag }, argument));
        }
        flag = if argument.starts_with('-') && !argument.contains(['=', ' ']) { argument } else { "" };
    }
}

/// `name` is that of the field that holds `value`, or that of its pair: `{name: TOKEN, value: x}`.
fn visit_value(name: &str, value: &mut Value, part: Part, each: &mut impl FnMut(Text)) {
    match value {
        Value::String(text) if part != Part::Status => each(Text::Setting(name, text)),
        Value::String(text) => each(Text::Output(text)),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            let strings =
                items.iter_mut().filter_map(|item| if let Value::String(text) = item { Some(text) } else { None });
            visit_arguments(strings, each);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| visit_value(name, item, part, each)),
        Value::Object(fields) => {
            fields.remove(LAST_APPLIED);
            let pair = fields.get("name").and_then(Value::as_str).filter(|it| sensitivity(it) != Sensitivity::None);
            // Or else the field around it says what it is: `redisPassword: {value: x}`.
            let pair = pair.unwrap_or(name).to_owned();
            let is_free_form = part == Part::FreeForm || FREE_FORM.contains(&name);
            for (field, value) in fields {
                // Fields such as `caSecret` refer to a Secret.
                let is_reference = (field.ends_with("Secret") || field.ends_with("Key"))
                    && !(is_free_form || field.contains('.') || value.is_object());
                match field.as_str() {
                    "value" | "default" if part == Part::Status => visit_value(&pair, value, Part::Spec, each),
                    "value" | "default" => visit_value(&pair, value, part, each),
                    "labels" | "matchLabels" | "nodeSelector" => {}
                    _ if value.is_string() && IDENTITIES.contains(&field.as_str()) => {}
                    _ => visit_value(if is_reference { "" } else { field }, value, part, each),
                }
            }
        }
        _ => {}
    }
}
