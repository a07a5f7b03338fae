//! A fault or a healthy lookalike, in the format that the top of `faults.yaml` describes.

use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shop::{Shop, case_file, container_statuses, require, within};
use crate::support::PATIENCE;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub name: String,
    #[serde(default)]
    inject: String,
    pub effect: Vec<Sign>,
    #[serde(default = "usual_seconds")]
    pub lasts: u64,
    pub culprit: Option<Culprit>,
    pub detail: Option<String>,
    pub cause: Option<String>,
    mended: Option<Vec<Sign>>,
    #[serde(default)]
    pub spoils: bool,
}

/// Long enough for a client to fail three times.
fn usual_seconds() -> u64 {
    10
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Culprit {
    pub kind: String,
    pub name: String,
}

/// Something that kubectl shows.
#[derive(Deserialize, Serialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum Sign {
    Log { log: String, has: String },
    Event { event: String },
    Restarted { restarted: String, times: Option<u64> },
    Unready { unready: String },
    Succeeds { succeeds: String },
    Healthy { healthy: bool },
}

pub fn read(file: &str) -> Vec<Scenario> {
    let list: Value = serde_saphyr::from_str(&case_file(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
    let parse = |item| Scenario::deserialize(item).unwrap_or_else(|error| panic!("{file}: {error} in {item}"));
    list.as_array().into_iter().flatten().map(parse).collect()
}

impl Scenario {
    /// With that shop's names in place of `$NS` and `$IMAGE`.
    pub fn in_shop(&self, shop: &Shop) -> Self {
        serde_json::from_str(&shop.fill_in(&serde_json::to_string(self).unwrap())).unwrap()
    }

    pub fn bring_about(&self, shop: &Shop) {
        shop.shell(&self.inject).unwrap_or_else(|error| panic!("{} could not be injected: {error}", self.name));
        for sign in &self.effect {
            within(PATIENCE, || sign.shows(shop)).unwrap_or_else(|last| panic!("{} had no effect: {last}", self.name));
        }
        std::thread::sleep(Duration::from_secs(self.lasts));
    }

    pub fn is_mended(&self, shop: &Shop) -> Result<(), String> {
        match &self.mended {
            Some(signs) => signs.iter().try_for_each(|sign| sign.shows(shop)),
            None => shop.is_healthy(),
        }
    }
}

impl Sign {
    fn shows(&self, shop: &Shop) -> Result<(), String> {
        match self {
            Self::Log { log: app, has } => {
                let mut logs = String::new();
                for pod in shop.pods(app) {
                    for status in container_statuses(&pod) {
                        let log = shop.log(&pod, status["name"].as_str().unwrap(), false).unwrap_or_default();
                        // Earlier lines may be from when the shop was still starting.
                        logs.extend(log.lines().rev().take(2).flat_map(|line| [line, "\n"]));
                    }
                }
                require(Regex::new(has).unwrap().is_match(&logs), || format!("{app} logs no {has:?}, but:\n{logs}"))
            }
            Self::Event { event } => {
                let (pattern, events) = (Regex::new(event).unwrap(), shop.namespace.list("v1", "Event"));
                let is_seen =
                    events.iter().filter_map(|event| event["message"].as_str()).any(|text| pattern.is_match(text));
                require(is_seen, || format!("no event says {event:?}"))
            }
            Self::Restarted { restarted: app, times } => {
                let pods = shop.pods(app);
                let restarts =
                    pods.iter().flat_map(container_statuses).filter_map(|it| it["restartCount"].as_u64()).max();
                require(restarts >= times.or(Some(1)), || {
                    format!("{app} has restarted {} times", restarts.unwrap_or(0))
                })
            }
            Self::Unready { unready: app } => {
                let is_unready = |status: &Value| status["state"]["running"].is_object() && status["ready"] == false;
                let has_one = shop.pods(app).iter().flat_map(container_statuses).any(is_unready);
                require(has_one, || format!("no container of {app} runs unready"))
            }
            Self::Succeeds { succeeds } => shop.shell(succeeds),
            Self::Healthy { healthy } => match shop.is_healthy() {
                verdict if *healthy => verdict,
                verdict => require(verdict.is_err(), || "the shop is healthy".to_owned()),
            },
        }
    }
}
