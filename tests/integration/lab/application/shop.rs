//! One copy of the shop, in a namespace of its own.

use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::namespace::Namespace;
use crate::support::{PATIENCE, api, lab, repository};

static IMAGE: LazyLock<String> =
    LazyLock::new(|| lab::run(&mut Command::new(repository("tests/cases/application/push-image"))));

/// What each client logs last while its calls succeed.
const SIGNS_OF_LIFE: [(&str, &str); 6] = [
    ("cart", "saved cart"),
    ("catalog", "synced products"),
    ("checkout", "placed order"),
    ("orders", "booked shipment"),
    ("recommender", "refreshed recommendations"),
    ("shopper", "journey completed"),
];

/// What a shop and its faults may create outside the namespace, with the label `shop=NAMESPACE`.
pub const CLUSTER_WIDE: [(&str, &str); 3] =
    [("v1", "PersistentVolume"), ("storage.k8s.io/v1", "StorageClass"), ("v1", "Node")];

pub struct Shop {
    pub namespace: Namespace,
}

pub fn case_file(name: &str) -> String {
    std::fs::read_to_string(repository("tests/cases/application").join(name)).unwrap()
}

/// Polls less often than `eventually`, because many shops poll at once.
pub fn within(limit: Duration, mut probe: impl FnMut() -> Result<(), String>) -> Result<(), String> {
    let started = Instant::now();
    loop {
        match probe() {
            Err(_) if started.elapsed() < limit => std::thread::sleep(Duration::from_millis(1500)),
            result => return result,
        }
    }
}

pub fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(complaint()) }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Those of init containers first.
pub fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"].into_iter().filter_map(|key| pod["status"][key].as_array()).flatten()
}

impl Shop {
    /// Returns once every workload is Ready and every client's calls succeed.
    pub fn open() -> Self {
        let shop = Self { namespace: Namespace::new() };
        shop.create("base.yaml");
        // Pods are refused until the quota has been counted.
        shop.namespace.wait_for("v1", "ResourceQuota", "shop", |quota| quota["status"]["used"]["pods"].is_string());
        shop.create("backends.yaml");
        within(PATIENCE, || shop.is_rolled_out()).expect("the backends did not start");
        shop.create("clients.yaml");
        within(PATIENCE, || shop.is_healthy()).expect("the shop did not open");
        shop
    }

    fn create(&self, file: &str) {
        let path = self.namespace.folder.path().join(file);
        std::fs::write(&path, self.fill_in(&case_file(file))).unwrap();
        self.namespace.kubectl(&format!("create --validate=false -f {}", path.display()));
    }

    pub fn fill_in(&self, text: &str) -> String {
        text.replace("$NS", &self.namespace.name).replace("$IMAGE", &IMAGE)
    }

    /// Runs a script in which kubectl is aimed at the shop.
    pub fn shell(&self, script: &str) -> Result<(), String> {
        let aimed = format!("kubectl() {{ command kubectl -n {} \"$@\"; }}\n{script}", self.namespace.name);
        let mut bash = Command::new("bash");
        bash.args(["-euo", "pipefail", "-c", &aimed]).env("KUBECONFIG", api::kubeconfig());
        let output = bash.current_dir(self.namespace.folder.path()).output().unwrap();
        require(output.status.success(), || format!("{script}: {}", String::from_utf8_lossy(&output.stderr).trim()))
    }

    pub fn pods(&self, app: &str) -> Vec<Value> {
        let path = format!("{}?labelSelector=app%3D{app}", api::collection("v1", "Pod", &self.namespace.name));
        api::expect("GET", &path, None)["items"].as_array().unwrap().clone()
    }

    /// None if the container has not run.
    pub fn log(&self, pod: &Value, container: &str, previous: bool) -> Option<String> {
        let pod = self.namespace.path("v1", "Pod", name(pod));
        match api::request("GET", &format!("{pod}/log?container={container}&previous={previous}"), None) {
            (200, Value::String(log)) => Some(log),
            (200, json) => Some(format!("{json}\n")),
            _ => None,
        }
    }

    fn is_rolled_out(&self) -> Result<(), String> {
        for workload in ["Deployment", "StatefulSet"].into_iter().flat_map(|kind| self.namespace.list("apps/v1", kind))
        {
            let status = &workload["status"];
            let counts = ["replicas", "updatedReplicas", "readyReplicas"].map(|key| status[key].as_u64().unwrap_or(0));
            let is_done = status["observedGeneration"] == workload["metadata"]["generation"]
                && counts.iter().all(|count| workload["spec"]["replicas"] == *count);
            require(is_done, || format!("{} has {counts:?} pods, updated and ready", name(&workload)))?;
        }
        Ok(())
    }

    pub fn is_healthy(&self) -> Result<(), String> {
        self.is_rolled_out()?;
        for job in self.namespace.list("batch/v1", "Job") {
            require(job["status"]["completionTime"].is_string(), || format!("job {} is not complete", name(&job)))?;
        }
        for (client, sign) in SIGNS_OF_LIFE {
            let pods = self.pods(client);
            require(!pods.is_empty(), || format!("{client} has no pod"))?;
            for pod in pods {
                let log = self.log(&pod, client, false).unwrap_or_default();
                let last = log.lines().last().unwrap_or_default();
                require(last.contains(sign), || format!("{client} last logged {last:?}"))?;
            }
        }
        Ok(())
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let namespace = &self.namespace.name;
        // A deleted namespace keeps its pods for some seconds, and the next shop needs their room.
        for kind in ["Deployment", "StatefulSet"] {
            api::request("DELETE", &api::collection("apps/v1", kind, namespace), None);
        }
        for (api_version, kind) in CLUSTER_WIDE {
            let path = format!("{}?labelSelector=shop%3D{namespace}", api::collection(api_version, kind, ""));
            api::request("DELETE", &path, None);
        }
    }
}
