//! A cluster for tests and fuzzing. It serves every kind, holds nothing but namespaces, and allows no dry run.

use serde_json::json;

use super::{Document, Facts, Input, Question, Reply, Results, run};
use crate::k8s::Kind;

/// `answer` may reply in its place. Every image is for `linux/amd64` and runs as root, and no tag `nope` exists.
pub fn check(documents: Vec<Document>, answer: impl Fn(&Question) -> Option<Reply>) -> Results {
    let resource = |document: &Document| {
        let kind = document.json["kind"].as_str().unwrap_or_default();
        let is_namespaced = kind != "Namespace" && !kind.starts_with("Cluster") || kind == "Cluster";
        json!({"kind": kind, "name": format!("{}s", kind.to_lowercase()), "namespaced": is_namespaced, "verbs": ["watch"]})
    };
    let resources = json!({"resources": documents.iter().map(resource).collect::<Vec<_>>()});
    let usual = |question: &Question| match question {
        Question::Resources(_) => Reply::Found(resources.clone()),
        Question::Get(it) if it.kind == Kind::NAMESPACE => Reply::Found(json!({})),
        Question::Image(image) if !image.ends_with(":nope") => {
            Reply::Found(json!({"platforms": ["linux/amd64"], "user": ""}))
        }
        Question::Get(_) | Question::SecretKey(..) | Question::Image(_) => Reply::Absent(String::new()),
        Question::Kinds | Question::List { .. } | Question::Names { .. } | Question::Tags(_) => Reply::Found(json!([])),
        Question::DryRun(_) => Reply::Denied,
    };
    let input = Input {
        documents,
        namespace: "ml".to_owned(),
        context: None,
        connection_flags: Vec::new(),
        asks_registries: true,
    };
    let mut facts = Facts::default();
    loop {
        if let Some((_, results)) = run(&input, &facts) {
            return results;
        }
        for question in facts.take_unanswered() {
            let reply = answer(&question).unwrap_or_else(|| usual(&question));
            facts.extend([(question, reply)]);
        }
    }
}
