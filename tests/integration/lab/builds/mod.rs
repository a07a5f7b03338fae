//! Build fallbacks, with real git, buildah, registry and kubelet. See `support::stand_in` for the controllers.

mod base_images;
mod choice;
mod logs;
mod notebook_jobs;
mod pods;
mod rechecks;
mod redo;
mod runs;
mod safety;
mod servers;
mod siblings;
mod sources;

use serde_json::{Value, json};

use crate::support::lab::{self, GitServer};
use crate::support::namespace::{Namespace, pod};
use crate::support::nbv::{Nbv, Outcome};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stand_in::{Controllers, OPENSHIFT};
use crate::support::{images, unique};

/// Passes if it runs beside its repository's other files, and may write to the folder above them.
const NOTEBOOK: (&str, &[u8]) =
    ("churn.ipynb", b"cat \"$(dirname \"$0\")/data.txt\" >/workspace/output && cat /workspace/output");
const DATA: (&str, &[u8]) = ("data.txt", b"first");
/// Needs a command that only `images::with_greet` has.
const GREETING: (&str, &[u8]) = ("churn.ipynb", b"greet");
/// Fails a build on an image without pip.
const REQUIREMENTS: (&str, &[u8]) = ("requirements.txt", b"churnlib\n");

/// Fields drop in order, and the controllers must stop before their namespace goes.
struct Bench {
    controllers: Controllers,
    namespace: Namespace,
    git: GitServer,
}

impl Bench {
    fn serving(files: &[(&str, &[u8])]) -> Self {
        Self::with(GitServer::serving(files))
    }

    fn with(git: GitServer) -> Self {
        Self::in_namespace(Namespace::new(), git)
    }

    fn in_namespace(namespace: Namespace, git: GitServer) -> Self {
        Self { controllers: Controllers::start(&namespace), namespace, git }
    }

    /// A pod that clones the repository as root, then runs its notebook on `image`.
    fn cloning_pod(&self, image: &str) -> Value {
        let mounts = json!([{"name": "workspace", "mountPath": "/workspace"}]);
        pod(
            "churn",
            json!({
                "restartPolicy": "Never",
                "terminationGracePeriodSeconds": 1,
                "initContainers": [{"name": "git-clone", "image": images::tools(), "volumeMounts": mounts,
                    "command": ["git", "clone", "--branch", "main", self.git.url, "/workspace/repo"]}],
                "containers": [{"name": "main", "image": image, "command": ["sh", "/workspace/repo/churn.ipynb"], "volumeMounts": mounts}],
                "volumes": [{"name": "workspace", "emptyDir": {}}],
            }),
        )
    }

    /// The same under a policy that its clone breaks.
    fn forbidden_pod(&self, image: &str) -> Value {
        let mut pod = self.cloning_pod(image);
        pod["spec"]["securityContext"] = json!({"runAsNonRoot": true});
        pod
    }

    /// A Source-strategy Build of the repository, which pushes to the tag `v1`.
    fn build(&self, base_image: &str) -> Value {
        let strategy =
            json!({"from": {"kind": "DockerImage", "name": base_image}, "env": [{"name": "STAGE", "value": "a b"}]});
        json!({"apiVersion": OPENSHIFT, "kind": "Build", "metadata": {"name": "churn"}, "spec": {
            "source": {"git": {"uri": self.git.url, "ref": "main"}},
            "strategy": {"sourceStrategy": strategy},
            "output": {"to": {"kind": "DockerImage", "name": format!("{}:v1", self.output())}},
        }})
    }

    /// What a shell script prints on `image`.
    #[track_caller]
    fn run_on(&self, image: &str, script: &str) -> String {
        let mut spec = crate::support::namespace::pod_spec(script);
        spec["containers"][0]["image"] = image.into();
        self.namespace.create(&pod("churn", spec));
        self.namespace.wait_for_phase("churn", "Succeeded");
        self.log()
    }

    /// Creates a workload, waits until it fails with `cause`, and returns it.
    #[track_caller]
    fn fails(&self, workload: &Value, cause: &str) -> Value {
        let created = self.namespace.create(workload);
        self.namespace.wait_for_cause(&format!("{}/churn", workload["kind"].as_str().unwrap()), cause);
        created
    }

    /// nbv with the lab's step images and short delays, but no output image.
    fn nbv(&self, words: &str) -> Nbv {
        let steps = format!("--git-image {0} --buildah-image {0} --insecure-registry", images::tools());
        self.namespace.nbv(&format!(
            "{words} {steps} --initial-backoff 50ms --max-backoff 200ms --backoff-jitter 0s --timeout 4m"
        ))
    }

    fn retry(&self, words: &str) -> Nbv {
        self.nbv(&format!("retry {words} --output-image {} -o json", self.output()))
    }

    fn output(&self) -> String {
        lab::image(&format!("{}/churn", self.namespace.name))
    }

    #[track_caller]
    fn pod(&self) -> Value {
        self.namespace.get("v1", "Pod", "churn").unwrap()
    }

    fn log(&self) -> String {
        self.namespace.kubectl("logs churn -c main")
    }

    /// What nbv saved before it deleted things.
    #[track_caller]
    fn journal(&self, outcome: &Outcome) -> String {
        std::fs::read_to_string(recovery(outcome)["journal"].as_str().unwrap()).unwrap()
    }

    fn report_file(&self) -> String {
        self.namespace.folder.path().join(unique("report")).display().to_string()
    }
}

/// The Build as it is after its pod was evicted, which a rerun can cure.
fn evicted(mut build: Value) -> Value {
    build["status"] =
        json!({"phase": "Failed", "reason": "BuildPodEvicted", "completionTimestamp": "2026-01-01T00:00:00Z"});
    build
}

fn answer(body: Value) -> Fault {
    Fault::Answer { status: 200, headers: Vec::new(), body: body.to_string() }
}

/// A view of the cluster in which discovery lacks one API version.
fn without(api_version: &'static str) -> Proxy {
    Proxy::start(move |request| match request.path.starts_with(&format!("/apis/{api_version}")) {
        true => Fault::status(404, "NotFound", "the server could not find the requested resource"),
        false => Fault::Pass,
    })
}

#[track_caller]
fn recovery(outcome: &Outcome) -> Value {
    outcome.json()["recoveries"][0].clone()
}

/// Each attempt as `STRATEGY ACTION after CAUSE`.
#[track_caller]
fn assert_attempts(outcome: &Outcome, expected: &[&str]) {
    let attempts = recovery(outcome)["attempts"].as_array().unwrap().clone();
    let told =
        attempts.iter().map(|it| format!("{} {} after {}", it["strategy"], it["action"], it["cause"]).replace('"', ""));
    assert_eq!(told.collect::<Vec<_>>(), expected, "{outcome}");
}
