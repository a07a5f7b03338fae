//! The driver and the executors of a SparkApplication, whose resources Spark works out from its own settings.

use serde_json::{Value, json};

use super::PlannedPod;
use crate::check::field;
use crate::text::pattern;

const ROLES: [&str; 2] = ["driver", "executor"];
const CONTAINER: &str = "spec.containers[0]";

pub fn of_kubeflow(application: &Value) -> Vec<PlannedPod> {
    let pod = |role: &str| {
        let at = format!("spec.{role}");
        let own = |key: &str| field::join(&at, key);
        let dynamic = field::count(application, "spec.dynamicAllocation.minExecutors");
        let executors = field::count(application, "spec.executor.instances").or(dynamic).unwrap_or(1);
        let mut pod = started(application, &own("template"), role, executors, &at);
        let container = field::by_name(&pod.json, CONTAINER);
        pod.copy_each(application, "spec", &container, &["image", "imagePullPolicy"]);
        pod.copy_each(application, &at, &container, &["image", "env", "envFrom", "securityContext"]);
        copy_settings(&mut pod, application, role);
        pod.copy(application, "spec.nodeSelector", "spec.nodeSelector");
        let keys = ["nodeSelector", "tolerations", "affinity", "priorityClassName", "schedulerName", "initContainers"];
        pod.copy_each(application, &at, "spec", &keys);
        pod.copy(application, &own("serviceAccount"), "spec.serviceAccountName");
        pod.copy(application, &own("podSecurityContext"), "spec.securityContext");
        for (path, sidecar) in field::each(application, &own("sidecars")) {
            pod.add("spec.containers", sidecar.clone(), &path, true);
        }
        for (path, secret) in field::each(application, "spec.imagePullSecrets") {
            pod.add("spec.imagePullSecrets", json!({"name": secret}), &path, false);
        }
        for (path, volume) in field::each(application, "spec.volumes") {
            if field::each(application, &own("volumeMounts")).iter().any(|(_, it)| it["name"] == volume["name"]) {
                pod.add("spec.volumes", volume.clone(), &path, true);
            }
        }
        for (path, _) in field::each(application, &own("secrets")) {
            pod.add_secret(application, &format!("{path}.name"));
        }
        let maps = field::each(application, &own("configMaps")).into_iter().map(|(path, _)| format!("{path}.name"));
        let settings = ["spec.sparkConfigMap", "spec.hadoopConfigMap"].map(str::to_owned);
        maps.chain(settings).for_each(|from| pod.add_config_map(application, &from));
        for (name, source) in field::get(application, &own("envSecretKeyRefs")).as_object().into_iter().flatten() {
            let variable = json!({"name": name, "valueFrom": {"secretKeyRef": source}});
            pod.add(&format!("{container}.env"), variable, &field::join(&own("envSecretKeyRefs"), name), false);
        }
        pod.copy(application, &own("coreLimit"), &format!("{container}.resources.limits.cpu"));
        let cores = [own("coreRequest"), own("cores")].into_iter().find(|it| !field::get(application, it).is_null());
        let is_jvm = matches!(field::text(application, "spec.type"), Some("Java" | "Scala"));
        let factor = field::text(application, "spec.memoryOverheadFactor").and_then(|it| it.parse().ok());
        let factor = factor.unwrap_or(if is_jvm { 0.1 } else { 0.4 });
        size(&mut pod, application, &cores.unwrap_or(own("cores")), [own("memory"), own("memoryOverhead")], factor);
        if let Some(resource) = field::text(application, &own("gpu.name")) {
            let limit = field::join(&format!("{container}.resources.limits"), resource);
            pod.copy(application, &own("gpu.quantity"), &limit);
        }
        pod
    };
    ROLES.map(pod).into()
}

pub fn of_apache(application: &Value) -> Vec<PlannedPod> {
    let pod = |role: &str| {
        let executors = field::text(application, &setting("executor.instances")).and_then(|it| it.parse().ok());
        let template = format!("spec.{role}Spec.podTemplateSpec");
        let mut pod = started(application, &template, role, executors.unwrap_or(2), "spec.sparkConf");
        copy_settings(&mut pod, application, role);
        let cores = [format!("kubernetes.{role}.request.cores"), format!("{role}.cores")].map(|it| setting(&it));
        let cores = cores.iter().find(|it| !field::get(application, it).is_null()).unwrap_or(&cores[1]);
        let memory = ["memory", "memoryOverhead"].map(|name| setting(&format!("{role}.{name}")));
        size(&mut pod, application, cores, memory, 0.1);
        pod
    };
    ROLES.map(pod).into()
}

fn setting(name: &str) -> String {
    format!("spec.sparkConf[spark.{name}]")
}

/// What Spark's own settings say of the pod, where nothing else has.
fn copy_settings(pod: &mut PlannedPod, application: &Value, role: &str) {
    let container = field::by_name(&pod.json, CONTAINER);
    for (name, to) in [
        (format!("{role}.container.image"), format!("{container}.image")),
        ("container.image".to_owned(), format!("{container}.image")),
        (format!("{role}.limit.cores"), format!("{container}.resources.limits.cpu")),
        (format!("authenticate.{role}.serviceAccountName"), "spec.serviceAccountName".to_owned()),
        ("authenticate.driver.serviceAccountName".to_owned(), "spec.serviceAccountName".to_owned()),
    ] {
        if field::get(&pod.json, &to).is_null() {
            pod.copy(application, &setting(&format!("kubernetes.{name}")), &to);
        }
    }
}

/// The role's template if it has one, with a container for Spark.
fn started(application: &Value, template: &str, role: &str, executors: u32, settings: &str) -> PlannedPod {
    let mut pod = PlannedPod::new(role, if role == "driver" { 1 } else { executors }, settings);
    pod.copy(application, &format!("{template}.spec"), "spec");
    if field::get(&pod.json, CONTAINER).is_null() {
        pod.add("spec.containers", json!({"name": format!("spark-kubernetes-{role}")}), settings, false);
    }
    pod.label("spark-role", role);
    pod
}

fn size(pod: &mut PlannedPod, application: &Value, cores: &str, [heap, overhead]: [String; 2], factor: f64) {
    const LEAST_OVERHEAD: u64 = 384;
    let resources = format!("{}.resources", field::by_name(&pod.json, CONTAINER));
    let stated = Some(field::get(application, cores)).filter(|it| !it.is_null());
    pod.derive(stated.cloned().unwrap_or(json!("1")), cores, &format!("{resources}.requests.cpu"));
    let mebibytes_at = |path: &str| field::text(application, path).and_then(mebibytes);
    let asked = mebibytes_at(&heap).unwrap_or(1024);
    let overhead = mebibytes_at(&overhead).unwrap_or(((asked as f64 * factor) as u64).max(LEAST_OVERHEAD));
    for bound in ["requests", "limits"] {
        pod.derive(
            json!(format!("{}Mi", asked.saturating_add(overhead))),
            &heap,
            &format!("{resources}.{bound}.memory"),
        );
    }
}

/// A size as the JVM writes it, such as `512m` or `4g`.
fn mebibytes(size: &str) -> Option<u64> {
    let (_, [number, unit]) = pattern!("^([0-9]+)([kmgtKMGT]?)[bB]?$").captures(size.trim())?.extract();
    let number: u64 = number.parse().ok()?;
    match unit.to_ascii_lowercase().as_str() {
        "k" => Some(number >> 10),
        "g" => number.checked_mul(1 << 10),
        "t" => number.checked_mul(1 << 20),
        _ => Some(number),
    }
}
