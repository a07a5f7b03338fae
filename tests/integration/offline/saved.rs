//! Files that were prefixed, wrapped, coloured, escaped or cut on their way to nbv.

use serde_json::{Value, json};

use crate::support::saved::{diagnose, failed_pod, list, recording, shop, verdicts};

const FOUR: [&str; 4] = [
    "big schedule.insufficient-resources",
    "crash runtime.app-error",
    "mount config.missing-secret",
    "pull image.auth",
];

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn healthy() -> Value {
    shop().into_iter().find(|item| item["metadata"]["name"] == "fine").unwrap()
}

#[test]
fn each_recording_gives_its_failures() {
    for (name, wanted) in [
        ("four-wrapped.txt", &FOUR[..]),
        ("four-mail-quoted.txt", &FOUR),
        ("four-gh-run-view.txt", &FOUR),
        ("four-coloured.json", &FOUR),
        ("html-escaped.txt", &FOUR[..1]),
        ("healthy-then-clock-prefix.txt", &FOUR[3..]),
        ("python-to-dict.json", &FOUR[3..]),
        ("cut-inside-status.yaml", &FOUR[3..]),
    ] {
        assert_eq!(verdicts(&diagnose(recording(name))), wanted, "{name}");
    }
}

#[test]
fn a_table_ends_the_yaml_above_it() {
    let found = verdicts(&diagnose(recording("four-then-table.yaml")));
    assert!(FOUR.iter().all(|wanted| found.iter().any(|it| it == wanted)), "{found:?}");
}

#[test]
fn text_that_a_mail_client_wrapped_gives_the_same_findings() {
    let text = recording("shop.describe.txt");
    for width in [72, 78] {
        let options =
            textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let wrapped = textwrap::fill(&text, options);
        for input in [textwrap::indent(&wrapped, "> "), wrapped] {
            assert_eq!(verdicts(&diagnose(input)), verdicts(&diagnose(&text)), "{width}");
        }
    }
}

#[test]
fn a_python_list_keeps_the_keys_of_its_labels() {
    let mut pod: Value = serde_json::from_str(&recording("python-to-dict.json")).unwrap();
    (pod["api_version"], pod["kind"], pod["metadata"]["labels"]) = (Value::Null, Value::Null, json!({"my_app": "a"}));
    pod["metadata"]["creation_timestamp"] = json!("2026-12-25 17:09:57+00:00");
    let input = json!({"api_version": "v1", "items": [pod], "kind": "PodList"}).to_string();
    let outcome = crate::support::nbv::nbv("diagnose -f - -l my_app=a -o json").run_with_input(input);
    assert_eq!(verdicts(&outcome), FOUR[3..]);
}

#[test]
fn a_failure_that_survived_a_cut_is_reported_beside_the_gap() {
    let pod = failed_pod("a", "ModuleNotFoundError: No module named 'xgboost'");
    let before = |text: String, end: &str| text[..text.rfind(end).unwrap()].to_owned();
    for (input, gap) in [
        (before(format!("{pod:#}"), "ailed"), "it ends in the middle of an object"),
        (before(format!("{:#}", list([&healthy(), &pod])), "ase\""), "it ends in the middle of an object"),
        (before(yaml(&pod), "se: Failed"), "the object at line 1 lacks its end"),
        (before(yaml(&list([&pod, &healthy()])), "kind: List"), "the object at line 1 lacks its end"),
    ] {
        assert_eq!(verdicts(&diagnose(input).says(gap)), ["a runtime.missing-dependency"]);
    }
}

#[test]
fn a_list_that_was_cut_between_items_is_not_whole() {
    let (healthy, failed) = (healthy(), failed_pod("a", ""));
    let as_yaml = yaml(&list([&healthy, &failed]));
    diagnose(&as_yaml[..as_yaml.rfind("- apiVersion").unwrap()]).exits(3).says("lacks its end");
    let as_json = format!("{:#}", list([&failed, &healthy]));
    diagnose(&as_json[as_json.rfind("\n    {\n").unwrap()..]).exits(3).says("lacks its start");
}

#[test]
fn whole_healthy_objects_pass_in_any_form() {
    let pod = healthy();
    let kind_first = format!("kind: Pod\n{}", yaml(&pod).replace("kind: Pod\n", ""));
    for text in [kind_first, yaml(&pod), yaml(&list([&pod])), yaml(&json!([pod])), format!("{pod:#}")] {
        diagnose(format!("Name: Ada\nIt works:\n```\n{text}\n```\nstatus: good, I think\n")).exits(0);
        diagnose(textwrap::indent(&text, "17:09:01 | ")).exits(0);
    }
}

#[test]
fn an_error_names_the_line_of_the_file_below_wrapped_lines() {
    let text = recording("four-wrapped.txt");
    let line = text.lines().count() + 3;
    diagnose(format!("{text}```\n{{\"kind\":\n  Pod}}\n")).says(&format!("is not valid JSON at line {line}"));
}

#[test]
fn what_follows_the_log_of_a_healthy_pod_is_not_lost_in_it() {
    let after = |command: &str, output: &str| {
        diagnose(format!("{}\n$ kubectl logs fine\nlistening\n{command}\n{output}\n", healthy()))
    };
    let pod = failed_pod("a", "");
    after("$ node server.js", "ready").exits(0);
    for program in ["$ ./kubectl", "$ microk8s.kubectl", "$ /usr/bin/oc", r"PS C:\> .\kubectl.exe"] {
        assert_eq!(verdicts(&after(&format!("{program} get pod a -o yaml"), &yaml(&pod))), ["a runtime.app-error"]);
    }
    let table = "NAME   READY   STATUS   RESTARTS   AGE\na      0/1     Error    0          5m".to_owned();
    for output in [yaml(&pod), format!("{pod:#}"), pod.to_string(), recording("shop.describe.txt"), table] {
        for command in ["$ cat saved", "And the other one:"] {
            after(command, &output).exits(3).says("for a part of the log");
        }
    }
}

#[test]
fn a_failure_that_could_not_be_cleaned_rules_out_a_pass() {
    let beside_healthy = |text: &str| diagnose(format!("{}\n{text}\n", healthy()));
    for prefix in ["17:09:01 ", "[2026-12-25T17:09:01Z] ", "dump-7d9f8-x2x4z main ", "+"] {
        beside_healthy(&format!("{prefix}web-0   1/1   Running   0   5m")).exits(0);
        beside_healthy(&format!("{prefix}web-0   0/1   Evicted   0   5m")).exits(3).says("line 2 of");
    }
    let refusal = "Error from server (Forbidden): error when creating \"job.yaml\": jobs.batch is for\nbidden";
    assert_ne!(beside_healthy(refusal).code, 0);
}

#[test]
fn an_event_of_another_pod_below_a_description_is_not_its_own() {
    let text = recording("healthy-then-clock-prefix.txt");
    let (healthy, failing) = text.split_once("\n\n$ kubectl x\n").unwrap();
    let bare = &healthy[..healthy.find("Events:").unwrap()];
    let probe = "  Warning  Unhealthy  15s  kubelet  Readiness probe failed: no\n";
    let back_off = "Back-off restarting failed container app in pod web-0_shop(1234)";
    let mount = "MountVolume.SetUp failed for volume \"conf\" : configmap \"c\" not found";
    let scheduled = "  Normal  Scheduled  9s  default-scheduler  Successfully assigned shop/web-0 to n1";
    for (rows, cause) in [
        (format!("5s   Warning   FailedMount   pod/web-0   {mount}"), "config.missing-configmap"),
        (format!("{scheduled}\n  Warning  FailedMount  3s  kubelet  {mount}"), "config.missing-configmap"),
        (format!("  Warning  BackOff  5s (x9 over 3m)  kubelet  {back_off}"), "runtime.app-error"),
    ] {
        let own_events = [healthy.to_owned(), format!("{healthy}{probe}"), format!("{bare}Events:\n{probe}")];
        for above in own_events.into_iter().chain([format!("{bare}Events:  <none>\n")]) {
            let found = verdicts(&diagnose(format!("{above}{rows}\n")));
            assert!(found.len() == 1 && found[0].ends_with(cause), "{found:?}\n{above}{rows}");
        }
    }
    let listed = format!("{}5s   Warning   FailedMount   pod/web-0   {mount}\n", failing.replace("17:09:01  ", ""));
    assert_eq!(verdicts(&diagnose(listed)), ["pull image.auth", "web-0 config.missing-configmap"]);
    diagnose(format!("{healthy}\n  Warning  FailedMount  3s  kubelet  {mount}\n")).exits(1);
    assert_eq!(diagnose(healthy.replace('\n', "\n\n")).exits(0).json()["gaps"], json!([]));
    // Its owner changed the name at the top only.
    assert_eq!(diagnose(healthy.replacen(" ok\n", " mine\n", 1)).exits(0).json()["gaps"], json!([]));
    assert_eq!(verdicts(&diagnose(failing.replacen(" pull\n", " mine\n", 1))), ["mine image.auth"]);
}
