//! Roots, victims and warnings in each format.

use serde_json::json;

use super::{crashing, pasted, ready, service, with};
use crate::support::nbv::nbv;

fn broken(clients: &[&str]) -> String {
    let mut objects = vec![ready("db"), with(service("db"), "/spec/selector", json!({"app": "dbb"}))];
    objects.extend(clients.iter().map(|name| crashing(name)));
    let logs: Vec<_> = clients.iter().map(|name| (*name, "dial tcp db:80: connect: connection refused")).collect();
    pasted(&objects, &logs)
}

#[test]
fn victims_stand_under_their_root_until_all_findings_are_asked_for() {
    let run = |flags: &str| nbv(&format!("diagnose -f -{flags}")).run_with_input(broken(&["api", "web"])).exits(1);
    insta::assert_snapshot!("one_fault", run("").stdout);
    assert_eq!(run(" --all-findings").stdout.matches("error[").count(), 3);
    for format in ["markdown", "junit"] {
        let outcome = run(&format!(" -o {format}")).says("service shop/db, field spec.selector");
        outcome.says("service.no-endpoints of service shop/db").says("selector");
    }
}

#[test]
fn a_warning_is_in_every_format_and_fails_only_on_request() {
    for format in ["text", "json", "yaml", "markdown", "junit"] {
        let run = |flags: &str| nbv(&format!("diagnose -f - -o {format}{flags}")).run_with_input(broken(&[]));
        run("").exits(0).says("warning").says("service.no-endpoints");
        run(" --fail-on warning").exits(1);
    }
    let in_github = nbv("diagnose -f -").env("GITHUB_ACTIONS", "true").run_with_input(broken(&[]));
    in_github.says("::warning title=service.no-endpoints");
}

#[test]
fn among_fifty_faults_the_one_that_hurts_most_is_on_the_first_screen() {
    let names: Vec<String> = (0..49).map(|index| format!("app{index}")).collect();
    let others = pasted(&names.iter().map(|name| crashing(name)).collect::<Vec<_>>(), &[]);
    let input = others + "\n" + &broken(&["x", "y", "z"]);
    let text = nbv("diagnose -f -").run_with_input(&input).exits(1).says("--all-findings shows 48 more faults").stdout;
    assert!(text.lines().nth(2).unwrap().contains("service/db"), "{text}");
    assert_eq!(nbv("diagnose -f - --all-findings").run_with_input(&input).stdout.matches("error[").count(), 53);
}
