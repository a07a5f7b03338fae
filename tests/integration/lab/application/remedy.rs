//! Does what the first finding says, and sees whether the failure ends.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::evidence::Evidence;
use super::scenario::Scenario;
use super::shop::{Shop, within};

/// Outlasts the kubelet's back-off after a fourth crash.
const TIME_TO_MEND: Duration = Duration::from_secs(120);

static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "annotate|apply|cordon|create|delete|drain|edit|expose|label|patch|replace|scale|set|taint|uncordon";
    Regex::new(&format!(r"\bkubectl (?:(?:-n|--namespace)[ =]\S+ )?({verbs}|rollout (?:undo|resume|restart))\b"))
        .unwrap()
});

pub enum Remedy {
    /// Why it was not followed.
    Skipped(&'static str),
    Worked,
    Failed(String),
}

pub fn follow(shop: &Shop, fault: &Scenario, evidence: &Evidence) -> Remedy {
    let report: Value = serde_json::from_str(&evidence.outcomes[0].stdout).unwrap_or_default();
    let actions = super::score::first_answer(&report)["actions"].as_array().into_iter().flatten();
    let Some(command) = actions.filter_map(|action| action["command"].as_str()).find(|it| CHANGE.is_match(it)) else {
        return Remedy::Skipped("no command");
    };
    if is_incomplete(command, &evidence.description) {
        return Remedy::Skipped("incomplete");
    }
    if !stays_inside(command, &shop.namespace.name) {
        return Remedy::Skipped("outside the shop");
    }
    match shop.shell(command).and_then(|()| within(TIME_TO_MEND, || fault.is_mended(shop))) {
        Ok(()) => Remedy::Worked,
        Err(why) => Remedy::Failed(format!("after `{command}`: {why}")),
    }
}

/// A word in capitals is a placeholder unless the shop has it, as it has `TCP` and `DB_HOST`.
fn is_incomplete(command: &str, description: &str) -> bool {
    let capitals = Regex::new(r"(?-u)\b[A-Z][A-Z_]*\b").unwrap();
    let is_known = |word| capitals.find_iter(description).any(|known| known.as_str() == word);
    &CHANGE.captures(command).unwrap()[1] == "edit"
        || Regex::new(r"<[a-zA-Z][^<>]*>|\.\.\.|…").unwrap().is_match(command)
        || capitals.find_iter(command).any(|word| !is_known(word.as_str()))
}

/// Other tests share the node and the cluster. A shop's cluster-wide objects have its namespace in their names.
fn stays_inside(command: &str, namespace: &str) -> bool {
    command.contains(namespace)
        && !command.split([' ', '/']).any(|word| matches!(word, "lab" | "-A" | "--all-namespaces"))
}

#[test]
fn only_complete_commands_for_the_shop_are_followed() {
    let description = "DB_HOST: db\nPort: 80/TCP";
    assert!(!is_incomplete("kubectl set env -n shop deployment/a DB_HOST=db", description));
    for command in ["kubectl set image deployment/a a=IMAGE", "kubectl scale --replicas=<n>", "kubectl edit svc/a"] {
        assert!(is_incomplete(command, description), "{command}");
    }
    assert!(!CHANGE.is_match("kubectl rollout history -n shop deployment/a"));
    assert!(stays_inside("kubectl uncordon shop-worker", "shop"));
    assert!(!stays_inside("kubectl label node lab pool=shop", "shop"));
    assert!(!stays_inside("kubectl delete pod -n other a", "shop"));
}
