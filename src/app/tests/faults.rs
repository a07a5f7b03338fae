//! nbv is killed or stopped at each write in turn, and each of its requests fails in turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::api::Call;
use super::controllers::Controllers;
use super::machine::{Fault, Machine, Shared};
use super::workloads::{NAME, Workload};
use crate::backoff::tests::on_paused_clock;
use crate::recovery::Outcome;
use crate::recovery::claim::CLAIM;
use crate::recovery::decision::successor::SUPERSEDED_BY;
use crate::recovery::history::HISTORY;

/// A recovery, and what nbv has done once it is over.
struct Story {
    workload: Workload,
    pods: &'static [&'static str],
    builds: &'static [bool],
    outcome: Outcome,
    deletes: usize,
    creates: &'static [&'static str],
}

const RECOVERS: Story = Story {
    workload: Workload::BarePod,
    pods: &["evicted", "throttled", "succeeded"],
    builds: &[true],
    outcome: Outcome::Recovered,
    deletes: 2,
    creates: &["Pod", "Pod"],
};
const STORIES: [Story; 8] = [
    RECOVERS,
    Story { pods: &["evicted"], outcome: Outcome::GaveUp, ..RECOVERS },
    Story { workload: Workload::Job, pods: &["evicted", "succeeded"], deletes: 0, creates: &["Job"], ..RECOVERS },
    Story {
        workload: Workload::Job,
        pods: &["evicted"],
        outcome: Outcome::GaveUp,
        deletes: 0,
        creates: &["Job", "Job"],
        ..RECOVERS
    },
    Story { workload: Workload::Replica, pods: &["throttled"], outcome: Outcome::GaveUp, creates: &[], ..RECOVERS },
    Story { workload: Workload::CloningPod, pods: &["succeeded"], deletes: 1, creates: &["Build", "Pod"], ..RECOVERS },
    Story {
        workload: Workload::CloningPod,
        pods: &["succeeded"],
        builds: &[false, true],
        deletes: 1,
        creates: &["Build", "PipelineRun", "Pod"],
        ..RECOVERS
    },
    Story {
        workload: Workload::CloningPod,
        pods: &["succeeded"],
        builds: &[false],
        deletes: 1,
        creates: &["Build", "PipelineRun", "Pod"],
        ..RECOVERS
    },
];

/// Injects `fault` at each request that `counts`, one in each fresh cluster. Returns how many there were.
fn at_each(
    story: &Story,
    counts: fn(&Call) -> bool,
    fault: Fault,
    check: impl AsyncFn(&Shared, &Machine, Option<Outcome>),
) -> usize {
    let is_reached = |position: &usize| {
        on_paused_clock(async {
            fastrand::seed(1);
            let world = Shared::new(story.workload, Controllers::new(story.pods.to_vec(), story.builds.to_vec())).await;
            let (position, seen) = (*position, Arc::new(AtomicUsize::new(0)));
            let counter = seen.clone();
            world.interfere(move |_, call| {
                (counts(call) && counter.fetch_add(1, Ordering::SeqCst) == position).then_some(fault)
            });
            let machine = Machine::new(&world);
            let outcome = machine.outcome().await;
            world.leave_alone();
            check(&world, &machine, outcome).await;
            seen.load(Ordering::SeqCst) > position
        })
    };
    (0..).take_while(is_reached).count()
}

fn require_ending(world: &Shared, story: &Story) {
    let world = world.lock();
    world.require_nothing_lost("at the end");
    world.require(
        world.audit.deleted.len() == story.deletes && world.audit.created == story.creates,
        "too much or too little was done",
    );
    let annotations = &world.api.get(story.workload.resource(), NAME).unwrap()["metadata"]["annotations"];
    world.require(annotations[CLAIM].is_null(), "a claim is left");
    world.require(annotations[HISTORY].is_null() == (story.outcome == Outcome::Recovered), "the history is wrong");
}

#[test]
fn the_same_command_ends_each_recovery_wherever_nbv_was_killed() {
    for (story, fault) in STORIES.iter().flat_map(|story| [(story, Fault::KillBefore), (story, Fault::KillAfter)]) {
        let kills = at_each(story, Call::is_write, fault, async |world, machine, _| {
            machine.retry().await;
            let is_patient = world.lock().transcript.iter().all(|line| !line.contains("another run"));
            world.lock().require(is_patient, "it waited for a dead run");
            require_ending(world, story);
        });
        assert!(kills >= 7, "{:?} made only {kills} writes", story.workload);
    }
}

#[test]
fn a_signal_at_any_write_leaves_no_pod_deleted() {
    for story in &STORIES {
        let stops = at_each(story, Call::is_write, Fault::Stop, async |world, _, _| {
            world.lock().require_nothing_lost("after the signal")
        });
        assert!(stops >= 7);
    }
}

fn fail_each_request_with(fault: Fault, counts: fn(&Call) -> bool) {
    for story in [0, 2, 4, 6].map(|index| &STORIES[index]) {
        let failures = at_each(story, counts, fault, async |world, _, outcome| {
            world.lock().require(outcome == Some(story.outcome), "the outcome changed");
            require_ending(world, story);
        });
        assert!(failures >= 40, "{:?} made only {failures} requests", story.workload);
    }
}

#[test]
fn each_request_can_be_throttled() {
    fail_each_request_with(Fault::Refuse(429), |_| true);
}

#[test]
fn each_request_can_meet_a_server_error() {
    // On a log it comes from the node, and is a gap at once.
    fail_each_request_with(Fault::Refuse(500), |call| !call.path.ends_with("/log"));
}

#[test]
fn each_reply_can_be_lost() {
    fail_each_request_with(Fault::LoseReply, |_| true);
}

#[test]
fn a_successor_that_succeeds_between_any_two_of_its_reads_is_recorded_on_its_origin() {
    for position in 0..8 {
        on_paused_clock(async {
            let world = Shared::new(Workload::Job, Controllers::new(vec!["evicted", "ready"], vec![true])).await;
            let mut reads = 0;
            world.interfere(move |world, call| {
                let successor =
                    world.api.get("jobs", call.path.rsplit('/').next()?).filter(|_| call.path.contains("-retry"))?;
                if reads == position {
                    let status =
                        serde_json::json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}});
                    world.api.patch(&successor, &status);
                }
                reads += 1;
                None
            });

            assert_eq!(Machine::new(&world).outcome().await, Some(Outcome::Recovered));

            let world = world.lock();
            let origin = world.api.get("jobs", NAME).unwrap();
            world.require(origin["metadata"]["annotations"][SUPERSEDED_BY].is_string(), "the origin is not marked");
        });
    }
}
