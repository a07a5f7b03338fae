//! Changes to the tasks themselves: tolerations, selectors, rules, ports and claims.

use serde_json::json;

use super::nodes::taint_sets;
use super::{Advice, Proposal, RemedyRank, on_each};
use crate::gang::fit::predicates;
use crate::gang::fit::{Problem, Rejection};
use crate::gang::names::TaskNames;
use crate::gang::obstacle::who;
use crate::gang::volume_claims::first_advice;
use crate::k8s::{NAME_FIELD, PodSpec, Requirement, Taint, Toleration};
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;
use crate::text::some_of;

pub const RESUBMIT: &str = "This needs new pods, from a changed manifest.";

/// Tasks of one task spec come from one template, so a change is to all of them.
pub fn whole_batch(problem: &Problem) -> TaskNames {
    who(problem.batch().tasks.iter())
}

pub fn editing<'a>(problem: &Problem, advice: Advice, change: impl Fn(&mut PodSpec) + 'a) -> Proposal<'a> {
    let batch = problem.index;
    advice.tried_as(move |scenario| scenario.task_spec_mut(batch).edit(&change))
}

pub fn bind_claims<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    let (task_spec, batch) = (problem.task_spec(), problem.index);
    let advice = first_advice(task_spec.unusable_claims.first());
    vec![advice.tried_as(move |scenario| scenario.task_spec_mut(batch).unusable_claims.clear())]
}

pub fn tolerate<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let is_last_resort = problem.nearest.contains(&Rejection::SystemTaint);
    let sets = taint_sets(problem, if is_last_resort { &[Rejection::SystemTaint] } else { &[Rejection::Taint] });
    let propose = |taints: Vec<Taint>| {
        let toleration = |Taint { key, value, effect }| Toleration { key, operator: String::new(), value, effect };
        let summary =
            format!("Let {} tolerate {}.", whole_batch(problem), some_of(taints.iter().map(Taint::to_string), 3));
        let added: Vec<Toleration> = taints.into_iter().map(toleration).collect();
        let advice = Advice::new(RemedyRank::Tolerate, summary)
            .costing("Those nodes may be set aside for other work. Add it to the manifest too, for later pods.")
            .by_patching_pods(toleration_patch(problem, &added, snapshot));
        editing(problem, advice, move |spec| spec.tolerations.extend(added.clone()))
    };
    let sets = sets.into_iter().map(|(taints, _)| taints);
    sets.filter(|taints| !taints.iter().any(|taint| predicates::is_health_taint(&taint.key))).map(propose).collect()
}

/// Tolerations are the one part of a pending pod's placement that can be added to.
fn toleration_patch(problem: &Problem, added: &[Toleration], snapshot: &Snapshot) -> Option<String> {
    let pod = &problem.task_spec().pod;
    let names = problem.batch().tasks.iter().map(|task| Some(task.pod?.metadata.name.clone()));
    let operations = match pod.spec.tolerations.as_slice() {
        [] => vec![json!({"op": "add", "path": "/spec/tolerations", "value": added})],
        _ => added.iter().map(|it| json!({"op": "add", "path": "/spec/tolerations/-", "value": it})).collect(),
    };
    let (kubectl, patch) = (Kubectl::new(snapshot, &pod.metadata.namespace), json!(operations).to_string());
    on_each(kubectl, "patch pod", &names.collect::<Option<Vec<_>>>()?, &["--type=json", "-p", &patch])
}

/// Asks for what some node has instead, trying the values that are spelled most alike first.
pub fn change_selector<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    const MOST_VARIANTS: usize = 4;
    type Swap = (Requirement, Option<String>);
    let mut variants: Vec<Vec<Swap>> = Vec::new();
    for node in problem.nodes(&problem.nodes_with(&[Rejection::Labels])) {
        let unmet = predicates::unmet_labels(&problem.task_spec().pod.spec, &node.object).into_iter();
        let swap = |rule: Requirement| {
            let value = node.object.value_of(&rule.key).filter(|_| rule.operator == "In").map(str::to_owned);
            (rule, value)
        };
        variants.push(unmet.map(swap).collect());
    }
    let unlikeness = |(rule, value): &Swap| {
        let distances = rule.values.iter().filter_map(|wanted| Some(strsim::levenshtein(wanted, value.as_ref()?)));
        distances.min().unwrap_or(u16::MAX.into())
    };
    variants.retain(|swaps| !swaps.is_empty() && swaps.iter().all(|(rule, _)| rule.key != NAME_FIELD));
    variants.sort_by_cached_key(|swaps| (swaps.iter().map(unlikeness).sum::<usize>(), format!("{swaps:?}")));
    variants.dedup();
    let propose = |swaps: Vec<Swap>| {
        let is_unknown =
            |rule: &Requirement| !problem.node_set().nodes().any(|it| rule.accepts(it.object.value_of(&rule.key)));
        let is_mistake = swaps.iter().all(|(rule, value)| value.is_some() && is_unknown(rule));
        let changes = swaps.iter().map(|(rule, value)| match value {
            Some(value) => format!("ask for {}={value} instead of {rule}", rule.key),
            None => format!("stop asking for {rule}"),
        });
        let summary = format!("Have {} {}.", whole_batch(problem), changes.collect::<Vec<_>>().join(" and "));
        let advice =
            Advice::new(if is_mistake { RemedyRank::Correct } else { RemedyRank::Relax }, summary).costing(RESUBMIT);
        editing(problem, advice, move |spec| {
            swaps.iter().for_each(|(rule, to)| replace_rule(spec, &rule.key, to.as_deref()))
        })
    };
    variants.into_iter().take(MOST_VARIANTS).map(propose).collect()
}

/// Makes every node rule about `key` ask for `value`, or drops them all.
fn replace_rule(spec: &mut PodSpec, key: &str, value: Option<&str>) {
    if spec.node_selector.remove(key).is_some() {
        spec.node_selector.extend(value.map(|value| (key.to_owned(), value.to_owned())));
    }
    let Some(affinity) = &mut spec.affinity else { return };
    let mut is_unconditional = false;
    for term in affinity.node_affinity.required.iter_mut().flat_map(|it| &mut it.node_selector_terms) {
        if term.match_expressions.iter().any(|rule| rule.key == key) {
            term.match_expressions.retain(|rule| rule.key != key);
            term.match_expressions.extend(value.map(|value| predicates::equals(key, value)));
            is_unconditional |= term.match_expressions.is_empty() && term.match_fields.is_empty();
        }
    }
    if is_unconditional {
        affinity.node_affinity.required = None;
    }
}

/// Turns a requirement about other pods into a preference.
pub fn make_preferred<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    type Relaxation = (Rejection, &'static str, &'static str, fn(&mut PodSpec));
    const RELAXATIONS: [Relaxation; 3] = [
        (Rejection::Affinity, "podAffinity", "preferred instead of required", |spec| {
            spec.affinity.iter_mut().for_each(|affinity| affinity.pod_affinity.required.clear());
        }),
        (Rejection::AntiAffinity, "podAntiAffinity", "preferred instead of required", |spec| {
            spec.affinity.iter_mut().for_each(|affinity| affinity.pod_anti_affinity.required.clear());
        }),
        (Rejection::Spread, "topologySpreadConstraints", "ScheduleAnyway", |spec| {
            spec.topology_spread_constraints.clear()
        }),
    ];
    let propose = |(_, field, relaxed, change): Relaxation| {
        let summary = format!("Make the {field} of {} {relaxed}.", whole_batch(problem));
        editing(problem, Advice::new(RemedyRank::Relax, summary).costing(RESUBMIT), change)
    };
    RELAXATIONS
        .into_iter()
        .filter(|(rejection, ..)| !problem.nodes_with(&[*rejection]).is_empty())
        .map(propose)
        .collect()
}

pub fn drop_ports<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    let ports = some_of(problem.task_spec().ports.iter().map(|port| port.host_port), 3);
    let advice = Advice::new(RemedyRank::Relax, format!("Have {} do without host port {ports}.", whole_batch(problem)));
    vec![editing(problem, advice.costing(RESUBMIT), |spec| {
        spec.containers.iter_mut().chain(&mut spec.init_containers).for_each(|container| container.ports.clear());
    })]
}
