//! Changes to what a suspended job's pods ask for.
//!
//! Kueue notices new tolerations and a new count. It does not notice a new node selector or topology, so those are
//! written to the Workload as well, which keeps its place in the queue.

use serde_json::{Value, json};

use super::{Fix, add, on, patch_items, patch_spec, remove};
use crate::failure::closest;
use crate::gang::schedulers::kueue::FLAVOR;
use crate::gang::schedulers::kueue::blocker::Misfit;
use crate::gang::schedulers::kueue::queues::Flavor;
use crate::gang::schedulers::kueue::state::cluster_wide;
use crate::gang::schedulers::kueue::topology::Domains;
use crate::gang::schedulers::kueue::trial::Trial;
use crate::gang::schedulers::kueue::workload::{PodSet, TopologyRequest};
use crate::k8s::{Kind, Pod, PodSpec, Taint, Toleration};
use crate::kubectl::Kubectl;
use crate::text::count;
use crate::workloads;

/// One pod set, and where its template is in the job.
struct Target<'t, 's> {
    trial: &'t Trial<'s>,
    index: usize,
    pod_set: &'t PodSet,
    /// JSON pointers. Pod sets that are alike cannot be told apart, so they change together.
    templates: Vec<(String, Pod)>,
}

fn is_alike(one: &PodSpec, other: &PodSpec) -> bool {
    one.containers.iter().map(|it| &it.name).eq(other.containers.iter().map(|it| &it.name))
        && (&one.node_selector, &one.tolerations, &one.affinity)
            == (&other.node_selector, &other.tolerations, &other.affinity)
}

fn escaped(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

impl<'t, 's> Target<'t, 's> {
    fn of(trial: &'t Trial<'s>, misfit: &Misfit) -> Option<Self> {
        let workload = &trial.workload;
        let (index, pod_set) = workload.pod_sets.iter().enumerate().find(|(_, it)| it.name == misfit.pod_set)?;
        // An AppWrapper's parts cannot be edited, and the others' pods exist already.
        let is_fixed = [Kind::APP_WRAPPER, Kind::STATEFUL_SET, Kind::LEADER_WORKER_SET].contains(&workload.job.kind);
        let job = trial.state.snapshot.object(&workload.job).filter(|_| !is_fixed);
        let stated = workload.object.and_then(|it| it.read::<PodSpec>(&format!("/spec/podSets/{index}/template/spec")));
        let templates = job.into_iter().flat_map(workloads::pod_templates).map(|it| (it.path, it.template));
        let templates = templates.filter(|(_, it)| stated.as_ref().is_some_and(|stated| is_alike(&it.spec, stated)));
        Some(Self { trial, index, pod_set, templates: templates.collect() })
    }

    /// The indexes of the pod sets that change together.
    fn alike(&self) -> impl Iterator<Item = usize> {
        let pod_sets = self.trial.workload.pod_sets.iter().enumerate();
        pod_sets
            .filter(|(index, it)| *index == self.index || is_alike(&it.spec, &self.pod_set.spec))
            .map(|(index, _)| index)
    }

    fn after(&self, edit: impl Fn(&mut PodSet)) -> Trial<'s> {
        let mut after = self.trial.clone();
        self.alike().for_each(|index| edit(&mut after.workload.pod_sets[index]));
        after
    }

    fn patch_job(&self, operations: impl Fn(&str, &Pod) -> Vec<Value>) -> Option<String> {
        let operations: Vec<Value> = self.templates.iter().flat_map(|(path, pod)| operations(path, pod)).collect();
        (!operations.is_empty()).then(|| patch_items(self.trial, &self.trial.workload.job, operations))
    }

    fn patch_workload(&self, operations: impl Fn(&str) -> Vec<Value>) -> Option<String> {
        let (workload, paths) = (&self.trial.workload, self.alike().map(|index| format!("/spec/podSets/{index}")));
        let operations = paths.flat_map(|path| operations(&path)).collect();
        workload.object.is_some().then(|| patch_items(self.trial, &workload.subject, operations))
    }

    fn with_topology(&self, action: String, wanted: TopologyRequest) -> Fix<'s> {
        const PREFIX: &str = "kueue.x-k8s.io/podset-";
        let unconstrained = wanted.unconstrained.then(|| "true".to_owned());
        let fields =
            [("required", &wanted.required), ("preferred", &wanted.preferred), ("unconstrained", &unconstrained)];
        let of_job = self.patch_job(|path, template| {
            let key = |field| format!("{PREFIX}{field}-topology");
            let at = |field| format!("{path}/metadata/annotations/{}", escaped(&key(field)));
            let old: Vec<_> =
                fields.iter().filter(|(it, _)| template.metadata.annotation(&key(it)).is_some()).collect();
            let new = fields.iter().filter_map(|(field, value)| Some(add(at(field), value.as_ref()?)));
            // A template that names no topology may have no annotations to add to.
            old.iter().map(|(field, _)| remove(at(field))).chain(new.filter(|_| !old.is_empty())).collect()
        });
        let of_workload = self.patch_workload(|path| {
            let stated = self.trial.workload.object.and_then(|it| it.at(&format!("{path}/topologyRequest")));
            let mut request = stated.and_then(Value::as_object).cloned().unwrap_or_default();
            request.retain(|field, _| fields.iter().all(|(it, _)| it != field));
            request.extend(json!(wanted).as_object().cloned().unwrap_or_default());
            vec![add(format!("{path}/topologyRequest"), request)]
        });
        let after = Some(self.after(|pod_set| pod_set.topology = wanted.clone()));
        Fix { after, ..Fix::advice(action).running(of_job).running(of_workload) }
    }
}

pub fn tolerate<'s>(trial: &Trial<'s>, misfit: &Misfit, named: &[Taint]) -> Vec<Fix<'s>> {
    let Some(target) = Target::of(trial, misfit) else { return Vec::new() };
    let flavor = trial.flavor(&misfit.flavor);
    let of_flavor: Vec<&Taint> = flavor.into_iter().flat_map(|flavor| flavor.untolerated(target.pod_set)).collect();
    let taints = if of_flavor.is_empty() { named.iter().collect() } else { of_flavor };
    let toleration = |taint: &&Taint| {
        let Taint { key, value, effect } = (*taint).clone();
        Toleration { key, operator: if value.is_empty() { "Exists" } else { "Equal" }.to_owned(), value, effect }
    };
    let tolerations: Vec<Toleration> = taints.iter().map(toleration).collect();
    let names = taints.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let command = target.patch_job(|path, template| match template.spec.tolerations.is_empty() {
        true => vec![add(format!("{path}/spec/tolerations"), &tolerations)],
        false => tolerations.iter().map(|it| add(format!("{path}/spec/tolerations/-"), it)).collect(),
    });
    let action = format!("let its pods tolerate {names}");
    let after = target.after(|it| it.spec.tolerations.extend(tolerations.clone()));
    let own = match command {
        Some(command) => Fix::new(action, command, after),
        None if trial.workload.is_unsubmitted => Fix { after: Some(after), ..Fix::advice(action) },
        None => Fix::advice(format!("submit it again, and {action}")),
    };
    // The tolerations of a flavor that has a topology cannot be changed.
    let for_all = flavor.filter(|flavor| flavor.topology_name.is_none()).map(|flavor| {
        let (all, mut after) = ([flavor.tolerations.clone(), tolerations].concat(), trial.clone());
        let command = patch_spec(trial, &cluster_wide(FLAVOR, &misfit.flavor), json!({"tolerations": all}));
        after.flavors.insert(misfit.flavor.clone(), Flavor { tolerations: all, ..flavor.clone() });
        Fix::new(format!("have flavor {} add the toleration itself", misfit.flavor), command, after)
            .costing("Every workload of its queues may then run on those nodes.")
    });
    [own.costing("They may then run on the nodes that the taint sets apart.")].into_iter().chain(for_all).collect()
}

pub fn reselect<'s>(trial: &Trial<'s>, misfit: &Misfit) -> Vec<Fix<'s>> {
    let fix = || {
        let (target, flavor) = (Target::of(trial, misfit)?, trial.flavor(&misfit.flavor)?);
        let spec = &target.pod_set.spec;
        let conflicts: Vec<_> =
            flavor.conflicts(spec).filter_map(|(key, _)| Some((key, flavor.node_labels.get(key)?))).collect();
        let drops_affinity = !flavor.meets_affinity(spec);
        let operations = |path: &str| {
            let selected =
                conflicts.iter().map(|(key, it)| add(format!("{path}/spec/nodeSelector/{}", escaped(key)), it));
            let affinity = format!("{path}/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution");
            selected.chain(drops_affinity.then(|| remove(affinity))).collect()
        };
        let after = target.after(|pod_set| {
            conflicts.iter().for_each(|&(key, it)| _ = pod_set.spec.node_selector.insert(key.clone(), it.clone()));
            pod_set.spec.affinity.take_if(|_| drops_affinity);
        });
        let changes = conflicts.iter().map(|(key, value)| format!("select {key}={value}"));
        let changes: Vec<String> =
            changes.chain(drops_affinity.then(|| "drop its required node affinity".to_owned())).collect();
        let of_job = target.patch_job(|path, _| operations(path));
        if of_job.is_none() && !trial.workload.is_unsubmitted {
            return None;
        }
        let fix = Fix { after: Some(after), ..Fix::advice(changes.join(" and ")) }
            .running(of_job)
            .running(target.patch_workload(|path| operations(&format!("{path}/template"))));
        Some(
            fix.costing(format!("It then runs on the nodes of flavor {}, not those that it asked for.", misfit.flavor)),
        )
    };
    fix().into_iter().collect()
}

pub fn match_topology<'s>(trial: &Trial<'s>, misfit: &Misfit) -> Vec<Fix<'s>> {
    let Some(target) = Target::of(trial, misfit) else { return Vec::new() };
    let (asked, topology) =
        (&target.pod_set.topology, trial.flavor(&misfit.flavor).and_then(|it| it.topology_name.as_ref()));
    let levels = topology.and_then(|name| trial.state.topologies.get(name));
    vec![match (asked.level(), levels) {
        (Some(level), Some(levels)) => {
            let levels = || levels.iter().map(String::as_str);
            let Some(meant) = closest(level, levels()).or(levels().next()) else { return Vec::new() };
            let like = |old: &Option<String>| old.as_ref().map(|_| meant.to_owned());
            let wanted =
                TopologyRequest { required: like(&asked.required), preferred: like(&asked.preferred), ..asked.clone() };
            target.with_topology(format!("ask for level {meant} in place of {level}"), wanted)
        }
        _ if asked.is_explicit() => {
            target.with_topology("ask for no topology".to_owned(), TopologyRequest::default()).costing(FURTHER_APART)
        }
        _ => {
            let wanted = TopologyRequest { unconstrained: true, ..TopologyRequest::default() };
            target.with_topology("ask for an unconstrained topology".to_owned(), wanted)
        }
    }]
}

const FURTHER_APART: &str = "Its pods may then be further apart.";

/// The narrowest wider level that has room, and then no requirement at all.
pub fn widen_topology<'s>(trial: &Trial<'s>, misfit: &Misfit) -> Vec<Fix<'s>> {
    let Some(target) = Target::of(trial, misfit) else { return Vec::new() };
    let (asked, needed) = (&target.pod_set.topology, target.pod_set.count as usize);
    let Some(level) = &asked.required else { return Vec::new() };
    let domains = Domains::of(trial, target.pod_set, &misfit.flavor);
    let wider = domains.as_ref().and_then(|domains| {
        let above = &domains.levels[..domains.levels.iter().position(|it| it == level)?];
        let wider = above.iter().rfind(|it| domains.best(Some(it)).free >= needed)?;
        let wanted = TopologyRequest { required: Some(wider.clone()), ..asked.clone() };
        Some(target.with_topology(format!("require one {wider} in place of one {level}"), wanted))
    });
    let preferred = domains.as_ref().is_none_or(|domains| domains.best(None).free >= needed).then(|| {
        let wanted = TopologyRequest { required: None, preferred: Some(level.clone()), ..asked.clone() };
        let fix = target.with_topology(format!("prefer one {level}, and do not require it"), wanted);
        Fix { after: fix.after.filter(|_| domains.is_some()), ..fix }
    });
    wider.into_iter().chain(preferred).map(|fix| fix.costing(FURTHER_APART)).collect()
}

/// Brings in the nodes that a cordon or a taint keeps out of the topology.
pub fn use_more_nodes<'s>(trial: &Trial<'s>, misfit: &Misfit) -> Vec<Fix<'s>> {
    const MOST_UNCORDONED: usize = 10;
    let domains = Target::of(trial, misfit).and_then(|it| Domains::of(trial, it.pod_set, &misfit.flavor));
    let Some(Domains { cordoned, taints, unlabelled, .. }) = domains else { return Vec::new() };
    let uncordon = |names: &[&str]| {
        let after = Trial { uncordoned: names.iter().map(|name| (*name).to_owned()).collect(), ..trial.clone() };
        let command = Kubectl::new(trial.state.snapshot, "").command("uncordon", names);
        Fix::new(format!("uncordon node {}", names.join(", ")), command, after)
            .costing("First ask why it was cordoned.")
    };
    let sets = (1..=cordoned.len().min(MOST_UNCORDONED)).map(|count| &cordoned[..count]);
    let uncordoned = cordoned.chunks(1).take(MOST_UNCORDONED).chain(sets).map(uncordon).find(Fix::is_enough);
    let choices = taints.chunks(1).take(MOST_UNCORDONED).chain([taints.as_slice()]).filter(|it| !it.is_empty());
    let tolerated = choices.flat_map(|taints| tolerate(trial, misfit, taints)).find(Fix::is_enough);
    let label = unlabelled.first().map(|level| Fix::advice(format!("give each node of the flavor its label {level}")));
    uncordoned.into_iter().chain(tolerated).chain(label).collect()
}

/// The most pods at once with which a batch Job is admitted now.
pub fn shrink<'s>(trial: &Trial<'s>) -> Vec<Fix<'s>> {
    let (job, [pod_set]) = (&trial.workload.job, trial.workload.pod_sets.as_slice()) else { return Vec::new() };
    let with = |pods: u32| {
        let mut after = trial.clone();
        after.workload.pod_sets[0].count = pods;
        let (fewer, from) = (count(pods as usize, "pod"), pod_set.count);
        if pod_set.is_partial {
            let command =
                on(trial, "annotate", job, &[&format!("kueue.x-k8s.io/job-min-parallelism={pods}"), "--overwrite"]);
            return Fix::new(format!("lower its minimum from {from} to {fewer}"), command, after);
        }
        let command = patch_spec(trial, job, json!({"parallelism": pods}));
        Fix::new(format!("run {fewer} at once in place of {from}"), command, after)
            .costing("A job whose pods must all run together would hang.")
    };
    let (mut enough, mut too_many) = (0, if job.kind == Kind::JOB { pod_set.count } else { 0 });
    while too_many - enough > 1 {
        let middle = enough + (too_many - enough) / 2;
        *(if with(middle).is_enough() { &mut enough } else { &mut too_many }) = middle;
    }
    (enough > 0).then(|| with(enough)).into_iter().collect()
}
