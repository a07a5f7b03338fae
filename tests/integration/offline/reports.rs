//! The output formats, the report files and GitHub Actions.

use pulldown_cmark::{Event, Options, Parser, Tag};
use quick_junit::{Report, TestCaseStatus};
use serde_json::{Value, json};

use crate::support::nbv::{Nbv, Outcome, nbv};
use crate::support::saved::{Folder, failed_pod, recording};

const SHOP: &str = "diagnose -f tests/cases/files/shop.json";
const GANG: &str = "podgroup explain -f tests/cases/gangs/gpu-fragmented.json";
const HOSTILE: &str =
    "]]></failure><img src=x> ``` [a](http://b) *c* | &amp; %0A ##[error]d ::add-mask::e \x1b[31m\u{202e}\u{ffff}";

/// A pod whose image name, which a summary repeats, and whose termination message try to act as markup.
fn run_hostile(command: Nbv) -> Outcome {
    let mut unpullable = failed_pod("b", "");
    unpullable["spec"]["containers"][0]["image"] = json!(HOSTILE);
    let waiting = json!({"reason": "InvalidImageName", "message": format!("bad\n::error::{HOSTILE}\n```\n# f")});
    unpullable["status"] =
        json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]});
    command.run_with_input(format!("{}{unpullable}", failed_pod("a", &format!("::error::{HOSTILE}")))).exits(1)
}

#[test]
fn yaml_is_the_same_data_as_json() {
    for command in [SHOP, GANG] {
        let yaml: Value = serde_saphyr::from_str(&nbv(&format!("{command} -o yaml")).run().stdout).unwrap();
        assert_eq!(yaml, nbv(&format!("{command} -o json")).run().json());
    }
}

#[test]
fn junit_counts_passes_failures_and_what_was_not_checked() {
    let undecodable = json!({"kind": "Pod", "spec": 1});
    let xml = nbv("diagnose -f - -o junit")
        .run_with_input(format!("{}{undecodable}", recording("shop.json")))
        .exits(1)
        .stdout;
    let report = Report::deserialize_from_str(&xml).unwrap();
    assert_eq!((report.tests, report.failures, report.errors), (14, 11, 1));
    let case =
        |name: &str| &report.test_suites[0].test_cases.iter().find(|case| case.name.as_str() == name).unwrap().status;
    assert!(matches!(case("pod shop/fine"), TestCaseStatus::Success { .. }));
    assert!(
        matches!(case("pod shop/db-0"), TestCaseStatus::NonSuccess { ty: Some(ty), .. } if ty.as_str() == "config.missing-secret")
    );
}

#[test]
fn a_gang_has_every_format() {
    let folder = Folder::new();
    let files = format!("junit={},markdown={}", folder.path("g.xml").display(), folder.path("g.md").display());
    nbv(GANG)
        .env("NBV_REPORT", files)
        .env("GITHUB_ACTIONS", "true")
        .run()
        .exits(1)
        .says("::error title=schedule.fragmented");
    assert_eq!(Report::deserialize_from_str(&folder.read("g.xml")).unwrap().failures, 1);
    assert!(folder.read("g.md").contains("  kubectl delete pod -n gpu-fragmented serve-a\n"));
    let running = nbv(&GANG.replace(".json", ".after.json -o junit")).run().exits(0);
    assert!(running.stdout.contains(r#"tests="1" skipped="0" failures="0""#), "{running}");
}

#[test]
fn cluster_text_stays_text_in_xml() {
    let report = Report::deserialize_from_str(&run_hostile(nbv("diagnose -f - -o junit")).stdout).unwrap();
    assert_eq!(report.failures, 2);
    assert!(format!("{report:?}").contains("]]></failure><img src=x>"));
}

#[test]
fn cluster_text_stays_text_in_markdown() {
    let markdown = run_hostile(nbv("diagnose -f - -o markdown")).stdout;
    let (mut cells, mut text) = (0, String::new());
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis) => {
                panic!("{event:?} in {markdown}")
            }
            Event::Start(Tag::Heading { level, .. }) => assert!(level as usize > 1, "{markdown}"),
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Text(piece) => text += &piece,
            _ => {}
        }
    }
    assert_eq!(cells, 9);
    assert!(text.contains("<img src=x> ``` [a](http://b) *c* | &amp;"), "{markdown}");
}

#[test]
fn under_github_actions_only_nbv_gives_commands() {
    for format in ["text", "json", "yaml", "markdown", "junit"] {
        let outcome = run_hostile(nbv(&format!("diagnose -f - -o {format}")).env("GITHUB_ACTIONS", "true"));
        let all = format!("{}{}", outcome.stdout, outcome.stderr);
        let commands: Vec<&str> = all.lines().filter(|line| line.trim_start().starts_with("::")).collect();
        assert!(commands.len() == 2 && commands.iter().all(|line| line.starts_with("::error title=")), "{outcome}");
        assert!(!all.contains("##[") && commands.iter().any(|line| line.contains("%250A")), "{outcome}");
        assert_eq!(outcome.stdout.contains("::error title"), format == "text");
    }
}

#[test]
fn markdown_and_annotations_stay_short_for_many_failures() {
    let pods: String = (0..60).map(|number| failed_pod(&format!("a{number}"), "boom").to_string()).collect();
    let outcome =
        nbv("diagnose -f - -o markdown").env("GITHUB_ACTIONS", "true").run_with_input(pods).says("and 10 more");
    assert_eq!((outcome.stdout.matches("\n### `").count(), outcome.stderr.matches("::error ").count()), (50, 10));
}

#[test]
fn the_step_summary_is_appended_to_and_can_be_turned_off() {
    let folder = Folder::new();
    let summary = folder.write("summary.md", "earlier\n");
    let step = |flags: &str| {
        nbv(&format!("{SHOP} {flags}")).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", &summary).run()
    };
    assert!(!step("--no-github").stdout.contains("::error"));
    assert_eq!(folder.read("summary.md"), "earlier\n");
    assert!(!step("--fail-on never").exits(0).says("::warning title=").stdout.contains("::error"));
    assert!(folder.read("summary.md").starts_with("earlier\n## nbv diagnose: 11 failures, 2 healthy"));
}

#[test]
fn fail_on_tells_transient_failures_from_permanent_ones() {
    let transient = failed_pod(
        "a",
        "fatal: unable to access 'https://git.example.com/a/': Could not resolve host: git.example.com",
    );
    let permanent = failed_pod("a", "ModuleNotFoundError: No module named 'xgboost'");
    for (which, codes) in [("any", [1, 1]), ("permanent", [0, 1]), ("never", [0, 0])] {
        let code = |pod: &Value| nbv("diagnose -f -").env("NBV_FAIL_ON", which).run_with_input(pod.to_string()).code;
        assert_eq!([code(&transient), code(&permanent)], codes, "{which}");
    }
    nbv("diagnose -f - --fail-on never").run_with_input("nonsense").exits(3);
}

#[test]
fn report_files_match_standard_output_and_have_no_colour() {
    let folder = Folder::new();
    folder.write("shop.json", recording("shop.json"));
    let flags = "--color always --report json=new/r.json --report junit=r.xml --report text=r.txt";
    assert!(folder.nbv(&format!("diagnose -f shop.json {flags}")).run().exits(1).stdout.contains('\x1b'));
    for (format, file) in [("json", "new/r.json"), ("junit", "r.xml"), ("text", "r.txt")] {
        assert_eq!(folder.read(file), nbv(&format!("{SHOP} -o {format}")).run().stdout);
    }
}

#[test]
fn a_bad_report_is_refused_before_any_work_and_an_old_one_is_not_emptied() {
    let folder = Folder::new();
    folder.write("old.json", "earlier");
    folder
        .nbv("diagnose --wait --report json=old.json/r.json")
        .run()
        .exits(2)
        .says("cannot write the report old.json/r.json");
    folder.nbv("diagnose --report html=r").run().exits(2).says("the formats are text, json, yaml, markdown, junit");
    folder.nbv("diagnose --report json=r --report yaml=r").run().exits(2).says("two reports would be written to r");
    folder.nbv("diagnose -f absent --report json=old.json").run().exits(3);
    assert_eq!(folder.read("old.json"), "earlier");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict_and_the_files() {
    let folder = Folder::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = nbv(SHOP).arg(format!("--report=json={}", folder.path("r.json").display()));
    command.0.stdout(writer);
    assert_eq!(command.run().exits(1).stderr, "");
    assert!(folder.read("r.json").contains("image.not-found"));
}

#[test]
fn colour_and_width_follow_the_environment() {
    let is_coloured = |command: Nbv| command.run().stdout.contains('\x1b');
    assert!(!is_coloured(nbv(SHOP)));
    assert!(is_coloured(nbv(SHOP).env("CLICOLOR_FORCE", "1")));
    assert!(!is_coloured(nbv(SHOP).env("CLICOLOR_FORCE", "0")));
    assert!(!is_coloured(nbv(SHOP).env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1")));
    let lines = |columns: &str| nbv(SHOP).env("COLUMNS", columns).run().stdout.lines().count();
    assert!(lines("50") > lines("120"));
    assert_eq!(lines("wide"), lines("80"));
}
