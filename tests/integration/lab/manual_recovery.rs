//! The sessions that `docs/recovery.md` and `docs/builds.md` show, repeated at a terminal.

use std::io::Write;
use std::process::{Command, Stdio};

use regex::Regex;
use serde_json::json;

use crate::offline::manual::{Block, held_by};
use crate::support::api;
use crate::support::lab::image;
use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::{Outcome, program};

/// The namespace that the pages name.
const NAMESPACE: &str = "research";
const QUESTION: &str = "Proceed? [y/N]";
/// It takes its time, because a busy containerd misses the OOM kill of a container that ends at once.
const NEEDS_80_MIB: &str = "sleep 3; dd if=/dev/zero of=/dev/null bs=80M count=1 2>/dev/null || { sleep 3; exit 137; }";

/// What differs from run to run, and what stands for it.
const VARYING: [(&str, &str); 6] = [
    // Which of a new pod's states nbv sees depends on when it looks.
    (r"\d+:\d\d \S+ pod \S+ is (waiting to be scheduled|starting|pulling an image|running) ", ""),
    (r"\(context \S+,", "(context NAME,"),
    (r"\(uid \w+\)", "(uid ID)"),
    (r"\S+/journal/finished/\S+\.json", "JOURNAL"),
    (r" \d+:\d\d ", " CLOCK "),
    (r"\b(\d+(\.\d+)?(ms|s|m))+\b", "DURATION"),
];

fn steady_words(text: &str) -> String {
    let mut words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for (pattern, replacement) in VARYING {
        words = Regex::new(pattern).unwrap().replace_all(&words, replacement).into_owned();
    }
    // A retry is announced again if the kubelet changes the pod just before it is deleted.
    let mut steps: Vec<&str> = words.split(" CLOCK ").collect();
    steps.dedup();
    steps.join(" CLOCK ")
}

/// Runs a session's command, answers yes, and compares the output with the page's.
#[track_caller]
fn assert_repeats(session: &Block, namespace: &Namespace, exit_code: i32) {
    let (arguments, on_page) = session.example();
    let arguments = arguments.replace(&format!("-n {NAMESPACE}"), &format!("-n {}", namespace.name));
    // The file gets both streams in order, without the countdown. The question appears only on the terminal.
    let line = format!("{} {arguments} >output 2>&1", shlex::try_quote(&program()).unwrap());
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).current_dir(namespace.folder.path());
    script.env_clear().env("COLUMNS", "80").env("NO_COLOR", "1");
    script.env("KUBECONFIG", api::kubeconfig()).env("XDG_STATE_HOME", namespace.folder.path());
    let mut run = script.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if on_page.contains(QUESTION) {
        run.stdin.as_mut().unwrap().write_all(b"y\n").unwrap();
    }

    let screen = Outcome::of(run);

    let output = std::fs::read_to_string(namespace.folder.path().join("output")).unwrap();
    assert_eq!(screen.code, exit_code, "{output}");
    assert_eq!(screen.stdout.contains(QUESTION), on_page.contains(QUESTION), "{screen}");
    let shown = steady_words(&on_page.replace(&format!("{QUESTION} y"), ""));
    let parts: Vec<String> = shown.split("[...]").map(|part| regex::escape(part.trim())).collect();
    let expected = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
    let printed = steady_words(&output.replace(&namespace.name, NAMESPACE));
    assert!(expected.is_match(&printed), "the page shows:\n{on_page}\nbut nbv printed:\n{output}");
}

#[test]
#[ignore = "needs a cluster"]
fn the_manual_shows_a_recovery() {
    let sessions = held_by("the_manual_shows_a_recovery");
    let [fix, dry_run, refusal] = sessions.as_slice() else { panic!("the page should have three sessions") };
    let namespace = Namespace::new();
    let mut spec = pod_spec(NEEDS_80_MIB);
    spec["containers"][0]["resources"] = json!({"limits": {"memory": "64Mi"}});
    namespace.create(&pod("churn", spec));
    namespace.wait_for_phase("churn", "Failed");

    assert_repeats(refusal, &namespace, 1);
    assert_repeats(dry_run, &namespace, 0);
    assert_repeats(fix, &namespace, 0);
}

#[test]
#[ignore = "needs a cluster"]
fn the_manual_shows_a_change_of_image() {
    let sessions = held_by("the_manual_shows_a_change_of_image");
    let [fix] = sessions.as_slice() else { panic!("the page should have one session") };
    let namespace = Namespace::new();
    let mut spec = pod_spec("sleep 3");
    spec["containers"][0]["image"] = json!(image("busybox:v2"));
    namespace.create(&pod("report", spec));
    namespace.wait_for_cause("pod/report", "image.not-found");

    assert_repeats(fix, &namespace, 0);
}
