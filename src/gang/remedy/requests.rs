//! Changes to what the tasks ask for.

use super::spec::{RESUBMIT, editing, whole_batch};
use super::{Advice, Proposal, RemedyRank};
use crate::failure::closest;
use crate::gang::fit::{Amounts, POD_SLOTS, Problem, Rejection, asked_by};
use crate::gang::quantities::figure;
use crate::k8s::{PodSpec, Quantity, Requirements, Resources};
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;
use crate::workloads::{self, Rerun};

/// On nodes that are merely full, a request is not cut to less than this fraction of itself.
const DEEPEST_CUT: i64 = 4;

pub fn resize<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let Some(caps) = largest_caps(problem) else { return Vec::new() };
    let spec = &problem.task_spec().pod.spec;
    let (mut cuts, mut containers) = (Vec::new(), Vec::new());
    for (place, requirements) in requirements(spec) {
        let asked = asked_by(requirements);
        for (resource, &cap) in caps.iter().filter(|(resource, cap)| asked.of(resource) > **cap) {
            let place = place.map_or("the pod's own resources".to_owned(), |name| format!("container {name}"));
            cuts.push(format!(
                "{resource} in {place} from {} to {}",
                figure(resource, asked.of(resource)),
                cap.text(resource)
            ));
        }
        containers.extend(caps.iter().any(|(resource, cap)| asked.of(resource) > *cap).then_some(place));
    }
    let command = match containers.as_slice() {
        [Some(container)] => set_resources(problem, container, &caps, snapshot),
        _ => None,
    };
    let advice =
        Advice::new(RemedyRank::Resize, format!("For {}, lower {}.", whole_batch(problem), cuts.join(" and ")))
            .costing("This changes the job, which must manage with less, and needs new pods.")
            .with_command(command);
    vec![editing(problem, advice, move |spec| apply_caps(spec, &caps))]
}

/// For each short resource, the most that a container can ask for with the whole batch still placed.
fn largest_caps(problem: &Problem) -> Option<Resources> {
    let requests = &problem.task_spec().requests;
    let places_batch = |caps: &Resources| {
        let mut scenario = problem.scenario.clone();
        scenario.task_spec_mut(problem.index).edit(|spec| apply_caps(spec, caps));
        let placement = scenario.place();
        placement.missing[problem.index] == 0 && placement.quorum.short() < problem.placement.quorum.short()
    };
    let short = problem.least_short()?.shortages(requests).filter(|(resource, _)| *resource != POD_SLOTS);
    let mut caps: Resources =
        short.map(|(resource, asked)| (resource.to_owned(), rounding_step(resource, asked))).collect();
    if caps.is_empty() || !places_batch(&caps) {
        return None;
    }
    for (resource, rounding_step) in caps.clone() {
        let (mut fitting, mut too_many) = (1, requests.of(&resource).milli() / rounding_step.milli() + 1);
        while too_many - fitting > 1 {
            let middle = fitting.midpoint(too_many);
            caps.insert(resource.clone(), Quantity::from_milli(rounding_step.milli() * middle));
            *(if places_batch(&caps) { &mut fitting } else { &mut too_many }) = middle;
        }
        caps.insert(resource, Quantity::from_milli(rounding_step.milli() * fitting));
    }
    let is_modest = caps.iter().all(|(resource, &cap)| cap * DEEPEST_CUT >= requests.of(resource));
    (is_modest || problem.nearest.contains(&Rejection::TooSmall)).then_some(caps)
}

/// The unit in which a person would write a request of this size.
fn rounding_step(resource: &str, asked: Quantity) -> Quantity {
    const MEBIBYTE: i64 = 1 << 20;
    match resource {
        "cpu" => Quantity::from_milli(100),
        _ if !Quantity::counts_bytes(resource) => Quantity::whole(1),
        _ if asked >= Quantity::whole(16 * 1024 * MEBIBYTE) => Quantity::whole(1024 * MEBIBYTE),
        _ => Quantity::whole(32 * MEBIBYTE),
    }
}

/// Those of each container, by its name, and those of the pod as a whole.
fn requirements(spec: &PodSpec) -> impl Iterator<Item = (Option<&str>, &Requirements)> {
    spec.all_containers().map(|it| (Some(it.name.as_str()), &it.resources)).chain([(None, &spec.resources)])
}

fn edit_amounts(spec: &mut PodSpec, change: impl Fn(&mut Resources)) {
    let containers = spec.init_containers.iter_mut().chain(&mut spec.containers).map(|it| &mut it.resources);
    for Requirements { requests, limits } in containers.chain([&mut spec.resources]) {
        change(requests);
        change(limits);
    }
}

fn apply_caps(spec: &mut PodSpec, caps: &Resources) {
    edit_amounts(spec, |amounts| {
        amounts
            .iter_mut()
            .for_each(|(resource, asked)| *asked = caps.get(resource).map_or(*asked, |&cap| cap.min(*asked)));
    });
}

fn set_resources(problem: &Problem, container: &str, caps: &Resources, snapshot: &Snapshot) -> Option<String> {
    let owner = snapshot.top_owner(&problem.batch().tasks.first()?.pod?.metadata)?;
    let row = workloads::row(owner.kind);
    // The change must replace the pods that wait, and a CronJob's reaches only later runs.
    if !row.is_editable || row.rerun != Rerun::DeletePods {
        return None;
    }
    let asked = asked_by(&problem.task_spec().pod.spec.container(container)?.resources);
    let mut words = vec![owner.kubectl_name(), "-c".to_owned(), container.to_owned()];
    for flag in ["requests", "limits"] {
        // A device's limit must equal its request.
        let lowered = caps.iter().filter(|(it, cap)| asked.of(it) > **cap && (flag == "requests" || it.contains('/')));
        let pairs: Vec<String> = lowered.map(|(resource, cap)| format!("{resource}={}", cap.text(resource))).collect();
        words.extend((!pairs.is_empty()).then(|| format!("--{flag}={}", pairs.join(","))));
    }
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    Some(Kubectl::new(snapshot, &owner.namespace).command("set resources", &words))
}

/// Asks for an advertised resource in place of one that no node has.
pub fn rename<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    let advertised = problem.node_set().total(|node| &node.object.status.allocatable);
    let propose = |unknown: &String| {
        let offered = advertised.iter().filter(|(_, total)| **total > Quantity::ZERO).map(|(name, _)| name.as_str());
        let (unknown, known) = (unknown.clone(), closest(unknown, offered)?.to_owned());
        let summary = format!("Have {} ask for {known} instead of {unknown}.", whole_batch(problem));
        Some(editing(problem, Advice::new(RemedyRank::Correct, summary).costing(RESUBMIT), move |spec| {
            edit_amounts(spec, |amounts| {
                let asked = amounts.remove(&unknown);
                amounts.extend(asked.map(|asked| (known.clone(), asked)));
            });
        }))
    };
    problem.task_spec().requests.keys().filter(|it| advertised.of(it) == Quantity::ZERO).filter_map(propose).collect()
}
