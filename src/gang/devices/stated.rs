//! What the scheduler's own words on claims tell, without a look at any device.

use super::api::{Consumer, field};
use super::claims::Claim;
use crate::failure::closest;
use crate::gang::names::{TaskNames, fold};
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::k8s::{Kind, Object, Subject};
use crate::kubectl::Kubectl;
use crate::rules::causes::device::{MISSING_CLASS, UNAVAILABLE};
use crate::rules::{Culprit, Finding, Retry};
use crate::snapshot::Snapshot;
use crate::text::{capture, count, headline, pattern, says, some_of};

pub fn missing_class(who: &TaskNames, claims: &[Claim], said: &str, snapshot: &Snapshot) -> Option<Obstacle> {
    let name = capture(pattern!(r"device class (\S+) does not exist|could not retrieve device class ([^\s:]+)"), said)?;
    Some(absent_class(who, claims, name, snapshot))
}

pub fn absent_class(who: &TaskNames, claims: &[Claim], name: &str, snapshot: &Snapshot) -> Obstacle {
    let class = Subject::new(Kind::DEVICE_CLASS, "", name);
    let mut finding = Finding::new(MISSING_CLASS, format!("{} DeviceClass {name}, which does not exist", who.needs()));
    if snapshot.object(&class).is_some() {
        finding = finding.retry(Retry::Wait("the class has been created since, and the scheduler will try again"));
    }
    let classes: Vec<&str> = snapshot.objects_of(Kind::DEVICE_CLASS).map(|it| it.metadata.name.as_str()).collect();
    finding
        .notes
        .extend((!classes.is_empty()).then(|| format!("The classes that exist are {}.", some_of(&classes, 6))));
    let asker = claims.iter().find_map(|claim| {
        let mut requests = claim.requests.iter();
        Some((claim, requests.find(|it| it.alternatives().iter().any(|asked| asked.device_class_name == name))?))
    });
    let install =
        Advice::unchecked(RemedyRank::Supply, format!("Install the DRA driver that brings DeviceClass {name}."));
    match asker.zip(closest(name, classes).filter(|similar| *similar != name)) {
        Some(((claim, request), similar)) => Obstacle::new(
            finding.blaming(claim.culprit(&format!("requests[{}]", request.name))),
            [claim.recreate_with(&format!("the class {similar}")), install],
        ),
        None => {
            let mut other = asker.map(|(claim, _)| claim.recreate_with("a class that exists"));
            other.iter_mut().for_each(|advice| advice.rank = RemedyRank::Relax);
            Obstacle::new(finding.blaming(Culprit::new(class)), [install].into_iter().chain(other))
        }
    }
}

/// The pods for which a claim is reserved, by name.
pub fn consumers(claim: &Object) -> Vec<String> {
    let all: Vec<Consumer> = field(claim, "/status/reservedFor").unwrap_or_default();
    all.into_iter().filter(|it| it.resource == "pods").map(|it| it.name).collect()
}

/// A claim that has its devices, and that the pod cannot join.
pub fn allocated_claim(who: &TaskNames, claims: &[Claim], reasons: &[&str], snapshot: &Snapshot) -> Option<Obstacle> {
    let all_say = |phrases| reasons.iter().all(|reason| says(reason, phrases));
    let is_full = all_say(&["resourceclaim in use"]);
    if !is_full && !all_say(&["resourceclaim not available on the node"]) {
        return None;
    }
    let allocated = claims.iter().filter(|claim| claim.is_allocated() && (is_full || claim.place().is_some()));
    let claim = allocated.max_by_key(|claim| consumers(claim.object).len());
    let name = claim.map_or("a ResourceClaim".to_owned(), |it| format!("ResourceClaim {}", it.object.metadata.name));
    let state = match claim.and_then(Claim::place) {
        _ if is_full => "which can take no more pods".to_owned(),
        Some(place) => format!("whose devices are on a node that cannot take it ({place})"),
        None => "whose devices are on a node that cannot take it".to_owned(),
    };
    let mut finding = Finding::new(UNAVAILABLE, format!("{} {name}, {state}", who.needs())).detail("taken");
    let users = claim.map(|claim| consumers(claim.object)).unwrap_or_default();
    if !users.is_empty() {
        let names = fold(users.iter().map(String::as_str));
        finding = finding.note(format!("It is reserved for {}: {names}.", count(users.len(), "pod")));
    }
    finding.culprit = claim.map(|claim| Culprit::new(claim.object.subject()));
    let own = Advice::unchecked(RemedyRank::Correct, "Give each pod a claim of its own, from a ResourceClaimTemplate.");
    let look = claim.map(|claim| {
        let meta = &claim.object.metadata;
        Kubectl::new(snapshot, &meta.namespace).command("describe resourceclaim", &[&meta.name])
    });
    let free = Advice::unchecked(RemedyRank::Free, "Stop the pods that use the claim.").with_command(look);
    Some(Obstacle::new(finding, [own, free]))
}

/// `why` says what kept nbv from finding the reason itself.
pub fn unexplained(who: &TaskNames, claims: Option<&[Claim]>, said: &str, why: &str, snapshot: &Snapshot) -> Obstacle {
    if let Some(obstacle) = selector_error(who, claims.unwrap_or_default(), said) {
        return obstacle;
    }
    let open: Vec<&Claim> = claims.into_iter().flatten().filter(|claim| !claim.is_allocated()).collect();
    let of = match open.as_slice() {
        [] => String::new(),
        open => format!(" of {}", some_of(open.iter().map(|claim| claim.title()), 2)),
    };
    let finding =
        Finding::new(UNAVAILABLE, format!("{} devices{of}, and the scheduler finds none to give", who.needs()))
            .retry(Retry::Unclear("it is not known whether the devices are missing or only taken"))
            .note(format!("Which of a missing driver, no match and taken devices it is cannot be told: {why}."));
    let kinds = "resourceclaims,resourceclaimtemplates,resourceslices,deviceclasses,nodes,pods";
    let advice = match snapshot.coverage.from_cluster {
        true => {
            Advice::unchecked(RemedyRank::Supply, "Compare the claim with the devices, or have an administrator do so.")
                .with_command(Kubectl::new(snapshot, "").command("get resourceslices,deviceclasses", &["-o", "yaml"]))
        }
        false => Advice::unchecked(RemedyRank::Supply, "Give nbv the devices, and the claims of every namespace.")
            .with_command(Kubectl::new(snapshot, "").command("get", &[kinds, "-A", "-o", "json"])),
    };
    Obstacle::new(finding, [advice])
}

/// The scheduler gives up on a pod as soon as a selector fails on any one device.
pub fn selector_error(who: &TaskNames, claims: &[Claim], said: &str) -> Option<Obstacle> {
    let found = pattern!(r"(claim|class) (?:\S+/)?(\S+): selector #[0-9]+: CEL \w+ error: (.*)").captures(said)?;
    let (name, error) = (&found[2], headline(found[3].split(". consider").next().unwrap_or_default()));
    let claim =
        claims.iter().find(|claim| claim.object.metadata.name == name).or(claims.first().filter(|_| claims.len() == 1));
    let fix = "a selector that reads only what every device has, or tests for it with has()";
    let (title, culprit, advice) = match (&found[1], claim) {
        ("claim", Some(claim)) => (claim.title(), Some(claim.culprit("requests")), claim.recreate_with(fix)),
        ("claim", None) => (
            format!("ResourceClaim {name}"),
            None,
            Advice::unchecked(RemedyRank::Correct, format!("Give the claim {fix}.")),
        ),
        _ => (
            format!("DeviceClass {name}"),
            Some(Culprit::in_field(Subject::new(Kind::DEVICE_CLASS, "", name), "spec.selectors")),
            Advice::unchecked(RemedyRank::Correct, format!("Give DeviceClass {name} {fix}.")),
        ),
    };
    let finding =
        Finding::new(UNAVAILABLE, format!("{} devices, and a selector of {title} fails: {error}", who.needs()));
    Some(Obstacle::new(Finding { culprit, ..finding.detail("no-match") }, [advice]))
}
