//! A namespace that lives as long as one test.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::nbv::{Nbv, nbv};
use super::{api, eventually, lab, unique};

pub struct Namespace {
    pub name: String,
    /// Scratch space, and nbv's state folder.
    pub folder: TempDir,
}

impl Namespace {
    pub fn new() -> Self {
        Self::labelled(json!({}))
    }

    pub fn labelled(labels: Value) -> Self {
        let name = unique("nbv-test");
        api::create(
            "",
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}),
        );
        let namespace = Self { name, folder: TempDir::new().unwrap() };
        namespace.wait_for("v1", "ServiceAccount", "default", |_| true);
        namespace
    }

    /// nbv, aimed at this namespace.
    pub fn nbv(&self, words: &str) -> Nbv {
        let command = nbv(words).arg("-n").arg(&self.name);
        command.env("KUBECONFIG", api::kubeconfig()).env("XDG_STATE_HOME", self.folder.path())
    }

    #[track_caller]
    pub fn kubectl(&self, words: &str) -> String {
        api::kubectl(&format!("-n {} {words}", self.name))
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        api::create(&self.name, object)
    }

    pub fn path(&self, api_version: &str, kind: &str, name: &str) -> String {
        format!("{}/{name}", api::collection(api_version, kind, &self.name))
    }

    pub fn get(&self, api_version: &str, kind: &str, name: &str) -> Option<Value> {
        let (code, object) = api::request("GET", &self.path(api_version, kind, name), None);
        (code == 200).then_some(object)
    }

    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        let list = api::expect("GET", &api::collection(api_version, kind, &self.name), None);
        list["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for(&self, api_version: &str, kind: &str, name: &str, is_reached: impl Fn(&Value) -> bool) -> Value {
        eventually(&format!("{kind} {name}"), || match self.get(api_version, kind, name) {
            Some(object) if is_reached(&object) => Ok(object),
            other => Err(other.unwrap_or_default()["status"].to_string()),
        })
    }

    #[track_caller]
    pub fn wait_for_phase(&self, pod: &str, phase: &str) -> Value {
        self.wait_for("v1", "Pod", pod, |pod| pod["status"]["phase"] == phase)
    }

    /// Polls `nbv diagnose TARGET` until its first finding has `cause`, and returns that finding.
    #[track_caller]
    pub fn wait_for_cause(&self, target: &str, cause: &str) -> Value {
        eventually(&format!("{cause} from {target}"), || {
            let outcome = self.nbv(&format!("diagnose {target} -o json")).run();
            let first = (outcome.code == 1).then(|| outcome.json()["findings"][0].clone());
            first.filter(|finding| finding["cause"] == cause).ok_or_else(|| outcome.to_string())
        })
    }

    /// A kubeconfig for a service account that has only this ClusterRole, and only in this namespace.
    pub fn kubeconfig_with_role(&self, role: &str) -> std::path::PathBuf {
        let account = unique("user");
        self.kubectl(&format!("create serviceaccount {account}"));
        self.kubectl(&format!(
            "create rolebinding {account} --clusterrole {role} --serviceaccount {}:{account}",
            self.name
        ));
        self.kubeconfig_with_token(self.kubectl(&format!("create token {account}")).trim())
    }

    pub fn kubeconfig_with_token(&self, token: &str) -> std::path::PathBuf {
        let mut config: Value = serde_json::from_str(&api::kubectl("config view --minify --flatten -o json")).unwrap();
        config["users"][0]["user"] = json!({"token": token});
        let path = self.folder.path().join(unique("kubeconfig"));
        std::fs::write(&path, config.to_string()).unwrap();
        path
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        api::request("DELETE", &format!("/api/v1/namespaces/{}", self.name), None);
    }
}

/// The spec of a pod whose container `main` runs a shell script once.
pub fn pod_spec(script: &str) -> Value {
    let image = std::env::var("NBV_TEST_IMAGE").unwrap_or_else(|_| lab::image("busybox"));
    json!({
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "main", "image": image, "command": ["sh", "-c", script]}],
    })
}

pub fn pod(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

/// A Job that does not retry.
pub fn job(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name},
        "spec": {"backoffLimit": 0, "template": {"spec": spec}}})
}

/// A Deployment, StatefulSet or ReplicaSet whose pods have the label `app=NAME`.
pub fn replicated(kind: &str, name: &str, replicas: u32, mut spec: Value) -> Value {
    spec["restartPolicy"] = json!("Always");
    json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec}}})
}
