//! The ResourceClaims of a pod, and those that it names in vain.

use super::api::{Constraint, Request, field};
use crate::failure::closest;
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::schedulers::membership;
use crate::k8s::{Event, Kind, NodeSelector, Object, Pod, PodResourceClaim, Subject};
use crate::kubectl::Kubectl;
use crate::rules::causes::device::MISSING_CLAIM;
use crate::rules::causes::explain_admission_error;
use crate::rules::{Culprit, Evidence, Finding, RuleContext};
use crate::snapshot::{Lookup, Need, Query, Snapshot};
use crate::text::{capture, pattern, some_of};

const FOR_CLAIMS: Need = Need::new("whether a pod's device claims exist, and what they ask for");

/// One entry of a pod's `resourceClaims`.
pub struct Claim<'a> {
    /// What a user edits: the template, or else the claim itself.
    pub source: Subject,
    /// The claim, or its template until the claim is known.
    pub object: &'a Object,
    pub requests: Vec<Request>,
    pub constraints: Vec<Constraint>,
}

impl<'a> Claim<'a> {
    /// `None` unless every one is at hand.
    pub fn all_of(pod: &Pod, snapshot: &'a Snapshot) -> Option<Vec<Self>> {
        let entries = pod.spec.resource_claims.iter().filter(|entry| claim_name(pod, entry) != Some(""));
        // Each is asked for, whatever comes of the others.
        let claims: Vec<Option<Self>> = entries.map(|entry| Self::of(pod, entry, snapshot)).collect();
        claims.into_iter().collect()
    }

    fn of(pod: &Pod, entry: &PodResourceClaim, snapshot: &'a Snapshot) -> Option<Self> {
        let source = source_of(pod, entry);
        let claim = claim_name(pod, entry).map(|name| Subject::new(Kind::RESOURCE_CLAIM, &source.namespace, name));
        let object = match claim.map(|claim| look_up(&claim, snapshot)) {
            Some(Lookup::Found(claim)) => claim,
            _ => look_up(&source, snapshot).found()?,
        };
        let devices = if object.is(Kind::RESOURCE_CLAIM) { "/spec/devices" } else { "/spec/spec/devices" };
        let requests = field(object, &format!("{devices}/requests"))?;
        Some(Self { source, object, requests, constraints: field(object, &format!("{devices}/constraints"))? })
    }

    pub fn is_allocated(&self) -> bool {
        self.object.at("/status/allocation/devices/results").is_some()
    }

    /// The nodes to which its allocation ties it.
    pub fn place(&self) -> Option<NodeSelector> {
        self.object.read("/status/allocation/nodeSelector")
    }

    /// All pods that name it use the same devices.
    pub fn is_shared(&self) -> bool {
        self.source.kind == Kind::RESOURCE_CLAIM
    }

    /// `ResourceClaimTemplate gpu`.
    pub fn title(&self) -> String {
        format!("{} {}", self.source.kind.name, self.source.name)
    }

    /// It stands for an extended resource, and its source is the class.
    pub fn is_extended(&self) -> bool {
        self.source.kind == Kind::DEVICE_CLASS
    }

    pub fn culprit(&self, field: &str) -> Culprit {
        if self.is_extended() {
            return Culprit::new(self.source.clone());
        }
        let spec = if self.is_shared() { "spec" } else { "spec.spec" };
        Culprit::in_field(self.source.clone(), format!("{spec}.devices.{field}"))
    }

    /// `change` completes "Create the claim again with ...". No spec of a claim or a template can be edited.
    pub fn recreate_with(&self, change: &str) -> Advice {
        if self.is_extended() {
            return Advice::unchecked(RemedyRank::Correct, format!("Have the pod ask for its devices with {change}."));
        }
        if self.object.metadata.is_unsubmitted() {
            return Advice::unchecked(RemedyRank::Correct, format!("Give {} {change}.", self.title()));
        }
        let pods = if self.is_shared() { "" } else { ", and then the pod" };
        Advice::unchecked(RemedyRank::Correct, format!("Create {} again with {change}{pods}.", self.title()))
    }
}

fn source_of(pod: &Pod, entry: &PodResourceClaim) -> Subject {
    match entry.resource_claim_template_name.as_str() {
        "" => Subject::new(Kind::RESOURCE_CLAIM, &pod.metadata.namespace, &entry.resource_claim_name),
        template => Subject::new(Kind::RESOURCE_CLAIM_TEMPLATE, &pod.metadata.namespace, template),
    }
}

/// `None` until one has been made from the template, and empty if none is needed.
fn claim_name<'p>(pod: &'p Pod, entry: &'p PodResourceClaim) -> Option<&'p str> {
    let made = pod.status.resource_claim_statuses.iter().find(|status| status.name == entry.name);
    made.or(entry.resource_claim_template_name.is_empty().then_some(entry)).map(|it| it.resource_claim_name.as_str())
}

/// One list serves every pod of the namespace, and shows what a mistyped name may stand for.
fn look_up<'a>(subject: &Subject, snapshot: &'a Snapshot) -> Lookup<&'a Object> {
    let list = snapshot.ask(Query::list(subject.kind, Some(&subject.namespace)), FOR_CLAIMS);
    match snapshot.ask_for(subject, None) {
        Lookup::NotFetched if list == Lookup::Unreadable => Lookup::Unreadable,
        lookup => lookup,
    }
}

/// `needs` is the start of the sentence, such as "the pod needs".
pub fn missing_claim(needs: &str, pod: &Pod, snapshot: &Snapshot) -> Option<Obstacle> {
    if pod.status.phase != "Pending" {
        return None;
    }
    let events = snapshot.events_of(&pod.subject(), &pod.metadata.uid);
    let failure = events.into_iter().rfind(|event| event.reason == "FailedResourceClaimCreation");
    let absent_template = failure.and_then(|it| capture(pattern!(r#"template "([^"]+)": .*not found"#), &it.message));
    let of_entry = |entry: &PodResourceClaim| {
        let source = source_of(pod, entry);
        let is_template = source.kind == Kind::RESOURCE_CLAIM_TEMPLATE;
        if is_template && claim_name(pod, entry).is_some() {
            return None;
        }
        let field = if is_template { "resourceClaimTemplateName" } else { "resourceClaimName" };
        let named = Evidence::field(format!("spec.resourceClaims[{}].{field}", entry.name), &source.name);
        let said = failure.filter(|_| is_template && absent_template == Some(&source.name)).map(Evidence::event);
        let lack = |state, evidence| lacking(needs, &source, state, evidence, snapshot);
        match look_up(&source, snapshot) {
            Lookup::Found(claim) if !is_template && claim.metadata.deletion_timestamp.is_some() => {
                Some(lack("is being deleted", named))
            }
            Lookup::Absent => Some(lack("does not exist", said.unwrap_or(named))),
            Lookup::Unreadable | Lookup::NotFetched if said.is_some() => Some(lack("does not exist", said?)),
            _ if is_template && failure.is_some() && absent_template.is_none() => {
                Some(not_created(needs, pod, failure?, snapshot))
            }
            Lookup::NotFetched if silence_tells(pod, snapshot) => {
                let Obstacle { finding, advice } = lack("is not in the input", named);
                let note = "The scheduler has said nothing of the pod, as it does while a claim is missing.";
                Some(Obstacle { finding: finding.likely().note(note), advice })
            }
            _ => None,
        }
    };
    // A description does not show the pod's claims.
    let of_event = || match absent_template {
        _ if !pod.spec.resource_claims.is_empty() || pod.status.condition("PodScheduled").is_some() => None,
        Some(name) => {
            let template = Subject::new(Kind::RESOURCE_CLAIM_TEMPLATE, &pod.metadata.namespace, name);
            Some(lacking(needs, &template, "does not exist", Evidence::event(failure?), snapshot))
        }
        None => Some(not_created(needs, pod, failure?, snapshot)),
    };
    pod.spec.resource_claims.iter().find_map(of_entry).or_else(of_event)
}

/// A file proves no absence. But the default scheduler answers any other lone pod at once.
fn silence_tells(pod: &Pod, snapshot: &Snapshot) -> bool {
    let is_ordinary = matches!(pod.spec.scheduler_name.as_str(), "" | "default-scheduler") && membership(pod).is_none();
    let shows_claims = || snapshot.objects.iter().any(|object| object.kind().group == Kind::RESOURCE_CLAIM.group);
    !snapshot.coverage.from_cluster && pod.status.condition("PodScheduled").is_none() && (is_ordinary || shows_claims())
}

fn lacking(needs: &str, source: &Subject, state: &str, evidence: Evidence, snapshot: &Snapshot) -> Obstacle {
    let (kind, name) = (source.kind.name, &source.name);
    let mut finding = Finding::new(MISSING_CLAIM, format!("{needs} {kind} {name}, which {state}"))
        .blaming(Culprit::new(source.clone()))
        .quoting(evidence);
    let in_namespace = |kind| {
        let all = snapshot.objects_of(kind).map(|it| &it.metadata).filter(|it| it.namespace == source.namespace);
        all.filter(|it| it.owner().is_none_or(|owner| owner.kind() != Kind::POD)).map(|it| it.name.as_str())
    };
    let others: Vec<&str> = in_namespace(source.kind).filter(|other| other != name).collect();
    let mut advice =
        vec![Advice::unchecked(RemedyRank::Supply, format!("Create {kind} {name} in the pod's namespace."))];
    if let Some(similar) = closest(name, others.iter().copied()) {
        advice.push(Advice::unchecked(
            RemedyRank::Correct,
            format!("Name {kind} {similar} in the pod, if that was meant."),
        ));
    } else if !others.is_empty() {
        finding = finding.note(format!("The namespace has {}.", some_of(others, 4)));
    }
    Obstacle::new(finding, advice)
}

/// A quota or an admission policy refuses the claim.
fn not_created(needs: &str, pod: &Pod, failure: &Event, snapshot: &Snapshot) -> Obstacle {
    let (subject, evidence) = (pod.subject(), Evidence::event(failure));
    let refusal = explain_admission_error(&RuleContext::without_pod(snapshot, &subject), &evidence);
    let is_quota = |refusal: &Finding| refusal.cause.family() == "quota";
    let summary = format!("{needs} a ResourceClaim that could not be made from its template");
    let finding = match refusal.filter(is_quota) {
        Some(quota) => Finding { summary: format!("{summary}, as a quota is used up"), actions: Vec::new(), ..quota },
        None => Finding::new(MISSING_CLAIM, summary),
    };
    let advice = match finding.culprit.as_ref().filter(|it| it.object.kind == Kind::QUOTA) {
        Some(quota) => {
            Advice::unchecked(RemedyRank::Queue, format!("Raise {}, or end other claims.", quota.object.local()))
                .with_command(
                    Kubectl::new(snapshot, &subject.namespace).command("edit resourcequota", &[&quota.object.name]),
                )
        }
        None => {
            Advice::unchecked(RemedyRank::Supply, "Remove what the event says that stops the claim from being created.")
        }
    };
    Obstacle::new(finding.quoting(evidence), [advice])
}
