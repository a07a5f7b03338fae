//! Compares nbv's answers with the expected ones.

use comfy_table::{Table, presets};
use serde_json::{Value, json};

use super::FAULT_FILES;
use super::evidence::{Evidence, WAYS};
use super::remedy::Remedy;
use super::scenario::Scenario;
use crate::support::nbv::Outcome;

const REQUIRED_PERCENT: usize = 95;

pub struct Trial {
    pub file: &'static str,
    pub name: String,
    /// For each way, what was wrong with the answer.
    misses: [Option<String>; 3],
    /// The live cause, where it is not the expected one. It is shown and not scored.
    other_cause: Option<String>,
    /// None if the trial broke off.
    remedy: Option<Remedy>,
}

/// The first finding, or else the first warning, or else null.
pub fn first_answer(report: &Value) -> &Value {
    report["findings"].get(0).unwrap_or(&report["warnings"][0])
}

fn answer(outcome: &Outcome) -> Value {
    first_answer(&serde_json::from_str(&outcome.stdout).unwrap_or_default()).clone()
}

fn miss(fault: &Scenario, outcome: &Outcome) -> Option<String> {
    let (answer, culprit) = (answer(outcome), fault.culprit.as_ref().unwrap());
    let expected = json!([culprit.kind, culprit.name, fault.detail]);
    let given = json!([answer["culprit"]["kind"], answer["culprit"]["name"], answer["detail"]]);
    (given != expected).then(|| match answer {
        Value::Null => format!("expected {expected}, got nothing and exit {} {}", outcome.code, outcome.stderr.trim()),
        _ => format!("expected {expected}, got {given} from {} {}", answer["cause"], answer["summary"]),
    })
}

impl Trial {
    pub fn judged(file: &'static str, fault: &Scenario, evidence: &Evidence, remedy: Remedy) -> Self {
        let cause = answer(&evidence.outcomes[0])["cause"].as_str().map(str::to_owned);
        Self {
            file,
            name: fault.name.clone(),
            misses: evidence.outcomes.each_ref().map(|outcome| miss(fault, outcome)),
            other_cause: cause.filter(|cause| fault.cause.as_ref().is_some_and(|expected| expected != cause)),
            remedy: Some(remedy),
        }
    }

    pub fn broken(file: &'static str, fault: &Scenario) -> Self {
        let misses = WAYS.map(|_| Some("the trial broke off".to_owned()));
        Self { file, name: fault.name.clone(), misses, other_cause: None, remedy: None }
    }
}

fn right<'a>(trials: impl IntoIterator<Item = &'a Trial>, way: usize) -> usize {
    trials.into_iter().filter(|trial| trial.misses[way].is_none()).count()
}

fn totals(label: &str, trials: &[&Trial]) -> Vec<String> {
    let worked = trials.iter().filter(|trial| matches!(trial.remedy, Some(Remedy::Worked))).count();
    let failed = trials.iter().filter(|trial| matches!(trial.remedy, Some(Remedy::Failed(_)))).count();
    let mut row = vec![format!("= {label}")];
    row.extend((0..WAYS.len()).map(|way| format!("{}/{}", right(trials.iter().copied(), way), trials.len())));
    row.push(format!("{} followed, {worked} worked", worked + failed));
    row
}

/// A row for each fault, the totals, and then each miss in full.
pub fn table(trials: &[Trial]) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header([&["fault"][..], &WAYS, &["remedy", "unexpected cause"]].concat());
    let mut misses = String::new();
    for file in FAULT_FILES {
        let trials: Vec<_> = trials.iter().filter(|trial| trial.file == file).collect();
        for trial in &trials {
            let mut row = vec![trial.name.as_str()];
            for (way, miss) in WAYS.iter().zip(&trial.misses) {
                row.push(if miss.is_some() { "MISS" } else { "ok" });
                misses.extend(miss.iter().map(|miss| format!("{}, {way}: {miss}\n", trial.name)));
            }
            row.push(match trial.remedy {
                Some(Remedy::Skipped(why)) => why,
                Some(Remedy::Worked) => "worked",
                Some(Remedy::Failed(_)) => "FAILED",
                None => "",
            });
            row.extend(trial.other_cause.as_deref());
            table.add_row(row);
        }
        table.add_row(totals(file, &trials));
    }
    table.add_row(totals("all", &trials.iter().collect::<Vec<_>>()));
    format!("{}\n\n{misses}", table.trim_fmt())
}

/// Why the run fails, if it does.
pub fn shortfalls(trials: &[Trial]) -> Vec<String> {
    let scores = WAYS.iter().enumerate().map(|(at, way)| (way, right(trials, at)));
    let low = scores.filter(|(_, right)| right * 100 < trials.len() * REQUIRED_PERCENT);
    let low = low.map(|(way, right)| format!("{way}: {right} of {} is under {REQUIRED_PERCENT}%", trials.len()));
    let unfinished = trials.iter().filter_map(|trial| match &trial.remedy {
        Some(Remedy::Failed(why)) => Some(format!("{}: still failing {why}", trial.name)),
        None => Some(format!("{}: broke off, for the reason printed above", trial.name)),
        Some(_) => None,
    });
    low.chain(unfinished).collect()
}
