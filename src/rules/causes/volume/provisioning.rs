//! A claim whose volume a provisioner should make.

use jiff::SignedDuration;

use super::Unbound;
use super::binding::Claim;
use crate::k8s::Event;
use crate::rules::Retry;
use crate::rules::outage::is_outage;
use crate::text::{Phrases, capture, pattern, says};

/// A provisioner that runs says within this time that it has begun.
const ANSWER_TIME: SignedDuration = SignedDuration::from_secs(30);
/// One that has taken longer than this is not about to finish.
const PROVISIONING_TIME: SignedDuration = SignedDuration::from_mins(3);
const ANNOTATIONS: [&str; 2] =
    ["volume.kubernetes.io/storage-provisioner", "volume.beta.kubernetes.io/storage-provisioner"];

/// A detail, the words in which provisioners give it, and how the claim would have to differ.
const REFUSALS: [(&str, Phrases, &str); 4] = [
    ("selector", &["selector is not supported", "selector*not support*"], "without a selector"),
    (
        "access-mode",
        &["access mode*", "accessmode*", "capabilities not supported", "multi_node*", "multi writer", "multi-node"],
        "with an access mode that its class offers",
    ),
    ("quota", &["quota*", "*quotaexceeded", "*limitexceeded"], "smaller, unless the storage's own quota can be raised"),
    (
        "capacity",
        &[
            "not enough*space",
            "no enough*space",
            "insufficient*",
            "outofrange",
            "too large",
            "too small",
            "less than minimum*",
        ],
        "with a size that its class can provide",
    ),
];

/// The provisioner, for those who cannot read the class.
pub fn named_by<'a>(claim: &Claim<'a>) -> Option<&'a str> {
    let named = pattern!(r#"external provisioner ['"]([^'"]+)|no volume plugin matched name: ([^ ]+)"#);
    let in_events = || claim.events.iter().rev().find_map(|&event: &&'a Event| capture(named, &event.message));
    ANNOTATIONS.iter().find_map(|key| claim.object.metadata.annotation(key)).or_else(in_events)
}

pub fn explain(claim: &Claim, provisioner: &str) -> Unbound {
    if let Some(failure) = failure(claim) {
        return failure;
    }
    let has_begun = claim.events.iter().any(|event| event.reason == "Provisioning");
    let state = format!("waits for provisioner {provisioner} to make its volume");
    let is_new = claim.is_younger_than(PROVISIONING_TIME);
    let unbound = match has_begun {
        true if is_new => return Unbound::under_way(&claim.subject, state),
        false if claim.is_younger_than(ANSWER_TIME) => Unbound::under_way(&claim.subject, state),
        true => claim.stuck(state),
        false => claim.stuck(format!("waits for provisioner {provisioner}, which has not answered")),
    };
    unbound.because("provisioner").likely_unless(!is_new).with(|finding| {
        let finding = finding
            .advise(format!("install {provisioner}, or see why its pods do not work"))
            .or_advise(claim.recreate("with a class whose provisioner runs"));
        if is_new { finding.retry(Retry::Wait("the volume may still be provisioned")) } else { finding }
    })
}

/// What a provisioner has tried, and failed at.
pub fn failure(claim: &Claim) -> Option<Unbound> {
    // A class that was missing may have been created since.
    let is_failure =
        |event: &&Event| event.reason == "ProvisioningFailed" && !says(&event.message, &["storageclass.*not found"]);
    let message = &claim.last_word().filter(is_failure)?.message;
    let failed = claim.stuck(format!("cannot be provisioned by class {}", claim.class));
    let is_throttled = says(message, &["requestlimitexceeded", "rate limit*"]);
    Some(match REFUSALS.iter().find(|(_, phrases, _)| says(message, phrases) && !is_throttled) {
        Some((detail, _, change)) => failed.because(detail).with(|finding| finding.advise(claim.recreate(change))),
        None => failed.because("provisioner").with(|finding| {
            let finding =
                finding.advise("mend what the provisioner complains of: its credentials, or its class's parameters");
            let may_pass = is_throttled || is_outage(message);
            if may_pass { finding.retry(Retry::Wait("the provisioner keeps trying by itself")) } else { finding }
        }),
    })
}
