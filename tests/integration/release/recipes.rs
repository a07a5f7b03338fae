//! Runs the recipes as `docs/ci.md` prints them, for a Job that passes, one that fails, and one that could not start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{NO_MODULE, dist, image, path_from, run};
use crate::support::namespace::{Namespace, job, pod_spec};
use crate::support::nbv::{Outcome, nbv};
use crate::support::{api, lab, repository, stand_in};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Case {
    Passes,
    Fails,
    LacksSecret,
}

impl Case {
    fn manifest(self) -> String {
        let mut spec = pod_spec(if self == Self::Fails { NO_MODULE } else { "true" });
        if self == Self::LacksSecret {
            spec["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "s3-keys"}}]);
        }
        job("validate", spec).to_string()
    }

    fn cause(self) -> Option<&'static str> {
        match self {
            Self::Passes => None,
            Self::Fails => Some("runtime.missing-dependency"),
            Self::LacksSecret => Some("config.missing-secret"),
        }
    }

    /// `log` is all that the pipeline printed.
    #[track_caller]
    fn assert_ended(self, namespace: &Namespace, has_passed: bool, log: &str) {
        assert_eq!(has_passed, self == Self::Passes, "{self:?}: {log}");
        assert!(self.cause().is_none_or(|cause| log.contains(&format!("error[{cause}]"))), "{log}");
        assert_eq!(namespace.get("batch/v1", "Job", "validate").is_none(), self == Self::LacksSecret, "{log}");
    }
}

fn for_each_case(test: impl Fn(Case, &Namespace) + Sync) {
    let test = &test;
    std::thread::scope(|scope| {
        for case in [Case::Passes, Case::Fails, Case::LacksSecret] {
            scope.spawn(move || test(case, &Namespace::new()));
        }
    });
}

/// The first code block under a heading.
fn recipe(heading: &str) -> String {
    let manual = fs::read_to_string(repository("docs/ci.md")).unwrap();
    let block = manual.split_once(&format!("# {heading}\n")).unwrap().1.split("```").nth(1).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// A checkout with `job.yaml`, on a machine that has nbv, kubectl and a kubeconfig.
struct Runner {
    checkout: PathBuf,
    log: String,
}

impl Runner {
    fn new(case: Case, namespace: &Namespace, default_namespace: &str) -> Self {
        let checkout = namespace.folder.path().to_owned();
        let mut config: Value = serde_json::from_str(&api::kubectl("config view --minify --flatten -o json")).unwrap();
        config["contexts"][0]["context"]["namespace"] = json!(default_namespace);
        fs::write(checkout.join("kubeconfig"), config.to_string()).unwrap();
        fs::write(checkout.join("job.yaml"), case.manifest()).unwrap();
        Self { checkout, log: String::new() }
    }

    fn passes(&mut self, script: &str, variables: &[(&str, &str)]) -> bool {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(&self.checkout).env_clear().envs(variables.iter().copied());
        shell.env("PATH", path_from(&dist("bin"))).env("KUBECONFIG", self.checkout.join("kubeconfig"));
        let Outcome { code, stdout, stderr } = run(&mut shell);
        self.log += &(stdout + &stderr);
        code == 0
    }

    #[track_caller]
    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.checkout.join(file)).unwrap_or_else(|error| panic!("{file}: {error}\n{}", self.log))
    }
}

#[track_caller]
fn assert_junit(report: &str, cause: Option<&str>) {
    assert!(report.contains("<testcase"), "{report}");
    assert!(cause.map_or(!report.contains("<failure"), |it| report.contains(&format!("type=\"{it}\""))), "{report}");
}

fn assert_replays_the_failure(evidence: &Path) {
    nbv("diagnose").file(evidence).run().exits(1).says("cannot import xgboost");
}

#[test]
#[ignore = "needs the lab"]
fn the_shell_recipe() {
    for_each_case(|case, namespace| {
        let mut runner = Runner::new(case, namespace, &namespace.name);
        let has_passed = runner.passes(&recipe("CI"), &[]);
        case.assert_ended(namespace, has_passed, &runner.log);
        if case != Case::LacksSecret {
            assert_junit(&runner.read("nbv.xml"), case.cause());
        }
    });
}

#[test]
#[ignore = "needs the lab"]
fn the_steps_for_github_actions() {
    let steps: Vec<Value> = serde_saphyr::from_str(&recipe("GitHub Actions")).unwrap();
    for_each_case(|case, namespace| {
        let mut runner = Runner::new(case, namespace, &namespace.name);
        let variables = [("GITHUB_ACTIONS", "true"), ("GITHUB_STEP_SUMMARY", "summary.md")];
        // The ids of the steps that failed, and the files that were uploaded.
        let (mut failed, mut uploaded) = (Vec::new(), Vec::new());
        for step in &steps {
            let is_due = match step["if"].as_str() {
                None => failed.is_empty(),
                Some(condition) => {
                    failed.iter().any(|id| condition == format!("failure() && steps.{id}.outcome == 'failure'"))
                }
            };
            match step["run"].as_str() {
                _ if !is_due => {}
                None => uploaded.push(runner.checkout.join(step["with"]["path"].as_str().unwrap())),
                Some(script) if runner.passes(script, &variables) => {}
                Some(_) => failed.push(step["id"].as_str().unwrap_or_default()),
            }
        }
        case.assert_ended(namespace, failed.is_empty(), &runner.log);
        assert!(failed.len() <= 1, "{}", runner.log);
        assert_eq!(runner.log.contains("::error file=job.yaml,line=1"), case == Case::LacksSecret, "{}", runner.log);
        assert!(runner.read("summary.md").contains(case.cause().unwrap_or("nbv diagnose")));
        assert_eq!(uploaded.len(), usize::from(case == Case::Fails));
        uploaded.iter().for_each(|evidence| assert_replays_the_failure(evidence));
    });
}

#[test]
#[ignore = "needs the lab"]
fn the_jobs_for_gitlab() {
    for_each_case(|case, namespace| {
        let text = recipe("GitLab CI").replace(" ml", &format!(" {}", namespace.name));
        let jobs: Value = serde_saphyr::from_str(&text).unwrap();
        let mut runner = Runner::new(case, namespace, "default");
        let in_stage =
            |stage| jobs.as_object().unwrap().values().find(|job| job["stage"].as_str().unwrap_or("test") == stage);
        let has_passed = [".pre", "build", "test"].into_iter().map(|stage| in_stage(stage).unwrap()).all(|job| {
            let variables = job["variables"].as_object().into_iter().flatten();
            let variables: Vec<_> = variables.map(|(name, value)| (name.as_str(), value.as_str().unwrap())).collect();
            let script =
                |key: &str| serde_json::from_value::<Vec<String>>(job[key].clone()).unwrap_or_default().join("\n");
            let has_passed = runner.passes(&script("script"), &variables);
            assert!(runner.passes(&script("after_script"), &variables), "{}", runner.log);
            if let Some(report) = job["artifacts"]["reports"]["junit"].as_str() {
                assert_junit(&runner.read(report), case.cause().filter(|_| !has_passed));
            }
            if let Some(evidence) = job["artifacts"]["paths"][0].as_str().filter(|_| !has_passed) {
                assert_replays_the_failure(&runner.checkout.join(evidence));
            }
            has_passed
        });
        case.assert_ended(namespace, has_passed, &runner.log);
    });
}

#[test]
#[ignore = "needs the lab"]
fn the_tasks_for_tekton() {
    if !stand_in::is_tekton_real() {
        return eprintln!("SKIPPED the Tekton Tasks: they need a real controller, as tests/lab/README.md describes");
    }
    let kubectl = lab::run(Command::new("sh").args(["-c", "command -v kubectl"]));
    // `ldd` does not list the loader that kubectl needs, but does for any other program.
    let kubectl_image = lab::push("kubectl", &format!("--program {kubectl} --program /usr/bin/true"));
    let text = recipe("Tekton").replace("registry.example.com/tools/nbv", image::built());
    let tasks: Value = serde_saphyr::from_str(&text).unwrap();
    let apply = json!({"name": "apply", "image": kubectl_image, "command": [kubectl, "apply", "-f", "/workspace/source/job.yaml"]});
    let apply = json!({"apiVersion": stand_in::TEKTON, "kind": "Task", "metadata": {"name": "your-kubectl-apply"},
        "spec": {"workspaces": [{"name": "source"}], "steps": [apply]}});
    for_each_case(|case, namespace| {
        namespace.kubectl(&format!("apply -f {}", repository("deploy/tekton-task.yaml").display()));
        namespace.kubectl(&format!(
            "create rolebinding edit --clusterrole edit --serviceaccount {}:default",
            namespace.name
        ));
        namespace.create(&apply);
        namespace.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "source"},
            "data": {"job.yaml": case.manifest()}}));
        namespace.create(&json!({"apiVersion": stand_in::TEKTON, "kind": "PipelineRun", "metadata": {"name": "ci"},
            "spec": {"workspaces": [{"name": "source", "configMap": {"name": "source"}}],
                "pipelineSpec": {"workspaces": [{"name": "source"}], "tasks": tasks}}}));

        let ended = namespace
            .wait_for(stand_in::TEKTON, "PipelineRun", "ci", |run| run["status"]["completionTime"].is_string());
        let log = namespace.kubectl("logs -l tekton.dev/pipelineRun=ci --tail -1")
            + &ended["status"]["conditions"].to_string();
        case.assert_ended(namespace, ended["status"]["conditions"][0]["status"] == "True", &log);
    });
}
