//! Compares a claim with one volume, as the volume controller does.

use super::Unbound;
use super::binding::Claim;
use super::specs::{ClaimRef, VolumeSpec, class_of, least_size};
use crate::k8s::{Object, Quantity, same_uid};
use crate::kubectl::Kubectl;
use crate::rules::{Finding, Suggestion};

/// The first is the one to tell: freeing a volume is of no use if it would not match anyway.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mismatch {
    Class,
    Selector,
    Capacity,
    AccessMode,
    VolumeMode,
    /// Its claim is gone, and it waits for someone to decide about the data.
    Released,
    Taken,
}

pub struct Candidate<'c, 'a> {
    claim: &'c Claim<'a>,
    volume: &'a Object,
    spec: VolumeSpec,
    mismatches: Vec<Mismatch>,
}

impl<'c, 'a> Candidate<'c, 'a> {
    pub fn of(claim: &'c Claim<'a>, volume: &'a Object) -> Self {
        let (asked, mut spec, meta) = (&claim.spec, VolumeSpec::of(volume), &claim.object.metadata);
        let promised = claim.promises.iter().find(|(name, _)| *name == volume.metadata.name).map(|(_, to)| to);
        if let Some(other) = promised.filter(|to| **to != claim.subject).cloned() {
            spec.claim_ref.get_or_insert(ClaimRef { namespace: other.namespace, name: other.name, uid: String::new() });
        }
        let is_released = matches!(volume.text("/status/phase"), "Released" | "Failed");
        let holder = spec.claim_ref.as_ref();
        let is_reserved = holder.is_some_and(|it| {
            (&it.namespace, &it.name) == (&meta.namespace, &meta.name) && same_uid(&it.uid, &meta.uid) && !is_released
        });
        // A volume that names the claim needs no class or labels, and one that the claim names needs no labels.
        let selector = asked.selector.as_ref().filter(|_| !is_reserved && asked.volume_name.is_empty());
        let is_block = |mode: &str| mode == "Block";
        let checks = [
            (Mismatch::Class, !is_reserved && class_of(volume) != claim.class),
            (Mismatch::Selector, selector.is_some_and(|selector| !selector.matches(&volume.metadata.labels))),
            (Mismatch::Capacity, asked.size().zip(spec.size()).is_some_and(|(asked, size)| asked > size)),
            (Mismatch::AccessMode, asked.access_modes.iter().any(|mode| !spec.access_modes.contains(mode))),
            (Mismatch::VolumeMode, is_block(&asked.volume_mode) != is_block(&spec.volume_mode)),
            (Mismatch::Released, is_released),
            (Mismatch::Taken, holder.is_some() && !is_reserved && !is_released),
        ];
        let mismatches = checks.into_iter().filter(|(_, applies)| *applies).map(|(mismatch, _)| mismatch).collect();
        Self { claim, volume, spec, mismatches }
    }

    pub fn differs_only_in_class(&self) -> bool {
        self.mismatches == [Mismatch::Class]
    }

    /// A volume of another class was meant only if the claim's selector picks it. Most volumes that are in use have
    /// nothing to do with the claim, so one counts only if all else is right. One that was made by hand needs no
    /// StorageClass: `manual` is often only a name.
    pub fn may_be_meant(&self, has_class: bool) -> bool {
        if self.mismatches.contains(&Mismatch::Taken) {
            let meta = &self.volume.metadata;
            let is_provisioned =
                meta.name.starts_with("pvc-") || meta.annotation("pv.kubernetes.io/provisioned-by").is_some();
            return (has_class || !is_provisioned) && self.mismatches == [Mismatch::Taken];
        }
        !self.mismatches.contains(&Mismatch::Class)
            || self.differs_only_in_class() && self.claim.spec.selector.is_some()
    }

    pub fn note_if_only_taken(&self) -> Option<String> {
        let name = &self.volume.metadata.name;
        (self.mismatches == [Mismatch::Taken])
            .then(|| format!("volume {name} may suit it, but {}", self.offered(Mismatch::Taken)))
    }

    /// How unlikely it is that the claim was meant for this volume. Of equals, the largest comes first.
    pub fn distance(&self) -> (usize, std::cmp::Reverse<Option<Quantity>>) {
        let weight = |mismatch: &Mismatch| match mismatch {
            Mismatch::Released => 1,
            Mismatch::Capacity | Mismatch::AccessMode | Mismatch::VolumeMode => 2,
            Mismatch::Taken | Mismatch::Class => 3,
            Mismatch::Selector => 4,
        };
        (self.mismatches.iter().map(weight).sum(), std::cmp::Reverse(self.spec.size()))
    }

    /// `None` if they match.
    pub fn explain(&self) -> Option<Unbound> {
        let (&first, others) = self.mismatches.split_first()?;
        let (claim, name) = (self.claim, &self.volume.metadata.name);
        let which = match (claim.spec.volume_name.is_empty(), first) {
            (false, _) => format!("its volume {name}"),
            (true, Mismatch::Released | Mismatch::Taken) => format!("volume {name}"),
            (true, _) => format!("the nearest volume, {name},"),
        };
        let unbound = claim.stuck(format!("{}, and {which} {}", self.asked(first), self.offered(first)));
        let unbound = match first {
            Mismatch::Class => unbound.because("storage-class"),
            Mismatch::Selector => unbound.because("selector"),
            Mismatch::Capacity => unbound.because("capacity"),
            Mismatch::AccessMode => unbound.because("access-mode"),
            Mismatch::VolumeMode => unbound.in_field("spec.volumeMode"),
            Mismatch::Released | Mismatch::Taken if claim.spec.volume_name.is_empty() => {
                unbound.because("volume-taken")
            }
            Mismatch::Released | Mismatch::Taken => unbound.because("volume-taken").in_field("spec.volumeName"),
        };
        let add = Suggestion::new(match claim.class {
            _ if !claim.spec.volume_name.is_empty() => claim.recreate("for another volume"),
            "" => "add a volume without a class that suits the claim".to_owned(),
            class => format!("add a volume of class {class} that suits the claim"),
        });
        let mut remedies = self.remedy(first).filter(|_| others.is_empty()).into_iter().chain([add]);
        Some(unbound.with(|mut finding| {
            finding.actions.extend(remedies.next().into_iter().chain(remedies.map(Suggestion::into_alternative)));
            finding.notes.extend(others.iter().map(|&other| format!("volume {name} also {}", self.offered(other))));
            finding
        }))
    }

    fn asked(&self, mismatch: Mismatch) -> String {
        let (spec, class) = (&self.claim.spec, self.claim.class);
        match mismatch {
            Mismatch::Class if class.is_empty() => "has no storage class".to_owned(),
            Mismatch::Class => format!("asks for class {class}"),
            Mismatch::Selector => format!("selects {}", spec.selector.clone().unwrap_or_default()),
            Mismatch::Capacity => format!("asks for {}", size_text(spec.size())),
            Mismatch::AccessMode => format!("asks for {}", spec.access_modes.join(" and ")),
            Mismatch::VolumeMode => format!("asks for volumeMode {}", mode_text(&spec.volume_mode)),
            Mismatch::Released | Mismatch::Taken => "has no free volume".to_owned(),
        }
    }

    fn offered(&self, mismatch: Mismatch) -> String {
        let spec = &self.spec;
        let holder = spec.claim_ref.as_ref().map(|it| format!(" {}/{}", it.namespace, it.name)).unwrap_or_default();
        match (mismatch, class_of(self.volume)) {
            (Mismatch::Class, "") => "has no class".to_owned(),
            (Mismatch::Class, class) => format!("is of class {class}"),
            (Mismatch::Selector, _) => "lacks such labels".to_owned(),
            (Mismatch::Capacity, _) => format!("has only {}", size_text(spec.size())),
            (Mismatch::AccessMode, _) => format!("offers only {}", spec.access_modes.join(" and ")),
            (Mismatch::VolumeMode, _) => format!("has volumeMode {}", mode_text(&spec.volume_mode)),
            (Mismatch::Released, _) => format!("is still kept for the deleted claim{holder}"),
            (Mismatch::Taken, _) => format!("belongs to claim{holder}"),
        }
    }

    /// What makes this very volume bind.
    fn remedy(&self, mismatch: Mismatch) -> Option<Suggestion> {
        let (claim, spec, name) = (self.claim, &self.spec, self.volume.metadata.name.as_str());
        let change = match mismatch {
            Mismatch::Class => format!("with storageClassName \"{}\"", class_of(self.volume)),
            Mismatch::Selector => {
                let labels = self.volume.metadata.labels.iter().map(|(key, value)| format!("{key}={value}"));
                match labels.collect::<Vec<_>>().join(",").as_str() {
                    "" => "without a selector".to_owned(),
                    labels => format!("with a selector that matches {labels}"),
                }
            }
            Mismatch::Capacity => format!("asking for at most {}", size_text(spec.size())),
            Mismatch::AccessMode => format!("with access mode {}", spec.access_modes.join(" or ")),
            Mismatch::VolumeMode => format!("with volumeMode {}", mode_text(&spec.volume_mode)),
            Mismatch::Released => {
                let command =
                    claim.cluster_kubectl().command("patch pv", &[name, "-p", r#"{"spec":{"claimRef":null}}"#]);
                let free = Suggestion::new("if this claim may have the data that is on it, free the volume:");
                return Some(free.with_command(command));
            }
            Mismatch::Taken => return None,
        };
        Some(Suggestion::new(claim.recreate(&change)))
    }

    /// For a volume that matches all that a description shows of the claim, and yet was not bound.
    pub fn explain_unseen(&self) -> Unbound {
        let (claim, spec, name) = (self.claim, &self.spec, &self.volume.metadata.name);
        let least = least_size(claim.object, claim.snapshot).filter(|_| claim.spec.size().is_none());
        if spec.size().is_some() && least > spec.size() {
            let (asked, offered) = (size_text(least), self.offered(Mismatch::Capacity));
            let state =
                format!("asks for at least {asked} by the quota's count, and the nearest volume, {name}, {offered}");
            let actions = self.remedy(Mismatch::Capacity).into_iter().collect();
            return claim.stuck(state).because("capacity").with(|finding| Finding { actions, ..finding.likely() });
        }
        let offer = format!("{}, {}", size_text(spec.size()), spec.access_modes.join(", "));
        let unbound = claim.stuck(format!("does not match the free volume {name} ({offer})"));
        let command = Kubectl::new(claim.snapshot, &claim.subject.namespace)
            .command("get pvc", &[&claim.subject.name, "-o", "yaml"]);
        let (unbound, unseen) = match claim.spec.size() {
            Some(_) => (unbound.because("selector").likely_unless(false), "selector"),
            None => (unbound, "size, access modes or selector"),
        };
        unbound.with(|it| {
            it.suggest(
                format!("`kubectl describe` does not show a pending claim's {unseen}; give nbv this too:"),
                command,
            )
        })
    }

    /// A volume that matches is of no use to a pod that cannot run where it is.
    pub fn note_reach(&self, finding: Finding) -> Finding {
        match &self.spec.node_affinity.required {
            Some(nodes) => {
                finding.note(format!("volume {} suits it, but only on a node with {nodes}", self.volume.metadata.name))
            }
            None => finding,
        }
    }
}

fn size_text(size: Option<Quantity>) -> String {
    size.unwrap_or_default().text("storage")
}

fn mode_text(mode: &str) -> &str {
    if mode.is_empty() { "Filesystem" } else { mode }
}
