//! Checks each manifest of `tests/cases/check`, submits it, and holds the prediction, the label and the diagnosis
//! against each other. That folder's README gives the format.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use crate::support::namespace::Namespace;
use crate::support::nbv::{Nbv, nbv};
use crate::support::{PATIENCE, api, eventually, lab, repository};

const AT_ONCE: usize = 8;
/// Findings that stay the same for this long are final, even if the label expects others.
const SETTLED: Duration = Duration::from_secs(40);
const CLUSTER_WIDE: [(&str, &str); 11] = [
    ("ValidatingWebhookConfiguration", "apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"),
    ("MutatingWebhookConfiguration", "apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"),
    ("ValidatingAdmissionPolicyBinding", "apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings"),
    ("ValidatingAdmissionPolicy", "apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"),
    ("PriorityClass", "apis/scheduling.k8s.io/v1/priorityclasses"),
    ("RuntimeClass", "apis/node.k8s.io/v1/runtimeclasses"),
    ("StorageClass", "apis/storage.k8s.io/v1/storageclasses"),
    ("DeviceClass", "apis/resource.k8s.io/v1/deviceclasses"),
    ("PersistentVolume", "api/v1/persistentvolumes"),
    ("Namespace", "api/v1/namespaces"),
    ("Node", "api/v1/nodes"),
];

type Causes = BTreeSet<String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    fails: Causes,
    warns: Causes,
    either: Causes,
    unknowable: Causes,
    hidden: Causes,
    may_warn: Causes,
    namespace_labels: serde_json::Map<String, Value>,
    before: String,
    until: Vec<String>,
    manifest: String,
    meanwhile: Option<String>,
}

impl Case {
    fn knowable(&self) -> Causes {
        &(&self.fails | &self.warns) | &self.either
    }

    /// What the cluster must show. It is empty for a healthy case.
    fn visible(&self) -> Causes {
        &(&self.knowable() | &self.unknowable) - &self.hidden
    }
}

fn chosen_cases() -> Vec<Case> {
    let chosen = std::env::var("NBV_TEST_SITUATIONS").ok();
    let is_chosen = |name: &str| chosen.as_ref().is_none_or(|names| names.split(',').any(|it| it == name));
    let files = std::fs::read_dir(repository("tests/cases/check")).unwrap().map(|entry| entry.unwrap().path());
    let mut cases = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|end| end == "yaml")).collect::<BTreeSet<_>>() {
        let all: Vec<Case> = serde_saphyr::from_str(&std::fs::read_to_string(&file).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let is_file_chosen = is_chosen(file.file_stem().unwrap().to_str().unwrap());
        cases.extend(all.into_iter().filter(|case| is_file_chosen || is_chosen(&case.name)));
    }
    // A readiness probe takes half a minute to count as failing, so those start first.
    cases.sort_by_key(|case| !case.visible().contains("runtime.not-ready"));
    cases
}

/// Writes out a document that starts with `$KIND NAME [REPLICAS]` and goes on with a pod's spec.
fn expand(document: &str) -> String {
    let Some((head, spec)) = document.strip_prefix('$').and_then(|rest| rest.split_once('\n')) else {
        return document.to_owned();
    };
    let (head, mark) = head.split_at(head.find(" #").unwrap_or(head.len()));
    let words: Vec<&str> = head.split(' ').collect();
    let (kind, name, count) = (words[0], words[1], words.get(2).unwrap_or(&"1"));
    let nest =
        |key: &str, text: &str| text.lines().fold(format!("{key}:\n"), |nested, line| format!("{nested}  {line}\n"));
    let restart = if kind.ends_with("Job") { "restartPolicy: Never\n" } else { "" };
    let pod = format!("terminationGracePeriodSeconds: 1\n{restart}{spec}");
    let template = nest("template", &format!("metadata:\n  labels:\n    app: {name}\n{}", nest("spec", &pod)));
    let job = format!("backoffLimit: 0\nparallelism: {count}{mark}\n{template}");
    let selector = format!("selector:\n  matchLabels:\n    app: {name}\n");
    let (version, spec) = match kind {
        "Pod" => ("v1", pod),
        "Job" => ("batch/v1", job),
        "CronJob" => ("batch/v1", format!("schedule: 0 0 29 2 *\n{}", nest("jobTemplate", &nest("spec", &job)))),
        "DaemonSet" => ("apps/v1", selector + &template),
        _ => ("apps/v1", format!("replicas: {count}{mark}\n{selector}{template}")),
    };
    let metadata = format!("metadata:\n  name: {name}\n  labels:\n    app: {name}\n");
    format!("apiVersion: {version}\nkind: {kind}\n{metadata}{}", nest("spec", &spec))
}

/// For each `# fault`, its line and the `# or here` lines that follow it.
fn marks(manifest: &str) -> Vec<Vec<u64>> {
    let mut marks: Vec<Vec<u64>> = Vec::new();
    for (number, line) in (1..).zip(manifest.lines()) {
        if line.ends_with("# fault") {
            marks.push(vec![number]);
        } else if line.ends_with("# or here") {
            marks.last_mut().unwrap().push(number);
        }
    }
    marks
}

fn entries<'a>(report: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    report[list].as_array().into_iter().flatten()
}

fn causes(report: &Value, list: &str) -> Causes {
    entries(report, list).map(|entry| entry["cause"].as_str().unwrap().to_owned()).collect()
}

/// One case's part of the lab.
struct Site<'a> {
    case: &'a Case,
    home: Namespace,
    /// Where the workloads go: `home`, unless the manifest brings its own.
    namespace: String,
}

impl<'a> Site<'a> {
    fn new(case: &'a Case) -> Self {
        let home = Namespace::labelled(Value::Object(case.namespace_labels.clone()));
        let ending = if case.manifest.contains("kind: Namespace") { "-b" } else { "" };
        let site = Self { case, namespace: format!("{}{ending}", home.name), home };
        if !case.before.is_empty() {
            site.home.kubectl(&format!("apply -f {}", site.write("before.yaml", &case.before).display()));
            eventually("what exists beforehand", || site.is_ready());
        }
        for words in &case.until {
            eventually(words, || match (words.starts_with('!'), site.kubectl(words.trim_start_matches('!'))) {
                (true, Ok(())) => Err("it succeeds".to_owned()),
                (true, Err(_)) => Ok(()),
                (false, outcome) => outcome,
            });
        }
        site
    }

    fn fill(&self, text: &str) -> String {
        let text = text.replace("$MAIN", "containers:\n- name: main\n  image: $BUSYBOX");
        let text = text.replace("$BUSYBOX", &lab::image("busybox")).replace("$REGISTRY/", &lab::image(""));
        text.replace("$HOST", lab::NODE_IP).replace("$NS", &self.home.name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.home.folder.path().join(name);
        std::fs::write(&path, self.fill(text).split("---\n").map(expand).collect::<Vec<_>>().join("---\n")).unwrap();
        path
    }

    fn nbv(&self, words: &str) -> Nbv {
        nbv(&format!("{words} -n {}", self.namespace)).env("KUBECONFIG", api::kubeconfig())
    }

    /// The error is what kubectl printed.
    fn kubectl(&self, words: &str) -> Result<(), String> {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", api::kubeconfig()).args(["-n", &self.namespace]);
        let output = kubectl.args(shlex::split(&self.fill(words)).unwrap()).output().unwrap();
        output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
    }

    /// Only kinds that the case mentions are asked for, since every poll costs the lab.
    fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        if kind != "Pod" && !self.case.before.contains(kind) && !self.case.manifest.contains(kind) {
            return Vec::new();
        }
        let list = api::expect("GET", &api::collection(api_version, kind, &self.namespace), None);
        entries(&list, "items").cloned().collect()
    }

    /// Whether everything runs, by the cluster's word and not by nbv's.
    fn is_ready(&self) -> Result<(), String> {
        let all = |api_version: &str, kind: &str, is_ready: &dyn Fn(&Value) -> bool| {
            let late = self.list(api_version, kind).into_iter().find(|object| !is_ready(object));
            late.map_or(Ok(()), |it| Err(format!("{kind} {}: {}", it["metadata"]["name"], it["status"])))
        };
        let count = |value: &Value| value.as_u64().unwrap_or(0);
        let is_seen = |it: &Value| it["status"]["observedGeneration"] == it["metadata"]["generation"];
        for kind in ["Deployment", "StatefulSet"] {
            all("apps/v1", kind, &|it| {
                let is_full = |field: &&str| count(&it["status"][*field]) == count(&it["spec"]["replicas"]);
                is_seen(it) && ["replicas", "updatedReplicas", "readyReplicas"].iter().all(is_full)
            })?;
        }
        all("apps/v1", "DaemonSet", &|it| {
            is_seen(it) && it["status"]["numberReady"] == it["status"]["desiredNumberScheduled"]
        })?;
        all("batch/v1", "Job", &|it| count(&it["status"]["ready"]) + count(&it["status"]["succeeded"]) > 0)?;
        all("v1", "ResourceQuota", &|it| it["status"]["used"].is_object())?;
        all("v1", "Pod", &|it| {
            let is_ready = |condition: &Value| condition["type"] == "Ready" && condition["status"] == "True";
            it["status"]["phase"] == "Succeeded" || entries(&it["status"], "conditions").any(is_ready)
        })
    }

    /// Submits the manifest, and runs each CronJob once. The error is the refusal.
    fn submit(&self, manifest: &Path) -> Result<(), String> {
        let verb = if self.case.manifest.contains("generateName") { "create" } else { "apply" };
        self.kubectl(&format!("{verb} -f {}", manifest.display()))?;
        self.case.meanwhile.iter().try_for_each(|words| self.kubectl(words))?;
        self.list("batch/v1", "CronJob").iter().try_for_each(|cron_job| {
            let name = cron_job["metadata"]["name"].as_str().unwrap();
            self.kubectl(&format!("create job {name}-now --from cronjob/{name}"))
        })
    }

    /// The causes that `diagnose` finds once the namespace has settled.
    fn diagnose(&self, mut refused: Causes) -> Result<Causes, String> {
        let (expected, started) = (self.case.visible(), Instant::now());
        let mut last = (Causes::new(), started);
        while refused.is_empty() || refused.is_subset(&expected) && refused != expected {
            std::thread::sleep(Duration::from_millis(1500));
            let state = if expected.is_empty() { self.is_ready() } else { Ok(()) };
            let is_late = started.elapsed() > PATIENCE;
            if state.is_err() && !is_late {
                continue;
            }
            let outcome = self.nbv("diagnose -o json").run();
            state.map_err(|state| format!("it does not become healthy: {state}\n{outcome}"))?;
            let report = outcome.json();
            // A Service that nothing calls is only a warning to `diagnose`.
            let found = &causes(&report, "findings") | &(&causes(&report, "warnings") & &expected);
            if found != last.0 {
                last = (found.clone(), Instant::now());
            }
            if is_late || &found | &refused == expected || !found.is_empty() && last.1.elapsed() > SETTLED {
                refused.extend(found);
                break;
            }
        }
        Ok(refused)
    }

    fn outcome(&self, manifest: &Path) -> Result<Causes, String> {
        let Err(refusal) = self.submit(manifest) else { return self.diagnose(Causes::new()) };
        let outcome = nbv("diagnose -f - -o json").run_with_input(&refusal);
        if outcome.code != 1 || self.case.visible().is_empty() {
            return Err(format!("it was refused with {refusal}and diagnose gives {outcome}"));
        }
        self.diagnose(causes(&outcome.json(), "findings"))
    }
}

impl Drop for Site<'_> {
    fn drop(&mut self) {
        let text = format!("{}{}", self.case.before, self.case.manifest);
        for (_, collection) in CLUSTER_WIDE.iter().filter(|(kind, _)| text.contains(&format!("kind: {kind}"))) {
            for ending in ["", "-b"] {
                api::request("DELETE", &format!("/{collection}/{}{ending}", self.home.name), None);
            }
        }
    }
}

/// Where the prediction departs from the label and the marks.
fn mispredictions(case: &Case, report: &Value, manifest: &str) -> Vec<String> {
    let (findings, warnings) = (causes(report, "findings"), causes(report, "warnings"));
    let differences = [
        ("no finding of", &case.fails - &findings),
        ("no warning of", &case.warns - &warnings),
        ("no word of", &(&case.either - &findings) - &warnings),
        ("a false finding of", &(&findings - &case.fails) - &case.either),
        ("a false warning of", &(&warnings - &case.knowable()) - &case.may_warn),
    ];
    let differences = differences.into_iter().filter(|(_, causes)| !causes.is_empty());
    let mut faults: Vec<String> = differences.map(|(what, causes)| format!("check gives {what} {causes:?}")).collect();
    let said = entries(report, "findings").chain(entries(report, "warnings"));
    let said = said.filter(|it| case.knowable().contains(it["cause"].as_str().unwrap()));
    let lines: Vec<u64> = said.map(|it| it["location"]["line"].as_u64().unwrap_or(0)).collect();
    let marks = marks(manifest);
    let is_each_hit = marks.iter().all(|mark| mark.iter().any(|line| lines.contains(line)));
    if faults.is_empty() && !(is_each_hit && lines.iter().all(|line| marks.concat().contains(line))) {
        faults.push(format!("check points at lines {lines:?}, and the marks are at {marks:?}"));
    }
    faults
}

fn faults_of(case: &Case) -> Vec<String> {
    let site = Site::new(case);
    let path = site.write("manifest.yaml", &case.manifest);
    let (manifest, text) = (std::fs::read_to_string(&path).unwrap(), path.with_extension("txt"));
    let check = format!("check --insecure-registry --all-findings -o json --report text={}", text.display());
    let checked = site.nbv(&check).file(&path).run();
    let report = serde_json::from_str(&checked.stdout).unwrap_or(Value::Null);
    let mut faults = mispredictions(case, &report, &manifest);
    if checked.code != i32::from(!causes(&report, "findings").is_empty()) {
        faults.push(format!("check gives {checked}"));
    }
    match site.outcome(&path) {
        Ok(found) if found == case.visible() => {}
        Ok(found) => faults.push(format!("diagnose finds {found:?}, and the label has {:?}", case.visible())),
        Err(fault) => faults.push(fault),
    }
    if let Some(folder) = std::env::var_os("NBV_TEST_RECORD") {
        let record = format!("{manifest}\n=====\n{}", std::fs::read_to_string(text).unwrap_or_default());
        std::fs::write(Path::new(&folder).join(format!("{}.txt", case.name)), record).unwrap();
    }
    faults
}

fn push_images() {
    lab::push("check-numeric:1", "--user 1001");
    lab::push("check-named:1", "--user app");
    // The lab's runtime pulls an image of any platform, so only a program that is really foreign fails.
    let header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xb7\0";
    let program = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempfile().unwrap();
    std::fs::write(&program, header).unwrap();
    lab::push("check-arm:2", &format!("--arch arm64 --entrypoint /app --file {}:/app", program.path().display()));
}

#[test]
#[ignore = "needs a cluster"]
fn check_predicts_what_the_cluster_does() {
    let cases = chosen_cases();
    assert!(!cases.is_empty(), "no case has that name");
    push_images();
    let (queue, failures) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(|| {
                while let Some(case) = next() {
                    let started = Instant::now();
                    let faults = std::panic::catch_unwind(|| faults_of(case));
                    let faults = faults.unwrap_or_else(|_| vec!["it panicked".to_owned()]).join("; ");
                    let verdict = if faults.is_empty() { "ok" } else { &faults };
                    println!("{} ({} s): {verdict}", case.name, started.elapsed().as_secs());
                    if !faults.is_empty() {
                        failures.lock().unwrap().push(format!("{}: {faults}", case.name));
                    }
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} of {} cases fail:\n{}", failures.len(), cases.len(), failures.join("\n"));
}
