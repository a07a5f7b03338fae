use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn reasons(text: &str) -> Vec<(usize, String)> {
    SchedulerMessage::parse(text).node_reasons.into_iter().map(|entry| (entry.count, entry.reason)).collect()
}

/// The minimum, the members, and the pending tasks by verdict.
fn gang_counts(message: &SchedulerMessage) -> Value {
    let pending = message.pending.counts().into_iter().filter(|(_, tasks)| *tasks > 0);
    let pending: serde_json::Map<_, _> = pending.map(|(state, tasks)| (state.to_string(), tasks.into())).collect();
    json!([message.min_member, message.members, pending])
}

#[test]
fn splits_each_schedulers_histogram() {
    for (text, expected) in [
        (
            "0/4 nodes are available: 1 node(s) had taint {a: b}, that the pod didn't tolerate, 3 Too many pods.",
            vec![(1, "node(s) had taint {a: b}, that the pod didn't tolerate"), (3, "Too many pods")],
        ),
        (
            "0/2 nodes are available: 2 Insufficient example.com/fpga. no new claims to deallocate, preemption: \
             0/2 nodes are available: 2 Preemption is not helpful for scheduling..",
            vec![(2, "Insufficient example.com/fpga")],
        ),
        (
            "0/9 nodes are available: 4 Insufficient\n   cpu, 5 Insufficient mem ...",
            vec![(4, "Insufficient cpu"), (5, "Insufficient mem")],
        ),
        (
            "0/2 nodes are available: persistentvolumeclaim \"a\" not found. preemption: 0/2 nodes are available: 2 No.",
            vec![],
        ),
        (
            "No nodes are available that match all of the following predicates:: A b (2), C (1).",
            vec![(2, "A b"), (1, "C")],
        ),
        (
            "no nodes with enough resources were found: 3 too small. \n1 too far.",
            vec![(3, "too small"), (1, "too far")],
        ),
        (
            "allows to fit only 1 out of 2 pod(s). Total nodes: 5; excluded: a: 4, b: 1. Pending",
            vec![(4, "a"), (1, "b")],
        ),
    ] {
        let expected: Vec<_> = expected.into_iter().map(|(count, reason)| (count, reason.to_owned())).collect();
        assert_eq!(reasons(text), expected, "{text}");
    }
}

#[test]
fn reads_volcanos_summary_of_a_gang() {
    for (text, expected) in [
        ("0/3 nodes are available: 3 Insufficient cpu.", json!([null, null, {}])),
        ("5/7 tasks in gang unschedulable: 0 nodes are available", json!([null, null, {}])),
        ("2/7 tasks in gang unschedulable: job is not ready, 4 Running, 6 minAvailable, 3 Pending.", json!([6, 7, {}])),
        (
            "pod group is not ready, 7 Pending, 6 minAvailable; Pending: 2 Unschedulable, 5 Schedulable. Origin reason is a",
            json!([6, 7, {"Schedulable": 5, "Unschedulable": 2}]),
        ),
    ] {
        assert_eq!(gang_counts(&SchedulerMessage::parse(text)), expected, "{text}");
    }
}

#[test]
#[ignore = "needs a corpus that may not be copied into the project"]
fn parses_the_corpus_of_public_messages() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/cases/scheduler-messages.jsonl");
    for line in std::fs::read_to_string(path).expect(path).lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let message = SchedulerMessage::parse(case["message"].as_str().unwrap());
        let expected = json!([case["total_nodes"], case["node_reasons"]]);
        assert_eq!(json!([message.total_nodes, message.node_reasons]), expected, "{line}");
        if let Some(labelled) = case["gang"].as_object() {
            let counts = gang_counts(&message);
            assert_eq!((&counts[0], &counts[2]), (&labelled["min_available"], &labelled["pending"]), "{line}");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn reads_back_any_histogram_whatever_surrounds_it(
        entries in prop::collection::vec((1..5000_usize, r"[A-Za-z][a-z()/.]{0,8}[a-z](,? [a-z{][a-z:]{0,6}[a-z}]){0,4}"), 1..6),
        head in prop::sample::select(vec!["", "In hyperNode s0: ", "pod group is not ready, 2 minAvailable. Origin reason is a: "]),
        tail in prop::sample::select(vec![".", "..", ". preemption: 0/7 nodes are available: 7 Not helpful.", ". not found"]),
    ) {
        let histogram: Vec<String> = entries.iter().map(|(count, reason)| format!("{count} {reason}")).collect();
        let text = format!("{head}0/7 nodes are unavailable: {}{tail}", histogram.join(", "));
        prop_assert_eq!(reasons(&text), entries);
        prop_assert_eq!(SchedulerMessage::parse(&text).total_nodes, Some(7));
    }

    #[test]
    fn invents_no_reason_from_any_jumble(
        pieces in prop::collection::vec(prop_oneof![
            prop::sample::select(vec![
                "0/3 nodes are available: ", " tasks in gang unschedulable: ", "pod group is not ready, ", "; Pending: ",
                "Total nodes: 1; excluded: ", "99999999999999999999", ", ", ". ", "/", "1 ", " minAvailable", "\u{663} ",
            ]).prop_map(str::to_owned),
            ".{0,5}",
        ], 0..14),
    ) {
        let text = pieces.concat();
        let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
        prop_assert!(SchedulerMessage::parse(&text).reasons().all(|reason| unwrapped.contains(reason)));
    }
}
