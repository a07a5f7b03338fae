//! Completion, by pressing Tab in the real shells, which the lab installs.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::{Outcome, nbv, program};
use crate::support::proxy::{Fault, Proxy};
use crate::support::saved::Folder;
use crate::support::{api, repository};

/// A server with a few names, and a folder with a kubeconfig for it.
fn site(user: Value) -> (Proxy, Folder) {
    let server = Proxy::start(|seen| {
        let names: &[&str] = match seen.path.split('?').next().unwrap() {
            "/api/v1/namespaces" => &["default", "research"],
            "/api/v1/namespaces/default/pods" => &["web-0", "x$(touch ran)", "x\n:files", "-x"],
            "/api/v1/namespaces/research/pods" => &["train-0"],
            "/api/v1/pods" => &["anywhere"],
            "/apis/batch/v1/namespaces/default/jobs" => &["validate"],
            "/apis/scheduling.volcano.sh/v1beta1/namespaces/default/podgroups" => &["gang"],
            "/api/v1/namespaces/slow/pods" => return Fault::Stall,
            _ => return Fault::status(403, "Forbidden", "no"),
        };
        let items: Vec<Value> = names.iter().map(|name| json!({"metadata": {"name": name}})).collect();
        Fault::Answer { status: 200, headers: Vec::new(), body: json!({"metadata": {}, "items": items}).to_string() }
    });
    let mut config: Value = serde_json::from_slice(&std::fs::read(server.kubeconfig()).unwrap()).unwrap();
    let folder = Folder::new();
    config["users"][0]["user"] = user;
    for name in ["arn:aws:eks/ml", "odd $(touch ran)", "two words"] {
        let context = json!({"name": name, "context": {"cluster": "proxy", "namespace": "research"}});
        config["contexts"].as_array_mut().unwrap().push(context);
    }
    folder.write("config", config.to_string());
    folder.write("other", config.to_string().replace("arn:aws:eks/ml", "elsewhere"));
    (server, folder)
}

/// `load` is the line that loads the shell's script from `completions/`.
fn completes_in(shell: &str, load: &str) {
    // What is typed, and the words of the line afterwards. Ctrl-B steps back.
    let cases = [
        ("diag\t", "diagnose"),
        ("-n research podgroup ex\t", "-n|research|podgroup|explain"),
        ("diagnose --kubec\t", "diagnose|--kubeconfig"),
        ("diagnose -o jun\t", "diagnose|-o|junit"),
        ("diagnose statefuls\t", "diagnose|statefulset"),
        ("diagnose pod \t", "diagnose|pod|web-0"),
        ("retry job/v\t", "retry|job/validate"),
        ("podgroup explain \t", "podgroup|explain|gang"),
        ("diagnose -n res\t", "diagnose|-n|research"),
        ("-n research diagnose pod \t", "-n|research|diagnose|pod|train-0"),
        ("diagnose po t -nresearch\x02\x02\x02\x02\x02\x02\x02\x02\x02\x02\x02\t", "diagnose|po|train-0|-nresearch"),
        ("diagnose --context=arn:a\t", "diagnose|--context=arn:aws:eks/ml"),
        ("diagnose --context od\t", "diagnose|--context|odd $(touch ran)"),
        ("diagnose --context arn:aws:eks/ml pod \t", "diagnose|--context|arn:aws:eks/ml|pod|train-0"),
        ("diagnose --kubeconfig other --context el\t", "diagnose|--kubeconfig|other|--context|elsewhere"),
        ("diagnose --context \"tw\t", "diagnose|--context|two words"),
        ("diagnose -Al a=b pod \t", "diagnose|-Al|a=b|pod|anywhere"),
        ("diagnose -f oth\t", "diagnose|-f|other"),
        ("check --filename=oth\t", "check|--filename=other"),
        ("diagnose -n denied pod oth\t", "diagnose|-n|denied|pod|oth"),
    ];
    // fish shows a completion nothing of what follows the cursor.
    let cases =
        Vec::from_iter(cases.into_iter().filter(|(typed, _)| !shell.starts_with("fish") || !typed.contains('\x02')));
    let (_server, folder) = site(json!({}));
    // Ctrl-A and Ctrl-E turn the completed line into one that records its words.
    let lines = cases.iter().map(|(typed, _)| format!("nbv {typed}\x01printf '%s|' \x05 >>words; echo >>words\n"));
    let path = format!("{}:/usr/bin:/bin", Path::new(&program()).parent().unwrap().display());
    let mut terminal = Command::new("timeout");
    terminal.args(["120", "script", "-qec", shell, "/dev/null"]).current_dir(folder.path("")).env_clear();
    terminal.envs([("PATH", path.as_str()), ("TERM", "xterm"), ("KUBECONFIG", "config"), ("LANG", "C.UTF-8")]);
    terminal.env("HOME", folder.path("")).env("SCRIPTS", repository("completions"));
    let mut child = terminal.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut keys = child.stdin.take().unwrap();
    keys.write_all(format!("{load}\n{}exit\n", String::from_iter(lines)).as_bytes()).unwrap();
    Outcome::of(child).exits(0);
    assert_eq!(folder.read("words"), String::from_iter(cases.iter().map(|(_, words)| format!("nbv|{words}|\n"))));
    assert!(!folder.path("ran").exists());
}

#[test]
#[ignore = "needs the lab"]
fn bash_completes() {
    completes_in("bash --norc", "source $SCRIPTS/nbv.bash");
}

#[test]
#[ignore = "needs the lab"]
fn zsh_completes() {
    completes_in("zsh -f", "bindkey -e; fpath=($SCRIPTS $fpath); autoload compinit; compinit -u -D");
}

#[test]
#[ignore = "needs the lab"]
fn fish_completes() {
    completes_in("fish --no-config", "set fish_autosuggestion_enabled 0; source $SCRIPTS/nbv.fish");
}

#[track_caller]
fn candidates(folder: &Folder, line: &str) -> String {
    let outcome = folder.nbv("__complete").arg(line).arg("").env("KUBECONFIG", "config").run().exits(0);
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

#[test]
fn completion_is_silent_and_quick_when_it_cannot_answer() {
    let (_server, folder) = site(json!({}));
    let started = Instant::now();
    for line in ["-n slow", "-n denied", "--context absent", "--kubeconfig absent", "--request-timeout soon"] {
        assert_eq!(candidates(&folder, &format!("nbv diagnose {line} pod ")), "", "{line}");
    }
    assert!(started.elapsed() < Duration::from_secs(15));
}

#[test]
fn completion_reads_an_exported_variable_and_sends_no_other() {
    let (server, folder) = site(json!({}));
    for value in ["$UNSET", "\"$(pick)\""] {
        assert_eq!(candidates(&folder, &format!("nbv diagnose -n {value} pod ")), "");
    }
    assert!(server.requests().is_empty());
    for value in ["$NS", "\"${NS}\""] {
        let complete = folder.nbv("__complete").arg(format!("nbv diagnose -n {value} pod ")).arg("");
        assert_eq!(complete.env("KUBECONFIG", "config").env("NS", "research").run().stdout, "train-0\n");
    }
}

#[test]
fn completion_leaves_an_auth_provider_alone() {
    let config = json!({"cmd-path": "/usr/bin/touch", "cmd-args": "ran"});
    let (_server, folder) = site(json!({"auth-provider": {"name": "gcp", "config": config}}));
    assert_eq!(candidates(&folder, "nbv diagnose pod "), "");
    assert!(!folder.path("ran").exists());
}

#[test]
fn completion_runs_only_a_plugin_that_never_asks() {
    let reply =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "t"}});
    for (mode, expected) in [("IfAvailable", ""), ("Never", "web-0\n")] {
        let (_server, folder) = site(json!({"exec": {"apiVersion": reply["apiVersion"], "interactiveMode": mode,
            "command": "/bin/sh", "args": ["-c", format!(": >ran; echo noise >&2; echo '{reply}'")]}}));
        assert_eq!(candidates(&folder, "nbv diagnose pod "), expected);
        assert_eq!(folder.path("ran").exists(), mode == "Never");
    }
}

#[test]
#[ignore = "needs the lab"]
fn names_and_kinds_come_from_a_real_cluster() {
    let namespace = Namespace::new();
    namespace.create(&pod("train-0", pod_spec("true")));
    let complete = |line: &str| nbv("__complete").arg(line).arg("").env("KUBECONFIG", api::kubeconfig()).run().stdout;
    assert_eq!(complete(&format!("nbv -n {} diagnose pods/", namespace.name)), "pods/train-0\n");
    assert_eq!(complete("nbv diagnose horizontalp"), "horizontalpodautoscaler\n");
}
