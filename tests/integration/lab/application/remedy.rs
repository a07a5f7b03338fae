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
    let actions = super::score::first_answer(&report)["actions"].as_array().cloned().unwrap_or_default();
    let change = |action: &Value| action["command"].as_str().filter(|it| CHANGE.is_match(it)).map(str::to_owned);
    // An action that starts with "or" begins another remedy.
    let mut remedies = actions.chunk_by(|_, next| !next["summary"].as_str().unwrap().starts_with("or "));
    let Some(steps) = remedies.find(|steps| steps.iter().any(|step| change(step).is_some())) else {
        return Remedy::Skipped("no command");
    };
    if steps.iter().take_while(|step| change(step).is_none()).any(|step| step["command"].is_null()) {
        return Remedy::Skipped("needs an edit");
    }
    let commands: Vec<String> = steps.iter().skip_while(|step| change(step).is_none()).map_while(change).collect();
    let command = &commands.join(" && ");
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
