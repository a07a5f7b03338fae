//! A KAI queue's two ceilings: its limit on all work, and its quota on work that cannot be preempted.

use serde_json::json;

use super::messages::{GPU, resource};
use super::preemption;
use crate::gang::fit::Amounts;
use crate::gang::model::Gang;
use crate::gang::obstacle::Obstacle;
use crate::gang::quantities::{amount, figure};
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::report::Effect;
use crate::gang::schedulers::commands::patch_spec;
use crate::gang::schedulers::queues::{Queues, Share, weigh};
use crate::k8s::{Object, Quantity, Resources};
use crate::rules::causes::queue;
use crate::rules::{Culprit, Evidence, Finding};
use crate::snapshot::Snapshot;
use crate::text::pattern;

/// Each resource, its key in a queue, and that key's unit in thousandths: GPUs, millicores and megabytes.
const UNITS: [(&str, &str, f64); 3] = [(GPU, "gpu", 1e3), ("cpu", "cpu", 1.0), ("memory", "memory", 1e9)];

#[derive(Clone)]
pub struct Shortfall {
    pub queue: String,
    resource: String,
    /// `limit` or `quota`.
    field: &'static str,
    ceiling: Quantity,
    used: Quantity,
    asked: Quantity,
    /// `None` for one that only nbv's sums show.
    quote: Option<Evidence>,
    /// The gang is over a quota too, and whether quotas bind it is not known.
    may_hide_quota: bool,
}

impl Shortfall {
    /// `lineage` is the gang's queue and its ancestors, as far as they were read.
    pub fn stated(quote: &Evidence, lineage: &[&Object]) -> Option<Self> {
        let over_limit = pattern!(
            r"(?:^|: |\n)(?:[0-9]+ )?(?<queue>[^:\n]+) quota has reached the allowable limit of (?<resource>GPUs|CPU cores|memory)\. Limit is (?<ceiling>[0-9.]+) \w+, currently (?<used>[0-9.]+) \w+ allocated and workload requested (?<asked>[0-9.]+)"
        );
        let over_quota = pattern!(
            r"Workload requested (?<asked>[0-9.]+) (?<resource>GPUs|CPU cores|GB memory), but (?<queue>.+?) quota is (?<ceiling>[0-9.]+) \w+, while (?<used>[0-9.]+) "
        );
        let (field, found) = [("limit", over_limit), ("quota", over_quota)]
            .into_iter()
            .find_map(|(field, pattern)| Some((field, pattern.captures(&quote.text)?)))?;
        let resource = resource(&found["resource"]);
        let quantity =
            |name: &str| format!("{}{}", &found[name], if resource == "memory" { "G" } else { "" }).parse().ok();
        // The message has a queue's display name.
        let named = lineage.iter().find(|it| it.text("/spec/displayName") == &found["queue"]);
        Some(Self {
            queue: named.map_or(&found["queue"], |queue| &queue.metadata.name).to_owned(),
            resource: resource.to_owned(),
            field,
            ceiling: quantity("ceiling")?,
            used: quantity("used")?,
            asked: quantity("asked")?,
            quote: Some(quote.clone()),
            may_hide_quota: false,
        })
    }

    /// KAI names only the first ceiling that a gang is over, and rounds its figures.
    pub fn all(stated: Option<Self>, gang: &Gang, asked: &Resources, lineage: &[&Object]) -> Vec<Self> {
        let is_over_quota = stated.as_ref().is_some_and(|it| it.field == "quota");
        let is_preemptible = if is_over_quota { Some(false) } else { preemption::is_preemptible(gang) };
        let fields: &[&'static str] = if is_preemptible == Some(true) { &["limit"] } else { &["limit", "quota"] };
        let mut all = Vec::from_iter(stated);
        for (queue, &field) in lineage.iter().flat_map(|queue| fields.iter().map(move |field| (queue, field))) {
            let used: Resources = queue.read(&format!("/status/{}", status_field(field))).unwrap_or_default();
            for (resource, key, unit) in UNITS {
                let (queue_name, used, asked) = (&queue.metadata.name, used.of(resource), asked.of(resource));
                if let Some(stated) = all.first_mut()
                    && (&stated.queue, &*stated.resource, stated.field) == (queue_name, resource, field)
                {
                    (stated.used, stated.asked) = (stated.used.max(used), stated.asked.max(asked));
                    continue;
                }
                // A ceiling that is left out is zero, and a negative one is none.
                let written: f64 = queue.read(&format!("/spec/resources/{key}/{field}")).unwrap_or(0.0);
                let ceiling = Quantity::from_milli((written * unit).round().min(1e24) as i128);
                if written >= 0.0 && asked > Quantity::ZERO && used + asked > ceiling {
                    let (queue, resource) = (queue_name.clone(), resource.to_owned());
                    all.push(Self { queue, resource, field, ceiling, used, asked, quote: None, may_hide_quota: false });
                }
            }
        }
        if is_preemptible.is_none() && all.iter().any(|it| it.field == "quota") {
            all.retain(|it| it.field != "quota");
            all.iter_mut().for_each(|it| it.may_hide_quota = true);
        }
        all
    }

    /// Where a queue and a group state what counts against this ceiling.
    pub fn status_field(&self) -> &'static str {
        status_field(self.field)
    }

    pub fn obstacle(&self, gang: &Gang, queues: &Queues, holders: &[Share], snapshot: &Snapshot) -> Obstacle {
        let Self { queue: name, resource, field, .. } = self;
        let (_, key, unit) = UNITS.into_iter().find(|(it, ..)| it == resource).unwrap_or(UNITS[0]);
        let needed = self.used + self.asked;
        let [asked, ceiling, used, left, short] =
            [self.asked, self.ceiling, self.used, self.ceiling - self.used, needed - self.ceiling]
                .map(|it| figure(resource, it));
        let room = if self.used > Quantity::ZERO { format!("has {left} left") } else { format!("allows {left}") };
        let work = if *field == "quota" { " for work that cannot be preempted" } else { "" };
        let summary = format!("the gang needs {}, and queue {name} {room}{work}", amount(resource, self.asked));
        let by = queues.held_by(resource, holders);
        let finding = Finding::new(queue::CAPABILITY, summary)
            .blaming(Culprit::in_field(queues.subject(name), format!("spec.resources.{key}.{field}")))
            .note(format!("{resource} is {short} short: {asked} asked, {field} {ceiling}, {used} in use{by}."));
        let finding = match &self.quote {
            Some(quote) => finding.quoting(quote.clone()),
            None => finding.likely(),
        };

        let summary = format!("Raise the {field} of queue {name} to {}.", amount(resource, needed));
        let raise = match queues.get(name) {
            Some(queue) => {
                let patch = json!({"resources": {key: {*field: (needed.milli() as f64 / unit).ceil() as i64}}});
                Advice::new(RemedyRank::Queue, summary).with_command(patch_spec(queue, patch, snapshot))
            }
            None => Advice::unchecked(RemedyRank::Queue, summary),
        };
        let preemptible = (*field == "quota").then(|| preemption::allow(gang));
        let cost = "Every user of the queue can then take that much.";
        let raise = match self.may_hide_quota {
            true => raise
                .having(Effect::Unchecked)
                .costing(format!("{cost} If the gang's priority is 100 or more, it needs a higher quota too.")),
            false => raise.costing(cost),
        };
        Obstacle::new(weigh(finding, self.asked, self.ceiling), [raise].into_iter().chain(preemptible))
    }
}

fn status_field(field: &str) -> &'static str {
    if field == "quota" { "allocatedNonPreemptible" } else { "allocated" }
}
