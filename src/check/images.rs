//! Whether each image could be pulled and started: its name, its tag, its platform and its user.

use serde::Deserialize;
use serde_json::Value;

use super::pods::PlannedPod;
use super::results::Topic;
use super::{Plan, Question, Reply, Results, field, pod_security};
use crate::failure::closest;
use crate::gang::may_run_on;
use crate::k8s::{ImageName, Kind, Node, PublishedImage, items};
use crate::rules::causes::config::INVALID;
use crate::rules::causes::image::{INVALID_NAME, NEVER_PULL, NOT_FOUND, WRONG_PLATFORM};
use crate::rules::causes::security::RUN_AS_NON_ROOT;
use crate::rules::{Evidence, Finding};
use crate::text::some_of;

/// A kubelet lists no more of its images than this.
const MOST_LISTED: usize = 50;
const HIDES: &str = "a missing tag, a wrong platform or a root user, although the nodes may be able to pull it";

pub fn check(plan: &Plan, results: &mut Results) {
    if plan.pods.is_empty() {
        return;
    }
    if !plan.input.asks_registries {
        results.notes.push("--no-registry is set, so no image's tag, platform or user was looked up".to_owned());
    }
    let listed = plan.facts.list(Kind::NODE, "", "");
    let all_nodes: Vec<(Node, &Value)> =
        listed.items().iter().map(|json| (Node::deserialize(json).unwrap_or_default(), json)).collect();
    for pod in &plan.pods {
        let spec = pod.view().spec;
        let nodes = all_nodes.iter().filter(|(node, _)| may_run_on(&spec, node)).map(|(_, json)| *json).collect();
        let mut check = Check { plan, pod, nodes, results };
        for (container, _) in pod.containers() {
            let image = field::text(&pod.json, &format!("{container}.image")).filter(|it| !pod.is_placeholder(it));
            let published = image.and_then(|image| check.image(&container, image));
            if let Some((published, image)) = published.as_ref().zip(image) {
                check.platform(&container, image, published);
                check.results.unanswered(listed, "list", "nodes", "an image that lacks their platform");
            }
            check.user(&container, published.and_then(|it| it.user).as_deref());
        }
    }
}

struct Check<'c> {
    plan: &'c Plan<'c>,
    pod: &'c PlannedPod,
    /// Those that the pod may go to.
    nodes: Vec<&'c Value>,
    results: &'c mut Results,
}

impl Check<'_> {
    fn add(&mut self, path: &str, finding: Finding) {
        self.results.add_for(self.pod, self.plan.in_pod(self.pod, path, finding));
    }

    fn image(&mut self, container: &str, image: &str) -> Option<PublishedImage> {
        let (plan, pod, path) = (self.plan, self.pod, format!("{container}.image"));
        if !ImageName::is_valid(image) {
            let advice = match image {
                _ if image.ends_with(':') => "give it a tag, or drop the colon",
                _ if image.contains(['$', '{']) => "fill in its placeholder",
                _ => "write it as REGISTRY/REPOSITORY:TAG, with the repository in lower case",
            };
            let finding = Finding::new(INVALID_NAME, format!("`{image}` is not a usable image reference"));
            let finding = plan.in_pod(pod, &path, finding.quoting(plan.quote(pod, &path)).advise(advice));
            if !self.results.has_at(INVALID, &finding) {
                self.results.add_for(pod, finding);
            }
            return None;
        }
        let (name, policy_path) = (ImageName::of(image), format!("{container}.imagePullPolicy"));
        let is_latest = name.tag.map_or(!image.contains('@'), |tag| tag == "latest");
        let policy = field::text(&pod.json, &policy_path).unwrap_or(if is_latest { "Always" } else { "IfNotPresent" });
        let is_on_a_node = self.nodes.iter().any(|node| has_image(node, image));
        if policy == "Never" {
            let lists_all = |node: &&Value| items(&node["status"]["images"]).len() < MOST_LISTED;
            if !is_on_a_node && !self.nodes.is_empty() && self.nodes.iter().all(lists_all) {
                let finding =
                    Finding::new(NEVER_PULL, format!("no node has image {image}, and imagePullPolicy is Never"));
                let finding = finding.quoting(plan.quote(pod, &policy_path)).likely();
                self.add(
                    &policy_path,
                    finding.advise("load the image onto the nodes, or set imagePullPolicy: IfNotPresent"),
                );
            } else if !is_on_a_node {
                self.results.skipped(
                    "find image",
                    image,
                    "it is never pulled, and the nodes do not show it",
                    "a node that lacks it",
                );
            }
            return None;
        }
        if !plan.input.asks_registries {
            return None;
        }
        let registry = name.registry.unwrap_or("docker.io");
        match plan.facts.ask(Question::Image(image.to_owned())) {
            Reply::Found(published) => {
                self.results.checked(Topic::Image, image);
                return PublishedImage::deserialize(published).ok();
            }
            Reply::Absent(said) => self.absent(&path, image, said, is_on_a_node && policy != "Always"),
            Reply::Denied => self.results.skipped("read", image, format!("{registry} asks for a login"), HIDES),
            Reply::Failed(why) => self.results.skipped("read", image, why, HIDES),
            _ => {}
        }
        None
    }

    fn absent(&mut self, path: &str, image: &str, said: &str, is_cached: bool) {
        let (name, tags) = (ImageName::of(image), self.plan.facts.ask(Question::Tags(image.to_owned())).items());
        let registry = name.registry.unwrap_or("docker.io");
        // Some registries deny that a private repository exists. One that lists its tags hides nothing.
        let has_login = !self.pod.view().spec.image_pull_secrets.is_empty()
            || !self.pod.admission.is_judged && self.account_has_login();
        if tags.is_empty() && has_login {
            return self.results.skipped(
                "read",
                image,
                format!("{registry} shows it to no one without a login"),
                HIDES,
            );
        }
        self.results.checked(Topic::Image, image);
        let finding = Finding::new(NOT_FOUND, format!("image {image} does not exist"))
            .quoting(Evidence::field(format!("registry {registry}"), said));
        let tags: Vec<&str> = tags.iter().filter_map(Value::as_str).collect();
        let mut finding = match name.tag.and_then(|tag| closest(tag, tags.iter().copied())) {
            _ if image.contains('@') => finding.advise("correct the digest, which is all that a node goes by"),
            Some(near) => finding.advise(format!("did you mean {}:{near}?", name.untagged)),
            None if tags.is_empty() => finding.likely().advise("push it, or correct the repository's name"),
            None => finding.advise("push that tag, or correct the reference"),
        };
        finding.notes.extend((!tags.is_empty()).then(|| format!("its tags include {}", some_of(tags.iter().rev(), 5))));
        match is_cached {
            true => {
                let finding = finding.note("a node has a copy, so the pod can start there");
                self.results.warn(self.plan.in_pod(self.pod, path, finding));
            }
            false => self.add(path, finding),
        }
    }

    /// Admission copies the account's pull secrets into the pod.
    fn account_has_login(&self) -> bool {
        let name = field::text(&self.pod.json, "spec.serviceAccountName").unwrap_or("default");
        let account = self.plan.find(&crate::k8s::Subject::new(Kind::SERVICE_ACCOUNT, self.pod.namespace(), name));
        account.is_ok_and(|account| items(&account["imagePullSecrets"]).len() > 0)
    }

    fn platform(&mut self, container: &str, image: &str, published: &PublishedImage) {
        let platforms: Vec<String> = self.nodes.iter().filter_map(|node| platform_of(node)).collect();
        let mut lacking: Vec<&String> = platforms.iter().filter(|it| !published.platforms.contains(it)).collect();
        if lacking.is_empty() || published.platforms.is_empty() {
            return;
        }
        let (is_all, path) = (lacking.len() == platforms.len(), format!("{container}.image"));
        lacking.sort();
        lacking.dedup();
        let whose = if is_all { "the nodes" } else { "some of the nodes" };
        let summary = format!("image {image} was not built for {}, which {whose} run", some_of(lacking, 3));
        let finding = Finding::new(WRONG_PLATFORM, summary)
            .quoting(Evidence::field("platforms of the image", published.platforms.join(", ")))
            .advise("publish it for that platform, or select nodes by kubernetes.io/arch");
        if is_all { self.add(&path, finding) } else { self.results.warn(self.plan.in_pod(self.pod, &path, finding)) }
    }

    /// As the kubelet does. `of_image` is `None` if the image's user is not known.
    fn user(&mut self, container: &str, of_image: Option<&str>) {
        let (plan, pod) = (self.plan, self.pod);
        let setting = |key: &str| {
            let paths = [format!("{container}.securityContext.{key}"), format!("spec.securityContext.{key}")];
            paths.into_iter().map(|path| (field::get(&pod.json, &path), path)).find(|(value, _)| !value.is_null())
        };
        let Some((_, demand)) = setting("runAsNonRoot").filter(|(value, _)| **value == true) else { return };
        let who = format!("container {}", field::text(&pod.json, &format!("{container}.name")).unwrap_or_default());
        let as_root = Finding::new(RUN_AS_NON_ROOT, format!("{who} must run as non-root, and would run as root"))
            .advise("set securityContext.runAsUser to a non-zero UID");
        let by_image = as_root.clone().or_advise("use an image that does not run as root");
        let finding = match (setting("runAsUser"), of_image.map(|user| user.split(':').next().unwrap_or_default())) {
            (Some((user, path)), _) if *user == 0 => return self.add(&path, as_root.quoting(plan.quote(pod, &path))),
            (Some(_), _) | (None, None) => return,
            // OpenShift gives the pod a user.
            _ if plan.namespace(pod.namespace()).is_ok_and(pod_security::is_of_openshift) => return,
            (None, Some("")) => by_image.quoting(Evidence::field("USER of the image", "none, which is root")),
            (None, Some(user)) => match user.parse::<i64>() {
                Ok(0) => by_image,
                Ok(_) => return,
                Err(_) => Finding::new(
                    RUN_AS_NON_ROOT,
                    format!(
                        "{who} must run as non-root, and its image names its user ({user}) instead of giving a UID"
                    ),
                )
                .advise("set securityContext.runAsUser to a non-zero UID, or give the image a numeric USER"),
            }
            .quoting(Evidence::field("USER of the image", user)),
        };
        let finding = if pod.admission.is_judged { finding } else { finding.likely() };
        self.add(&demand, finding.supported_by(plan.quote(pod, &demand)));
    }
}

fn platform_of(node: &Value) -> Option<String> {
    let part = |label: &str, key: &str| {
        field::text(node, &format!("status.nodeInfo.{key}")).or(node["metadata"]["labels"][label].as_str())
    };
    Some(format!("{}/{}", part("kubernetes.io/os", "operatingSystem")?, part("kubernetes.io/arch", "architecture")?))
}

/// A node lists its images by their full names.
fn has_image(node: &Value, image: &str) -> bool {
    let name = ImageName::of(image);
    let wanted = match image.split_once('@') {
        Some((_, digest)) => format!("{}@{digest}", name.untagged),
        None => format!("{}:{}", name.untagged, name.tag.unwrap_or("latest")),
    };
    let names = items(&node["status"]["images"]).flat_map(|it| items(&it["names"])).filter_map(Value::as_str);
    names
        .into_iter()
        .any(|full| full.strip_suffix(&wanted).is_some_and(|start| start.is_empty() || start.ends_with('/')))
}
