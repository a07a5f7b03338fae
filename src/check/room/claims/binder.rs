//! Gives claims their class and their volume in turn, as admission and the volume controller would.

use std::collections::HashSet;

use crate::check::room::objects::unsubmitted;
use crate::gang::may_run_on;
use crate::k8s::{Kind, Node, Object, Pod, Subject, Toleration};
use crate::rules::causes::schedule::AFFINITY;
use crate::rules::causes::volume::{
    NO_PROVISIONER, Promise, Prospect, Unbound, VolumeSpec, class_of, has_stated_class, suitable_volumes,
    why_unbound_after,
};
use crate::rules::{Culprit, Finding};
use crate::snapshot::{Lookup, Need, Query, Snapshot};

const FOR_DEFAULT: Need = Need::new("whether a claim's storage class can provision it");
const FOR_PLACE: Need = Need::new("which nodes a pod's volume can be used on");
const DEFAULT_MARKS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

pub struct Binder<'s> {
    snapshot: &'s Snapshot,
    promises: Vec<Promise>,
    seen: HashSet<Subject>,
}

impl<'s> Binder<'s> {
    /// A claim that names its volume has it before any other looks.
    pub fn new(snapshot: &'s Snapshot) -> Self {
        let new = snapshot.objects_of(Kind::PVC).filter(|claim| claim.metadata.is_unsubmitted());
        let promises = new.map(|claim| (claim.text("/spec/volumeName").to_owned(), claim.subject()));
        Self { snapshot, promises: promises.filter(|(name, _)| !name.is_empty()).collect(), seen: HashSet::new() }
    }

    pub fn has_seen(&self, claim: &Object) -> bool {
        self.seen.contains(&claim.subject())
    }

    /// Why the claim would be of no use to `pod`. The summary completes "the claim ...".
    pub fn bind(&mut self, claim: &Object, pod: Option<&Pod>) -> Option<Finding> {
        self.seen.insert(claim.subject());
        let claim = &self.once_applied(claim)?;
        match why_unbound_after(&self.promises, self.snapshot, claim, pod) {
            // A claim without a class is for volumes that were made by hand, and those were not read.
            Some(it) if !it.finding.is_certain() && class_of(claim).is_empty() => None,
            Some(it) if it.prospect == Prospect::Stuck => Some(it.finding),
            Some(it) if it.prospect == Prospect::AwaitsPod && pod.is_none() => None,
            Some(it) => self.take_volume(claim, pod, it.prospect == Prospect::AwaitsPod),
            None => self.out_of_reach(claim, claim.text("/spec/volumeName"), pod?),
        }
    }

    /// `None` if its class is not known.
    fn once_applied(&self, claim: &Object) -> Option<Object> {
        let (snapshot, mut claim) = (self.snapshot, claim.clone());
        if claim.text("/status/phase") != "Pending" || claim.metadata.deletion_timestamp.is_some() {
            return Some(claim);
        }
        // What the input brings may be just what an old claim has waited for.
        let is_new_storage =
            |it: &Object| it.metadata.is_unsubmitted() && matches!(it.kind(), Kind::VOLUME | Kind::STORAGE_CLASS);
        if snapshot.objects.iter().any(is_new_storage) {
            claim = unsubmitted(claim);
        }
        if !has_stated_class(&claim) && claim.spec.is_object() {
            snapshot.ask(Query::list(Kind::STORAGE_CLASS, None), FOR_DEFAULT).found()?;
            let is_default = |it: &&Object| DEFAULT_MARKS.iter().any(|key| it.metadata.annotation(key) == Some("true"));
            let defaults = snapshot.objects_of(Kind::STORAGE_CLASS).filter(is_default);
            let newest = defaults.max_by_key(|it| (it.metadata.is_unsubmitted(), it.metadata.creation_timestamp));
            claim.spec["storageClassName"] = newest.map(|class| class.metadata.name.as_str()).into();
        }
        Some(claim)
    }

    /// Where nothing provisions one. A claim that `awaits_pod` gets a volume that its pod can reach, or none.
    fn take_volume(&mut self, claim: &Object, pod: Option<&Pod>, awaits_pod: bool) -> Option<Finding> {
        let class = self.snapshot.ask_for(&Subject::new(Kind::STORAGE_CLASS, "", class_of(claim)), None);
        let is_static = class_of(claim).is_empty()
            || class == Lookup::Absent
            || class.found().is_some_and(|class| class.text("/spec/provisioner") == NO_PROVISIONER);
        if !is_static && claim.text("/spec/volumeName").is_empty() {
            return None;
        }
        let subject = claim.subject();
        let volumes = match self.promises.iter().find(|(_, to)| *to == subject) {
            Some((volume, _)) => vec![volume.clone()],
            None => suitable_volumes(&self.promises, self.snapshot, claim),
        };
        let fault = |volume: &String| self.out_of_reach(claim, volume, pod?);
        match volumes.iter().find(|volume| fault(volume).is_none()) {
            Some(volume) => {
                self.promises.push((volume.clone(), subject));
                None
            }
            None if awaits_pod => {
                let Finding { notes, actions, .. } = fault(volumes.first()?)?;
                Some(Finding {
                    notes,
                    actions,
                    ..Unbound::stuck(&subject, "matches no volume on an eligible node").finding
                })
            }
            None => fault(volumes.first()?),
        }
    }

    /// By labels alone, since a queue may add tolerations. A pod that no node suits has its own finding.
    fn out_of_reach(&self, claim: &Object, volume: &str, pod: &Pod) -> Option<Finding> {
        if self.snapshot.nodes.is_empty() || volume.is_empty() {
            return None;
        }
        let object = self.snapshot.ask_for(&Subject::new(Kind::VOLUME, "", volume), FOR_PLACE).found()?;
        let (place, mut spec) = (VolumeSpec::of(object).node_affinity.required?, pod.spec.clone());
        spec.tolerations = vec![Toleration { operator: "Exists".to_owned(), ..Toleration::default() }];
        let eligible: Vec<&Node> = self.snapshot.nodes.iter().filter(|node| may_run_on(&spec, node)).collect();
        (!eligible.is_empty() && !eligible.iter().any(|node| place.matches(node))).then(|| {
            Finding::new(AFFINITY, "has its volume on no eligible node")
                .detail("node-affinity")
                .blaming(Culprit::new(claim.subject()))
                .note(format!("volume {volume} is only on a node with {place}"))
                .advise("let the pod run where the volume is, or use a volume that its nodes can reach")
        })
    }
}
