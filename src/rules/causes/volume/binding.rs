//! Follows the volume controller's own steps, to find the one at which a claim stops.

use jiff::{SignedDuration, Timestamp};

use super::matching::Candidate;
use super::specs::{ClaimSpec, VolumeSpec, class_of, template_of};
use super::{Unbound, explain_absent_claim, provisioning};
use crate::failure::closest;
use crate::k8s::{Event, Kind, Object, Pod, Subject};
use crate::kubectl::Kubectl;
use crate::rules::{Evidence, Finding};
use crate::snapshot::{Lookup, Need, Query, Snapshot};
use crate::text::{Phrases, says, some_of};

pub const FOR_CLAIMS: Need = Need::new("why a claim has no volume");
const FOR_VOLUMES: Need = Need::new("why no volume matches a claim");
const FOR_CLASSES: Need = Need::new("whether a claim's storage class can provision it");

/// The controller looks at every pending claim in half this time.
const BINDING_TIME: SignedDuration = SignedDuration::from_secs(30);
pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// The controller's words on a claim that names its volume.
const MISMATCHES: [(&str, Phrases, &str); 4] = [
    ("volume-taken", &["already bound"], "another claim has"),
    ("capacity", &["too small"], "is too small"),
    ("storage-class", &["storageclassname does not match"], "is of another storage class"),
    ("access-mode", &["incompatible accessmode"], "lacks its access mode"),
];

/// The name of a free volume, and the claim that would take it first.
pub type Promise = (String, Subject);

/// A claim that has no volume.
pub struct Claim<'a> {
    pub snapshot: &'a Snapshot,
    pub object: &'a Object,
    pub subject: Subject,
    pub spec: ClaimSpec,
    pub class: &'a str,
    /// Oldest first.
    pub events: Vec<&'a Event>,
    pub promises: &'a [Promise],
    /// When it could first have got a volume.
    due_since: Option<Timestamp>,
}

/// Whether a scheduler has chosen the node for which the claim's volume is to be made.
pub fn has_selected_node(claim: &Object) -> bool {
    claim.metadata.annotation(SELECTED_NODE).is_some()
}

/// `None` for a claim that is bound, or was not read. `pod` is one that waits for it.
pub fn why_unbound(snapshot: &Snapshot, subject: &Subject, pod: Option<&Pod>) -> Option<Unbound> {
    let object = match snapshot.ask_for(subject, FOR_CLAIMS) {
        Lookup::Found(object) => object,
        Lookup::Absent => return Some(explain_absent_claim(snapshot, subject, pod?)),
        Lookup::Unreadable | Lookup::NotFetched => return None,
    };
    why_unbound_after(&[], snapshot, object, pod)
}

/// The same once other claims have taken their volumes. The claim need not be in the snapshot.
pub fn why_unbound_after(
    promises: &[Promise],
    snapshot: &Snapshot,
    object: &Object,
    pod: Option<&Pod>,
) -> Option<Unbound> {
    let subject = &object.subject();
    if object.metadata.deletion_timestamp.is_some() {
        let advice = "let it go, which it does once no running pod uses it, and create it again";
        return Some(Unbound::stuck(subject, "is being deleted").with(|finding| finding.advise(advice)));
    }
    // A manifest has no phase, and says nothing of what became of it.
    if matches!(object.text("/status/phase"), "Bound" | "") {
        return None;
    }
    let claim = Claim::of(snapshot, object, pod, promises);
    // Most users may not read classes and volumes, and the events may make that needless.
    let is_early = snapshot.coverage.from_cluster
        && snapshot.is_collecting_queries()
        && !object.metadata.is_unsubmitted()
        && snapshot.ask(Query::Events(subject.clone()), None) == Lookup::NotFetched;
    let unbound = match claim.spec.volume_name.as_str() {
        _ if is_early => Unbound::awaiting_pod(subject),
        "" => claim.by_class(pod),
        name => claim.by_name(name),
    };
    Some(unbound.with(|finding| claim.last_word().map(Evidence::event).into_iter().fold(finding, Finding::quoting)))
}

/// The names of the volumes at hand that the claim could take. The controller prefers the smallest, which comes first.
pub fn suitable_volumes(promises: &[Promise], snapshot: &Snapshot, object: &Object) -> Vec<String> {
    let claim = Claim::of(snapshot, object, None, promises);
    let named = claim.spec.volume_name.as_str();
    let meant = snapshot.objects_of(Kind::VOLUME).filter(|it| named.is_empty() || it.metadata.name == named);
    let mut suitable: Vec<&Object> = meant.filter(|it| Candidate::of(&claim, it).explain().is_none()).collect();
    suitable.sort_by_cached_key(|volume| VolumeSpec::of(volume).size());
    suitable.into_iter().map(|volume| volume.metadata.name.clone()).collect()
}

fn selection_time(claim: &Object, events: &[&Event], pod: Option<&Pod>) -> Option<Timestamp> {
    let begun = events.iter().filter(|it| it.reason.contains("Provisioning")).filter_map(|it| it.first_seen()).min();
    begun.or_else(|| pod?.metadata.creation_timestamp).filter(|_| has_selected_node(claim))
}

impl<'a> Claim<'a> {
    fn of(snapshot: &'a Snapshot, object: &'a Object, pod: Option<&Pod>, promises: &'a [Promise]) -> Self {
        let subject = object.subject();
        let events = snapshot.events_of(&subject, &object.metadata.uid);
        let (spec, class) = (ClaimSpec::of(object, snapshot), class_of(object));
        // A claim may be much older than the first pod that needs it.
        let due_since = object.metadata.creation_timestamp.max(selection_time(object, &events, pod));
        Self { snapshot, object, subject, spec, class, events, promises, due_since }
    }

    /// Its latest warning, or else its latest event.
    pub fn last_word(&self) -> Option<&'a Event> {
        self.events.iter().copied().max_by_key(|event| event.is_warning())
    }

    pub fn has_said(&self, phrases: Phrases) -> bool {
        self.last_word().is_some_and(|event| says(&event.message, phrases))
    }

    pub fn is_younger_than(&self, limit: SignedDuration) -> bool {
        self.object.metadata.is_unsubmitted() || self.snapshot.age(self.due_since).is_some_and(|age| age < limit)
    }

    pub fn stuck(&self, state: impl Into<String>) -> Unbound {
        Unbound::stuck(&self.subject, state)
    }

    pub fn cluster_kubectl(&self) -> Kubectl<'a> {
        Kubectl::new(self.snapshot, "")
    }

    /// Nearly all of a claim's spec is fixed once it exists, and so is a StatefulSet's template of it.
    pub fn recreate(&self, change: &str) -> String {
        let name = &self.subject.name;
        match template_of(self.object, self.snapshot) {
            _ if self.object.metadata.is_unsubmitted() => format!("submit the claim {change}"),
            Some((set, _)) => {
                format!(
                    "delete claim {name} and {}, and create the set again with its claim template {change}",
                    set.subject().local()
                )
            }
            None => format!("delete claim {name}, and create it again {change}"),
        }
    }

    fn by_name(&self, name: &str) -> Unbound {
        let volume = self.snapshot.ask_for(&Subject::new(Kind::VOLUME, "", name), FOR_VOLUMES);
        if let Some(mismatch) = volume.found().and_then(|volume| Candidate::of(self, volume).explain()) {
            return mismatch;
        }
        let names = |state: &str| self.stuck(format!("names volume {name}, which {state}")).in_field("spec.volumeName");
        let said = MISMATCHES.iter().find(|(_, phrases, _)| self.has_said(phrases));
        let is_lost = self.object.text("/status/phase") == "Lost";
        let look = self.cluster_kubectl().command("get pv", &[]);
        match said {
            Some((detail, _, state)) if volume != Lookup::Absent => names(state)
                .because(detail)
                .with(|it| it.suggest(self.recreate("to match a volume that is free:"), look)),
            _ if is_lost && volume.found().is_none() => {
                self.stuck(format!("has lost its volume {name}")).because("missing").in_field("spec.volumeName").with(
                    |it| {
                        it.advise(format!("restore volume {name}")).or_advise(self.recreate("for a new, empty volume"))
                    },
                )
            }
            _ if volume == Lookup::Absent => names("does not exist").because("missing").with(|it| {
                it.advise(format!("create volume {name}")).or_advise(self.recreate("with another volumeName"))
            }),
            _ => self.unexplained(),
        }
    }

    fn by_class(&self, pod: Option<&Pod>) -> Unbound {
        let is_needed = pod.is_some();
        let is_deferred_by_event = self.events.last().is_some_and(|event| event.reason.starts_with("WaitFor"));
        // A provisioner that fails may take the node off the claim, for the scheduler to try again.
        let verdict = pod.and_then(|pod| pod.status.condition("PodScheduled"));
        let was_tried = verdict.is_some_and(|it| says(&it.message, &["binding volumes"]));
        let has_node = has_selected_node(self.object) || was_tried && provisioning::failure(self).is_some();
        if is_deferred_by_event && !has_node && !is_needed {
            return Unbound::awaiting_pod(&self.subject);
        }
        let class = match self.class {
            "" => Lookup::Absent,
            name => match self.snapshot.ask_for(&Subject::new(Kind::STORAGE_CLASS, "", name), FOR_CLASSES) {
                Lookup::Unreadable | Lookup::NotFetched if self.has_said(&["storageclass*not found"]) => Lookup::Absent,
                class => class,
            },
        };
        let is_deferred = !has_node
            && class
                .found()
                .map_or(is_deferred_by_event, |it| it.text("/spec/volumeBindingMode") == "WaitForFirstConsumer");
        let provisioner = class.found().map(|class| class.text("/spec/provisioner")).or(provisioning::named_by(self));
        let is_static = class == Lookup::Absent || provisioner == Some(NO_PROVISIONER);
        match provisioner.filter(|_| !is_static) {
            _ if is_deferred && !is_needed => Unbound::awaiting_pod(&self.subject),
            Some(_) if is_deferred => Unbound::awaiting_pod(&self.subject),
            // No provisioner makes a volume to suit a selector.
            Some(name) if self.spec.selector.is_some() => {
                self.among_volumes(false, true).unwrap_or_else(|| provisioning::explain(self, name))
            }
            Some(name) => provisioning::explain(self, name),
            None if is_static => self
                .among_volumes(is_deferred, class != Lookup::Absent)
                .unwrap_or_else(|| self.without_volumes(class, is_deferred)),
            None if is_deferred => Unbound::awaiting_pod(&self.subject),
            None => provisioning::failure(self).unwrap_or_else(|| self.unexplained()),
        }
    }

    /// The volumes at hand, and whether there are no others.
    fn volumes(&self) -> (impl Iterator<Item = &'a Object> + use<'a>, bool) {
        let is_complete = self.snapshot.ask(Query::list(Kind::VOLUME, None), FOR_VOLUMES).is_known();
        (self.snapshot.objects_of(Kind::VOLUME).filter(|it| it.metadata.deletion_timestamp.is_none()), is_complete)
    }

    /// `None` if no volume is known that could have been meant for it.
    fn among_volumes(&self, is_deferred: bool, has_class: bool) -> Option<Unbound> {
        let (volumes, is_complete) = self.volumes();
        let has_selector = self.spec.selector.is_some();
        let candidates =
            volumes.filter(|it| has_selector || class_of(it) == self.class).map(|it| Candidate::of(self, it));
        let nearest = candidates.filter(|it| it.may_be_meant(has_class)).min_by_key(Candidate::distance)?;
        Some(match nearest.explain() {
            Some(mismatch) => mismatch.likely_unless(is_complete),
            None if is_deferred => Unbound::awaiting_pod(&self.subject).with(|it| nearest.note_reach(it)),
            None if self.object.metadata.uid.is_empty() && self.last_word().is_some() => nearest.explain_unseen(),
            None => self.unexplained(),
        })
    }

    /// Nothing provisions it, and no volume is known that could have been meant for it.
    fn without_volumes(&self, class: Lookup<&Object>, is_deferred: bool) -> Unbound {
        let (volumes, is_complete) = self.volumes();
        let volumes: Vec<&Object> = volumes.collect();
        let other = volumes.iter().map(|volume| Candidate::of(self, volume)).find(Candidate::differs_only_in_class);
        let name = self.class;
        if class != Lookup::Absent && !self.has_said(&["storageclass*not found"]) {
            let is_seen = is_complete || !volumes.is_empty();
            let add = format!("add a volume of class {name} that suits the claim");
            let unprovided = |state: &str| self.stuck(format!("is of class {name}, which provisions nothing{state}"));
            return match other.and_then(|other| other.explain()) {
                Some(mismatch) => mismatch.likely_unless(is_complete),
                None if is_seen => unprovided(" and has no free volume")
                    .because("provisioner")
                    .likely_unless(is_complete)
                    .with(|it| it.advise(add).or_advise(self.recreate("with a class that has a provisioner"))),
                None if is_deferred => Unbound::awaiting_pod(&self.subject),
                None => unprovided(", and matches no volume").with(|it| {
                    it.suggest(
                        format!("{add}; to see those that exist:"),
                        self.cluster_kubectl().command("get pv", &[]),
                    )
                }),
            };
        }
        self.snapshot.ask(Query::list(Kind::STORAGE_CLASS, None), FOR_CLASSES);
        let classes: Vec<&str> = self.snapshot.objects_of(Kind::STORAGE_CLASS).map(|it| &*it.metadata.name).collect();
        let unbound = match name {
            "" => self.stuck("has no storage class, and no volume without one matches it"),
            _ => self.stuck(format!("names storage class {name}, which does not exist")),
        };
        let taken = volumes.iter().find_map(|volume| Candidate::of(self, volume).note_if_only_taken());
        let meant = closest(name, classes.iter().copied()).filter(|_| !name.is_empty());
        // Volumes can carry the name of a class that does not exist, and one of them may have been meant.
        unbound.because("storage-class").likely_unless(is_complete).with(|mut finding| {
            finding
                .notes
                .extend((!classes.is_empty()).then(|| format!("the storage classes are {}", some_of(&classes, 6))));
            finding.notes.extend(taken);
            let list = self.cluster_kubectl().command("get storageclass,pv", &[]);
            match meant {
                Some(meant) => finding.advise(self.recreate(&format!("with storageClassName {meant}"))),
                None => finding.suggest(self.recreate("with a storage class that exists; to list them:"), list),
            }
        })
    }

    fn unexplained(&self) -> Unbound {
        let is_new = self.is_younger_than(BINDING_TIME) && self.last_word().is_none_or(|event| !event.is_warning());
        let unbound =
            if is_new { Unbound::under_way(&self.subject, "has no volume yet") } else { self.stuck("has no volume") };
        let look = self.cluster_kubectl().command("get storageclass,pv", &[]);
        unbound.with(|finding| finding.suggest("compare it with the classes and volumes:", look))
    }
}
