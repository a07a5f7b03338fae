//! The addresses that a container is given: in its variables, ConfigMaps, command and probes.

use std::ops::Range;

use serde_json::{Value, json};

use crate::k8s::{Address, Consulted, Container, Kind, Pod, Subject, is_host, is_only_an_address, names_a_host};
use crate::kubectl::Kubectl;
use crate::redact::MARK;
use crate::rules::{Culprit, Evidence, Finding};
use crate::snapshot::{Need, Snapshot};
use crate::text::{capture, pattern};
use crate::workloads;

pub const FOR_SETTINGS: Need = Need::new("the addresses that they hold");

pub struct Setting<'a> {
    pub address: Address,
    pub container: &'a str,
    entry: Entry,
    /// Where the address stands in the entry's value.
    range: Range<usize>,
    /// `DB_PORT` beside `DB_HOST`.
    port_entry: Option<Entry>,
}

#[derive(Clone)]
struct Entry {
    place: Place,
    /// Of the variable, or else of the key.
    name: String,
    value: String,
}

#[derive(Clone, PartialEq)]
enum Place {
    Variable,
    /// Of a value that holds more than an address, only the address is known.
    ConfigMap {
        name: String,
        key: String,
        is_whole: bool,
    },
    Command,
    Probe,
}

/// `need` says whether the ConfigMaps that it refers to are worth a request. A mounted one may hold addresses
/// that the container never uses.
pub fn of<'a>(
    snapshot: &Snapshot,
    pod: &Pod,
    container: &'a Container,
    need: Option<Need>,
    with_mounted: bool,
) -> Vec<Setting<'a>> {
    let entries = entries(snapshot, pod, container, need, with_mounted);
    let mut settings = Vec::new();
    // `postgres:15` and `app:1000` have the shape of an address.
    let is_of_other = |entry: &&Entry| pattern!("(?i-u:image|tag|version|owner|user)$").is_match(&entry.name);
    for entry in entries.iter().filter(|entry| !is_of_other(entry)) {
        let setting = |(address, range), port_entry| Setting {
            address,
            container: &container.name,
            entry: entry.clone(),
            range,
            port_entry,
        };
        if names_a_host(&entry.name) && is_host(&entry.value) {
            let stem = |name: &str| name.rsplit_once(['_', '.', '-']).map(|(stem, _)| stem.to_owned());
            let is_its_port = |other: &&Entry| {
                let is_port = other.name.to_ascii_lowercase().ends_with("port");
                is_port && (stem(&other.name) == stem(&entry.name) && other.name.get(..2) == entry.name.get(..2))
            };
            let port_entry = entries.iter().find(is_its_port).cloned();
            let port = port_entry.as_ref().and_then(|port| port.value.parse().ok());
            settings.push(setting((Address::new(&entry.value, port), 0..entry.value.len()), port_entry));
        } else {
            let in_words = matches!(entry.place, Place::Command | Place::Probe).then(|| in_shell_words(&entry.value));
            let found = Address::all_in(&entry.value).chain(in_words.into_iter().flatten());
            settings.extend(found.map(|found| setting(found, None)));
        }
    }
    settings
}

/// `nc -z db 5432`, `nslookup db`, `pg_isready -h db -p 5432` and `--db-host=db`.
fn in_shell_words(line: &str) -> impl Iterator<Item = (Address, Range<usize>)> {
    let shape = pattern!(concat!(
        r"(?-u:\b)(?:nc(?: +-[a-zA-Z0-9]+(?: [0-9]+)?)*|nslookup|getent hosts|(?:pg_isready|psql|redis-cli|mysql(?:admin)?)[^;|]*? -h|[a-z-]*host[ =]) *",
        r"([a-z][a-z0-9.-]*)(?: +(?:-[pP] *)?([0-9]{2,5}))?(?:$|[ ;&|>\n])"
    ));
    shape.captures_iter(line).filter_map(|parts| {
        let is_flag = !parts[0].contains("host") || parts[0].contains("-host") || parts[0].starts_with("getent");
        let address = Address::new(&parts[1], parts.get(2).and_then(|port| port.as_str().parse().ok()));
        is_flag.then_some((address, parts.get(0)?.range()))
    })
}

fn entries(
    snapshot: &Snapshot,
    pod: &Pod,
    container: &Container,
    need: Option<Need>,
    with_mounted: bool,
) -> Vec<Entry> {
    let of_config_map = |name: &str| {
        let map = snapshot.ask_for(&Subject::new(Kind::CONFIG_MAP, &pod.metadata.namespace, name), need).found();
        let data = map.and_then(|map| map.at("/spec/data")?.as_object()).into_iter().flatten();
        let entries = data.flat_map(|(key, kept)| {
            let place = Place::ConfigMap { name: name.to_owned(), key: key.clone(), is_whole: kept.is_string() };
            let values = kept.as_array().map_or(std::slice::from_ref(kept), Vec::as_slice).iter();
            values.filter_map(Value::as_str).map(move |value| Entry {
                place: place.clone(),
                name: key.clone(),
                value: value.to_owned(),
            })
        });
        entries.collect::<Vec<_>>()
    };
    let from_maps = container.env_from.iter().filter_map(|from| from.config_map_ref.as_ref());
    let mut entries: Vec<Entry> = from_maps.flat_map(|map| of_config_map(&map.name)).collect();
    entries.retain(|entry| container.env.iter().all(|variable| variable.name != entry.name));
    for variable in &container.env {
        let name = &variable.name;
        match variable.value_from.as_ref().and_then(|from| from.config_map_key_ref.as_ref()) {
            Some(key) => {
                let of_key = of_config_map(&key.name).into_iter().filter(|entry| entry.name == key.key);
                entries.extend(of_key.map(|entry| Entry { name: name.clone(), ..entry }));
            }
            None => entries.push(Entry { place: Place::Variable, name: name.clone(), value: variable.value.clone() }),
        }
    }
    let line = |place, value| Entry { place, name: String::new(), value };
    entries.push(line(Place::Command, container.command_line()));
    let probes = container.probes().filter_map(|probe| probe.exec.as_ref());
    entries.extend(probes.map(|exec| line(Place::Probe, exec.command.join(" "))));
    let mounted = pod.spec.volumes.iter().filter_map(|volume| volume.config_map.as_ref());
    entries.extend(mounted.filter(|_| with_mounted).flat_map(|map| of_config_map(&map.name)));
    entries
}

impl Setting<'_> {
    /// Has a saved snapshot keep it. Call it for each setting that a verdict rests on.
    pub fn keep(&self) -> &Self {
        for entry in std::iter::once(&self.entry).chain(&self.port_entry) {
            match &entry.place {
                Place::Variable if is_only_an_address(&entry.value) => Consulted::note_entry(&entry.name, &entry.value),
                Place::Variable => Consulted::note_part(&entry.name, &self.as_written()),
                Place::ConfigMap { .. } => Consulted::note_entry(&entry.name, ""),
                Place::Command | Place::Probe => Consulted::note_word(&self.as_written()),
            }
        }
        self
    }

    /// The part of a command or a value that states it. Of a URL, that leaves out the user and the password.
    fn as_written(&self) -> String {
        let (before, stated) = (&self.entry.value[..self.range.start], &self.entry.value[self.range.clone()]);
        let scheme = capture(pattern!("([a-z]+://)(?:[^ /]*@)?$"), before).unwrap_or_default();
        let dashes = &before[before.trim_end_matches('-').len()..];
        format!("{scheme}{dashes}{}", stated.trim_end_matches([' ', ';', '&', '|', '>', '\n']))
    }

    /// It is part of what the container runs, so the container does call it.
    pub fn is_in_command(&self) -> bool {
        matches!(self.entry.place, Place::Command | Place::Probe)
    }

    /// Other workloads may read the very same text.
    pub fn is_shared(&self) -> bool {
        matches!(self.entry.place, Place::ConfigMap { .. })
    }

    /// `CART_URL` is named after `cart`.
    pub fn is_named_after(&self, service: &str) -> bool {
        let letters = |name: &str| name.to_ascii_lowercase().replace(['_', '-', '.'], "");
        let stem =
            pattern!("(?i-u:[_.-]?(?:host|hostname|addr|address|endpoint|url|uri))$").replace(&self.entry.name, "");
        [letters(&stem), letters(&stem).replace("service", "")].contains(&letters(service))
    }

    pub fn is_in_probe(&self) -> bool {
        self.entry.place == Place::Probe
    }

    pub fn evidence(&self) -> Vec<Evidence> {
        let entries = std::iter::once(&self.keep().entry).chain(&self.port_entry);
        let quote = |entry: &Entry| match &entry.place {
            Place::Variable if is_only_an_address(&entry.value) => {
                Evidence::field("env", format!("{}={}", entry.name, entry.value))
            }
            Place::Variable => Evidence::field(format!("address in env {}", entry.name), self.as_written()),
            Place::ConfigMap { name, key, .. } => {
                Evidence::field(format!("configmap {name}"), format!("{key}: {}", entry.value))
            }
            Place::Command => Evidence::field("command", self.as_written()),
            Place::Probe => Evidence::field("probe command", self.as_written()),
        };
        entries.map(quote).collect()
    }

    /// Blames the place that holds the address, and says how to put `right` there, if that is known.
    pub fn correct(&self, finding: Finding, snapshot: &Snapshot, pod: &Pod, right: Option<&Address>) -> Finding {
        let is_port_wrong = right.is_some_and(|right| right.host == self.address.host);
        let entry = self.port_entry.as_ref().filter(|_| is_port_wrong).unwrap_or(&self.entry);
        let value =
            right.map(|right| self.corrected(right)).filter(|value| is_only_an_address(value) && !value.contains(MARK));
        let (kubectl, owner) =
            (Kubectl::new(snapshot, &pod.metadata.namespace), Culprit::workload(snapshot, pod).object);
        let is_editable = workloads::row(owner.kind).is_editable;
        let in_container = |field: &str| Culprit::in_container(snapshot, pod, self.container, field);
        let to = right.map(|right| format!(" to {right}")).unwrap_or_default();
        let finding = self.evidence().into_iter().fold(finding, Finding::supported_by);
        match (&entry.place, value) {
            (Place::Variable, value) => {
                let finding = finding.blaming(in_container(&format!("env[{}]", entry.name)));
                let Some(value) = value.filter(|_| is_editable) else {
                    return finding.advise(format!("correct the address in {}{to}", entry.name));
                };
                let words = [&owner.kubectl_name(), "-c", self.container, &format!("{}={value}", entry.name)];
                finding.suggest("correct the variable, here and in its manifest:", kubectl.command("set env", &words))
            }
            (Place::ConfigMap { name, key, is_whole }, value) => {
                let map = Subject::new(Kind::CONFIG_MAP, &pod.metadata.namespace, name);
                let finding = finding.blaming(Culprit::in_field(map, format!("data.{key}")));
                let finding = match value.filter(|_| *is_whole) {
                    Some(value) => {
                        let patch = json!({"data": {key: value}}).to_string();
                        let command = kubectl.command("patch configmap", &[name, "-p", &patch]);
                        finding.suggest("correct the address, here and in its manifest:", command)
                    }
                    None => finding.advise(format!("correct the address in key {key} of configmap {name}{to}")),
                };
                let restart = kubectl.command("rollout restart", &[&owner.kubectl_name()]);
                match is_editable && owner.kind != Kind::CRON_JOB {
                    true => finding.suggest("restart the pods, which read it as they start:", restart),
                    false => finding,
                }
            }
            (Place::Command, _) => {
                let is_in_command = |it: &Container| it.command.iter().any(|word| word.contains(&self.address.host));
                let field =
                    if pod.spec.container(self.container).is_some_and(is_in_command) { "command" } else { "args" };
                finding
                    .blaming(in_container(field))
                    .advise(format!("correct the address in the container's {field}{to}"))
            }
            (Place::Probe, _) => finding
                .blaming(Culprit::workload(snapshot, pod))
                .advise(format!("correct the address in the probe's command{to}")),
        }
    }

    fn corrected(&self, right: &Address) -> String {
        let is_port_wrong = right.host == self.address.host;
        if let Some(port) = right.port.filter(|_| is_port_wrong && self.port_entry.is_some()) {
            return port.to_string();
        }
        let mut value = self.entry.value.clone();
        let states_port = is_port_wrong || value[self.range.clone()].contains(':');
        let written = Address { port: right.port.filter(|_| states_port), ..right.clone() };
        value.replace_range(self.range.clone(), &written.to_string());
        value
    }
}
