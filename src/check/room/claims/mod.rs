//! Whether the PersistentVolumeClaims that the pods name, and those that the input makes, would get a volume.

mod binder;

use serde::Deserialize;
use serde_json::Value;

use self::binder::Binder;
use super::objects::unsubmitted;
use super::pods::Pending;
use super::report::in_other;
use crate::check::plan::name_of;
use crate::check::results::Topic;
use crate::check::{Plan, Results, field, references};
use crate::gang::forecast::possible_autoscaler;
use crate::k8s::{Kind, Meta, Object, Subject, items};
use crate::rules::causes::schedule::AFFINITY;
use crate::rules::causes::volume::{FOR_CLAIMS, Unbound, explain_absent_claim};
use crate::rules::{Culprit, Finding};
use crate::snapshot::{Lookup, Query, Snapshot};
use crate::workloads;

/// Of a StatefulSet's replicas, no more have their claims looked at.
const MOST_REPLICAS: u32 = 200;
const NEEDS: &str = "the pod needs";

struct Claims<'c> {
    plan: &'c Plan<'c>,
    snapshot: &'c Snapshot,
    binder: Binder<'c>,
    results: &'c mut Results,
}

pub fn check<'c>(plan: &'c Plan<'c>, pods: &[Pending], snapshot: &'c Snapshot, results: &'c mut Results) {
    let mut claims = Claims { plan, snapshot, binder: Binder::new(snapshot), results };
    for it in pods.iter().filter(|it| !it.is_nowhere) {
        for (path, volume) in field::each(&it.planned.json, "spec.volumes") {
            claims.check_volume(it, &path, volume);
        }
    }
    for submitted in plan.of_kind(Kind::PVC) {
        let Some(claim) = snapshot.object(&submitted.subject).filter(|it| !claims.binder.has_seen(it)) else {
            continue;
        };
        claims.results.checked(Topic::Reference, &submitted.subject);
        if let Some(finding) = claims.binder.bind(claim, None) {
            let finding = Finding { summary: format!("the claim {}", finding.summary), ..finding };
            let path = finding.culprit.as_ref().and_then(|it| it.field.clone()).unwrap_or_default();
            let (is_sure, finding) = (is_sure(&finding), submitted.at(&path, finding));
            if is_sure { claims.results.add(finding) } else { claims.results.warn(finding) }
        }
    }
}

impl Claims<'_> {
    fn check_volume(&mut self, it: &Pending, path: &str, volume: &Value) {
        let (planned, owner) = (it.planned, &it.owner.subject);
        if volume["ephemeral"]["volumeClaimTemplate"].is_object() {
            let name = format!("{}-{}", owner.name.trim_end_matches('-'), volume["name"].as_str().unwrap_or_default());
            let (at, subject) =
                (format!("{path}.ephemeral.volumeClaimTemplate"), Subject::new(Kind::PVC, &owner.namespace, &name));
            self.check_made(it, &planned.field_in_owner(&at), &made(field::get(&planned.json, &at), &subject));
        }
        let name = field::text(volume, "persistentVolumeClaim.claimName").filter(|name| !planned.is_placeholder(name));
        let Some(subject) = name.map(|name| Subject::new(Kind::PVC, planned.namespace(), name)) else { return };
        match planned.claim_templates.iter().find(|(_, template)| name_of(template) == subject.name) {
            Some((at, template)) => self.check_template(it, at, template, &subject),
            None if self.plan.submitted(&subject).is_none()
                && references::is_supplied(self.plan, planned, &subject) => {}
            None => self.check_named(it, &format!("{path}.persistentVolumeClaim.claimName"), &subject),
        }
    }

    fn check_named(&mut self, it: &Pending, path: &str, subject: &Subject) {
        let found = match self.snapshot.ask_for(subject, FOR_CLAIMS) {
            Lookup::Found(claim) => self.binder.bind(claim, Some(&it.pod)).or_else(|| shared_by_replicas(claim, it)),
            Lookup::Absent => Some(self.absent(it, subject)),
            Lookup::Unreadable | Lookup::NotFetched => return,
        };
        self.results.checked(Topic::Reference, subject);
        let Some(finding) = found.map(|finding| needed(subject, finding)) else { return };
        let finding = match finding.culprit.clone().filter(|it| self.plan.submitted(&it.object).is_some()) {
            Some(culprit) => in_other(self.plan, it, culprit, finding),
            None => self.plan.in_pod(it.planned, path, finding),
        };
        self.tell(it, finding);
    }

    fn absent(&self, it: &Pending, subject: &Subject) -> Finding {
        let finding = explain_absent_claim(self.snapshot, subject, &it.pod).finding;
        // Such as a DataVolume, whose claim has its name.
        let may_make = |other: &&Subject| {
            other.kind.is_third_party()
                && !workloads::has_row(other.kind)
                && (&other.namespace, &other.name) == (&subject.namespace, &subject.name)
        };
        match self.plan.objects.iter().map(|it| &it.subject).find(may_make) {
            Some(maker) => finding.likely().note(format!("{} may create it", maker.local())),
            None if finding.actions.len() == 1 => finding.or_advise("correct claimName"),
            None => finding,
        }
    }

    /// Each replica keeps the claim that it has, and gets one from the template otherwise.
    fn check_template(&mut self, it: &Pending, path: &str, template: &Value, first: &Subject) {
        self.snapshot.ask(Query::list(Kind::PVC, Some(&first.namespace)), FOR_CLAIMS);
        let stem = first.name.strip_suffix('0').filter(|_| it.owner.subject.kind == Kind::STATEFUL_SET);
        let start = field::count(&it.owner.json, "spec.ordinals.start").unwrap_or(0);
        let count = if stem.is_some() { it.planned.replicas.clamp(1, MOST_REPLICAS) } else { 1 };
        for ordinal in start..start.saturating_add(count) {
            let name = stem.map_or(first.name.clone(), |stem| format!("{stem}{ordinal}"));
            let subject = Subject { name, ..first.clone() };
            let is_faulty = match self.snapshot.ask_for(&subject, None) {
                Lookup::Found(claim) => self.check_made(it, path, claim),
                Lookup::Absent => self.check_made(it, path, &made(template, &subject)),
                Lookup::Unreadable | Lookup::NotFetched => return,
            };
            if is_faulty {
                return;
            }
        }
    }

    /// `path` is that of the claim's template in the owner. True if the claim has a fault.
    fn check_made(&mut self, it: &Pending, path: &str, claim: &Object) -> bool {
        self.results.checked(Topic::Reference, format!("{} {path}", it.owner.subject));
        let Some(mut finding) = self.binder.bind(claim, Some(&it.pod)) else { return false };
        let mut path = path.to_owned();
        if claim.metadata.is_unsubmitted() && self.plan.submitted(&claim.subject()).is_none() {
            path.extend(finding.culprit.take().and_then(|it| it.field).map(|field| format!(".{field}")));
            finding = finding.blaming(Culprit::in_field(it.owner.subject.clone(), &path));
        }
        self.tell(it, it.owner.at(&path, needed(&claim.subject(), finding)));
        true
    }

    fn tell(&mut self, it: &Pending, finding: Finding) {
        match (finding.cause == AFFINITY).then(|| possible_autoscaler(&it.pod, self.snapshot)).flatten() {
            Some(name) => self.results.warn(finding.likely().note(format!("{name} may add a node for it"))),
            None if is_sure(&finding) => self.results.add_for(it.planned, finding),
            None => self.results.warn(finding),
        }
    }
}

fn is_sure(finding: &Finding) -> bool {
    // Only the reason is in doubt where a quota may be why a claim is missing.
    !finding.is_transient() && (finding.is_certain() || finding.detail.as_deref() == Some("quota"))
}

fn needed(claim: &Subject, finding: Finding) -> Finding {
    Unbound::stuck(claim, "").with(|_| finding).of_pods(NEEDS)
}

fn made(template: &Value, subject: &Subject) -> Object {
    let stated = Meta::deserialize(&template["metadata"]).unwrap_or_default();
    let metadata = Meta { name: subject.name.clone(), namespace: subject.namespace.clone(), ..stated };
    let (api_version, kind) = ("v1".to_owned(), Kind::PVC.name.to_owned());
    unsubmitted(Object { api_version, kind, metadata, spec: template["spec"].clone(), status: Value::Null })
}

fn shared_by_replicas(claim: &Object, it: &Pending) -> Option<Finding> {
    let is_for_one = items(&claim.spec["accessModes"]).any(|mode| mode == "ReadWriteOncePod");
    let is_service = matches!(it.owner.subject.kind, Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET);
    (is_for_one && is_service && it.planned.replicas > 1).then(|| {
        let state = format!("only one pod may use, and there are {} replicas", it.planned.replicas);
        let finding = Unbound::stuck(&claim.subject(), state).because("access-mode").finding;
        finding.advise("run one replica, or give each pod a claim of its own")
    })
}
