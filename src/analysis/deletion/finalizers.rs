//! What each finalizer waits for, and what removing it costs.

use crate::k8s::{Event, Kind, Meta, Object, Pod, Subject};
use crate::rules::causes::delete::FINALIZER;
use crate::rules::{Culprit, Evidence, Finding, RuleContext, Suggestion};
use crate::snapshot::{ListFilter, Need, Query, Snapshot};
use crate::text::some_of;

const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
const FOREGROUND: &str = "foregroundDeletion";
const NAMES_SHOWN: usize = 3;

/// Kubernetes' own finalizers: the name, who removes it, and what is lost without it.
const BUILT_IN: [(&str, &str, &str); 6] = [
    (CLAIM_PROTECTION, "kube-controller-manager", "the volume may be deleted under a pod that still uses it"),
    ("kubernetes.io/pv-protection", "kube-controller-manager", "its claim loses its volume"),
    (FOREGROUND, "kube-controller-manager", "what it owns is deleted later, or not at all"),
    ("orphan", "kube-controller-manager", "what it owns is deleted with it"),
    ("batch.kubernetes.io/job-tracking", "kube-controller-manager", "its Job may miscount it"),
    (
        "service.kubernetes.io/load-balancer-cleanup",
        "the cloud's controller manager",
        "the load balancer stays, and so does its bill",
    ),
];

pub fn is_built_in(finalizer: &str) -> bool {
    BUILT_IN.iter().any(|(name, ..)| *name == finalizer)
}

/// A finalizer whose controller has not removed it.
pub fn explain(cx: &RuleContext, meta: &Meta) -> Finding {
    let (who, name) = (cx.who(), cx.subject.kubectl_name());
    let mut finding = match meta.finalizers.iter().min_by_key(|name| is_built_in(name)) {
        Some(first) => {
            let built_in = BUILT_IN.iter().find(|(name, ..)| name == first);
            let advice = match built_in {
                Some((_, controller, _)) => format!("check that {controller} runs, and read its log"),
                None => format!("check that the controller behind {first} is installed and runs, and read its log"),
            };
            held(cx, meta, format!("{who} was deleted, and finalizer {first} holds it")).advise(advice)
        }
        None => held(cx, meta, format!("{who} was deleted and has stopped, so a finalizer must hold it"))
            .likely()
            .suggest("see which:", cx.kubectl().command("get", &[&name, "-o", "jsonpath={.metadata.finalizers}"])),
    };
    let is_since = |event: &&&Event| event.is_warning() && event.last_seen() >= meta.deletion_timestamp;
    finding
        .evidence
        .extend(cx.events.iter().rfind(is_since).filter(|_| cx.pod.is_none()).map(|it| Evidence::event(it)));
    finding.actions.push(removal(cx, meta).into_alternative());
    finding
}

/// A claim is kept for as long as a pod on a node names it, even a pod that has ended.
pub fn claim_in_use(cx: &RuleContext, meta: &Meta) -> Option<Finding> {
    if cx.subject.kind != Kind::PVC || !meta.finalizers.iter().any(|name| name == CLAIM_PROTECTION) {
        return None;
    }
    cx.snapshot.ask(Query::pods(Some(&meta.namespace), ListFilter::All), Need::new("which pods still use the claim"));
    let users = cx.snapshot.pods_using(cx.subject).filter(|pod| !pod.spec.node_name.is_empty());
    let users: Vec<&str> = users.map(|pod| pod.metadata.name.as_str()).collect();
    let summary = match users.as_slice() {
        [] => return None,
        [user] => format!("the claim was deleted, and pod {user} still uses it"),
        _ => format!("the claim was deleted, and pods {} still use it", some_of(&users, NAMES_SHOWN)),
    };
    let mut finding = held(cx, meta, summary);
    let release = Suggestion::new("copy what you need from the volume, and delete what uses it.")
        .costing("The claim then goes, and so does its data unless the volume is retained.")
        .with_command(cx.kubectl().command("delete pod", &users));
    finding.actions.extend([release, removal(cx, meta).into_alternative()]);
    Some(finding.note("a deletion cannot be taken back, and no new pod can use the claim"))
}

/// What a deletion in the foreground waits for.
pub fn dependents(snapshot: &Snapshot, owner: &Object) -> Vec<Subject> {
    if !owner.metadata.finalizers.iter().any(|name| name == FOREGROUND) {
        return Vec::new();
    }
    snapshot.child_objects(owner).map(Object::subject).chain(snapshot.child_pods(owner).map(Pod::subject)).collect()
}

/// `root` is what keeps one of `dependents`, or something below it.
pub fn waiting_for(cx: &RuleContext, meta: &Meta, dependents: &[Subject], root: Finding) -> Finding {
    let names = some_of(dependents.iter().map(Subject::local), NAMES_SHOWN);
    let mut finding = held(cx, meta, format!("{} was deleted, and waits for {names} to go", cx.who()))
        .advise(format!("free {} first", some_of(&root.subjects, 1)));
    finding.actions.push(removal(cx, meta).into_alternative());
    Finding { retry: root.retry.clone(), ..finding }.following(root)
}

pub fn removal(cx: &RuleContext, meta: &Meta) -> Suggestion {
    let cost = |finalizer: &String| BUILT_IN.iter().find(|(name, ..)| name == finalizer).map(|(.., cost)| *cost);
    let mut costs: Vec<&str> = meta.finalizers.iter().filter_map(cost).collect();
    if costs.is_empty() || costs.len() < meta.finalizers.len() {
        costs.insert(0, "whatever was to be cleaned up is left behind");
    }
    let patch = [&cx.subject.kubectl_name(), "--type=merge", "-p", r#"{"metadata":{"finalizers":null}}"#];
    Suggestion::new("as a last resort, remove its finalizers.")
        .costing(format!("Then {}.", costs.join(", and ")))
        .with_command(cx.kubectl().command("patch", &patch))
}

fn held(cx: &RuleContext, meta: &Meta, summary: String) -> Finding {
    let evidence = match meta.finalizers.as_slice() {
        [] => Evidence::field("status", "Terminating"),
        names => Evidence::field("metadata.finalizers", names.join(", ")),
    };
    Finding::new(FINALIZER, summary)
        .blaming(Culprit::in_field(cx.subject.clone(), "metadata.finalizers"))
        .quoting(evidence)
}
