//! The cluster changes between any two requests, while requests fail, runs die and a second machine joins in.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use serde_json::json;

use super::api::{Call, child_of, name};
use super::controllers::{Controllers, delete_now, status};
use super::machine::{Fault, Machine, POLICY, Shared, World};
use super::workloads::{NAME, Workload};
use crate::backoff::tests::on_paused_clock;

const SEEDS_A_TEST: u64 = 1000;

/// What someone else does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Delete,
    SubmitNamesake,
    SubmitOwnedNamesake,
    Adopt,
    Edit,
    Heal,
    AddDependent(&'static str),
    ScaleUp,
    RecreateNamespace,
}

const ACTS: [Act; 11] = [
    Act::Delete,
    Act::SubmitNamesake,
    Act::SubmitOwnedNamesake,
    Act::Adopt,
    Act::Edit,
    Act::Heal,
    Act::AddDependent("Secret"),
    Act::AddDependent("ConfigMap"),
    Act::AddDependent("Widget"),
    Act::ScaleUp,
    Act::RecreateNamespace,
];

fn act(world: &mut World, act: Act, rng: &mut Rng) {
    let (api, workload) = (&mut world.api, world.workload);
    let pods = api.list("pods");
    let pod = rng.choice(
        pods.iter()
            .filter(|pod| !name(pod).contains("-nbv-") && pod["metadata"]["deletionTimestamp"].is_null())
            .collect::<Vec<_>>(),
    );
    let operator =
        json!({"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "metadata": {"name": "other", "uid": "other"}});
    let owned = json!({"ownerReferences": child_of(&operator, "", &json!({}))["ownerReferences"]});
    match (act, pod) {
        (Act::SubmitNamesake | Act::SubmitOwnedNamesake, _) => {
            api.get(workload.resource(), NAME).inspect(|old| _ = delete_now(api, old));
            let namesake = api.create(workload.manifest());
            if act == Act::SubmitOwnedNamesake && workload.is_bare() {
                api.patch(&namesake, &json!({"metadata": owned}));
            }
        }
        (Act::RecreateNamespace, _) => {
            api.recreate_namespace();
            world.audit.owed = None;
        }
        (Act::ScaleUp, _) => {
            for set in api.list("replicasets") {
                api.patch(&set, &json!({"spec": {"replicas": set["spec"]["replicas"].as_u64().unwrap() + 1}}));
            }
        }
        (Act::Delete, Some(pod)) => _ = delete_now(api, pod),
        (Act::Adopt, Some(pod)) => _ = api.patch(pod, &json!({"metadata": owned})),
        (Act::Edit, Some(pod)) => {
            _ = api.patch(pod, &json!({"metadata": {"labels": {"edit": rng.u32(..).to_string()}}}))
        }
        (Act::Heal, Some(pod)) => {
            let ending = if pod["spec"]["restartPolicy"] == "Always" { "ready" } else { "succeeded" };
            api.patch(pod, &json!({"spec": {"nodeName": "node"}, "status": status(ending)}));
        }
        (Act::AddDependent(kind), Some(pod)) => {
            api.create(json!({"kind": kind, "metadata": child_of(pod, &format!("owned-{}", rng.u32(..)), &json!({}))}));
        }
        (_, None) => {}
    }
    world.transcript.push(format!("someone: {act:?} {:?}", pod.map(name)));
}

fn fault(world: &World, call: &Call, rng: &mut Rng) -> Option<Fault> {
    let faults =
        [Fault::Refuse(429), Fault::Refuse(500), Fault::LoseReply, Fault::KillBefore, Fault::KillAfter, Fault::Stop];
    match call.is_write() {
        // Only a bare pod carries a claim, by which a later run bars a delete that is still on its way.
        true if call.method == "DELETE" && world.workload.is_bare() && rng.u8(..8) == 0 => Some(Fault::Delay),
        true => rng.choice(faults).filter(|_| rng.u8(..8) == 0),
        false => rng.choice(faults).filter(|_| rng.u8(..100) == 0),
    }
}

fn script(workload: Workload, rng: &mut Rng) -> Controllers {
    let (failures, success): (&[_], _) = match workload {
        Workload::Job => (&["evicted"], "succeeded"),
        Workload::BarePod | Workload::CloningPod => {
            (&["evicted", "throttled", "throttled-beside-a-running-container"], "succeeded")
        }
        _ => (&["throttled", "throttled", "throttled", "throttled-beside-a-running-container"], "ready"),
    };
    let first = match workload {
        Workload::CloningPod => 0,
        Workload::Replica | Workload::ReplicaSet => 2,
        _ => 1,
    };
    let mut pods: Vec<&str> = (0..rng.usize(first..first + 3)).map(|_| failures[rng.usize(..failures.len())]).collect();
    pods.push(if rng.bool() { success } else { failures[0] });
    Controllers::new(pods, vec![rng.bool(), rng.bool()])
}

/// Returns what nbv deleted and created.
async fn interleave(seed: u64) -> Vec<String> {
    fastrand::seed(seed);
    let mut rng = Rng::with_seed(seed);
    let workload = rng.choice(Workload::ALL).unwrap();
    let world = Shared::new(workload, script(workload, &mut rng)).await;
    world.lock().answers = (0..4).map(|_| rng.u8(..8) > 0).collect();
    let acts = Arc::new(Mutex::new(Vec::new()));
    let (mut own, done) = (rng.fork(), acts.clone());
    world.interfere(move |world, call| {
        // The moments around a write are few, and the ones that matter.
        if own.u8(..if call.is_write() { 10 } else { 100 }) == 0 {
            let chosen = own.choice(ACTS).unwrap();
            done.lock().unwrap().push(chosen);
            act(world, chosen, &mut own);
        }
        fault(world, call, &mut own)
    });
    let machines: Vec<Machine> = (0..if rng.u8(..5) == 0 { 2 } else { 1 }).map(|_| Machine::new(&world)).collect();
    let retry = || futures::future::join_all(machines.iter().map(Machine::retry));
    retry().await;
    retry().await;
    world.leave_alone();
    world.lock().answers.clear();
    world.pass(4).await;
    retry().await;

    let (world, acts) = (world.lock(), acts.lock().unwrap());
    world.require_nothing_lost(&format!("seed {seed}, {workload:?}"));
    require_budget(&world, &acts, seed);
    let deletions = world.audit.deleted.iter().map(|_| format!("deleted a pod of a {workload:?}"));
    deletions.chain(world.audit.created.iter().map(|kind| format!("created a {kind} for a {workload:?}"))).collect()
}

fn require_budget(world: &World, acts: &[Act], seed: u64) {
    let count = |wanted: &[Act]| acts.iter().filter(|act| wanted.contains(act)).count();
    // A namesake has its own budget, and a replica that came through has had its count cleared.
    let budgets = 1 + count(&[Act::SubmitNamesake, Act::SubmitOwnedNamesake, Act::Heal]);
    let (retries, audit) = (POLICY.max_retries as usize, &world.audit);
    // An edit during a build takes another build, in place of one that no longer counts.
    let rebuilds = if world.workload == Workload::CloningPod { count(&[Act::Edit]) } else { 0 };
    let of_one_strategy = |wanted| audit.attempts.iter().filter(|strategy| *strategy == wanted).count();
    let (used, most) = match world.workload {
        Workload::Replica => (audit.deleted.len(), retries),
        Workload::ReplicaSet => (audit.deleted.len(), retries * (2 + count(&[Act::ScaleUp]))),
        _ => (audit.attempts.iter().map(of_one_strategy).max().unwrap_or(0), retries),
    };
    for (used, most) in [(used, most), (audit.attempts.len(), POLICY.max_total_retries as usize)] {
        world.require(used <= most * budgets + rebuilds, &format!("seed {seed}: {used} used of {most}"));
    }
}

/// `NBV_TEST_SEED` repeats one seed alone.
fn holds_from(first: u64) {
    if let Ok(seed) = std::env::var("NBV_TEST_SEED") {
        return drop(on_paused_clock(interleave(seed.parse().unwrap())));
    }
    let mut tally = BTreeMap::<String, usize>::new();
    for seed in first..first + SEEDS_A_TEST {
        on_paused_clock(interleave(seed)).into_iter().for_each(|what| *tally.entry(what).or_default() += 1);
    }
    println!("{tally:#?}");
    // Or the rules would hold of an nbv that did nothing.
    assert!(tally.len() == 9 && tally.values().all(|count| *count >= 20), "{tally:#?}");
}

#[test]
fn nbv_deletes_only_what_was_agreed_loses_nothing_and_keeps_its_budget() {
    holds_from(0);
}

#[test]
fn the_same_holds_for_as_many_other_seeds() {
    holds_from(SEEDS_A_TEST);
}
