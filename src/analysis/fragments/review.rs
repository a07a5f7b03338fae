//! Keeps a report from claiming more than the fragments show.

use std::collections::HashSet;
use std::sync::Arc;

use crate::analysis::Assessment;
use crate::k8s::{Kind, Subject, Terminated};
use crate::kubectl::Kubectl;
use crate::rules::causes::{UNKNOWN, runtime, workload};
use crate::rules::{Confidence, Evidence, Finding, Suggestion};
use crate::snapshot::{Fragment, Gap, Snapshot, UNNAMED, is_unnamed};
use crate::text::{pattern, some_of};

const STAND_INS: [(&str, &str); 5] = [
    ("container unnamed", "the container"),
    ("the ClusterQueue of LocalQueue unnamed", "its ClusterQueue"),
    ("class unnamed", "its class"),
    ("image (unnamed)", "its image"),
    ("image  ", "its image "),
];

pub fn review(snapshot: &Snapshot, whole: &mut Assessment) {
    let fragment_of = |finding: &Finding| {
        let is_added = finding.evidence.iter().any(|it| it.source.starts_with("event") || it.source.contains("log"));
        snapshot.fragment(finding.subjects.first()?).filter(|fragment| !fragment.is_whole || is_added)
    };
    if !snapshot.coverage.fragments.is_empty() {
        // What was read whole comes first, and then what says most.
        whole.findings.sort_by_cached_key(|finding| {
            let is_from_log = finding.evidence.iter().any(|it| it.source.contains("log"));
            let is_unnamed = finding.subjects.iter().all(|it| is_unnamed(&it.name));
            // Events outlive their trouble, and a table shows what is wrong now.
            fragment_of(finding)
                .map(|it| (is_vague(finding), is_from_log != is_vague(finding), it.row.is_empty(), is_unnamed))
        });
        drop_repeats(&mut whole.findings);
        for finding in &mut whole.findings {
            // The report lists a root too, and that may rest on a fragment of its own.
            let mut next = Some(finding);
            while let Some(finding) = next {
                if let Some(fragment) = fragment_of(finding) {
                    limit(snapshot, fragment, finding);
                }
                next = finding.root.as_mut().map(Arc::make_mut);
            }
        }
        whole.passed.retain(|it| snapshot.fragment(it).is_none_or(|fragment| fragment.is_whole));
        whole.wanted_logs.retain(|log| !is_unnamed(&log.container));
        whole.gaps.extend(unjudged(snapshot, &whole.findings));
    }
    if whole.findings.is_empty() {
        whole.gaps.extend(snapshot.coverage.skipped.iter().cloned());
    }
}

fn is_vague(finding: &Finding) -> bool {
    [UNKNOWN, runtime::APP_ERROR, workload::FAILED].contains(&finding.cause)
}

/// People paste one failure several times over. An object without a name adds only a cause that no other has.
fn drop_repeats(findings: &mut Vec<Finding>) {
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        let is_explained = is_vague(finding) && seen.iter().any(|(_, is_vague): &(_, bool)| !is_vague);
        let is_new = seen.insert((finding.cause.id, is_vague(finding))) && !is_explained;
        is_new || finding.subjects.iter().any(|it| !is_unnamed(&it.name))
    });
}

fn limit(snapshot: &Snapshot, fragment: &Fragment, finding: &mut Finding) {
    if finding.confidence == Confidence::Certain {
        finding.confidence = Confidence::Likely;
    }
    finding.exit.take_if(|exit| fragment.is_inferred || exit.code == Terminated::UNKNOWN_EXIT);
    // A table has one word for a kubelet that is silent and for one that reports trouble.
    if fragment.subject.kind == Kind::NODE && !fragment.row.is_empty() {
        finding.summary = format!("node {} is not ready", fragment.subject.name);
        (finding.evidence, finding.error_message) = (vec![Evidence::field("table row", &fragment.row)], None);
    } else if fragment.is_inferred {
        quote_the_input(snapshot, fragment, finding);
    }
    // Where the status is known and names no cause, the finding's own command for the log is the one.
    if !(finding.lacks_log && finding.exit.is_some() && is_vague(finding)) {
        let command = settling_command(snapshot, fragment);
        finding.actions.truncate(if is_vague(finding) { 0 } else { usize::MAX });
        let purpose = if is_vague(finding) { "find the cause" } else { "be sure" };
        let settling = Suggestion::new(format!("to {purpose}, add the output of this to the input:"));
        let is_there = finding.actions.iter().any(|action| action.command.as_ref() == Some(&command));
        finding.actions.extend((!is_there).then(|| settling.with_command(command)));
    }
    if fragment.subject.kind != Kind::POD && was_refused(snapshot, fragment) {
        finding.summary = finding.summary.replacen("the pod", &format!("the {}", fragment.subject.kind.noun()), 1);
    }
    without_stand_ins(fragment, finding);
}

/// The rules quote the status that was worked out, which nobody has seen.
fn quote_the_input(snapshot: &Snapshot, fragment: &Fragment, finding: &mut Finding) {
    let events = snapshot.events_of(&fragment.subject, "");
    let of_status =
        pattern!(r"^(?:state|lastState|containerStatuses|status\.|condition (?:PodScheduled|QuotaReserved))");
    let said = |quote: &Evidence| events.iter().rfind(|it| !quote.text.is_empty() && it.message.contains(&quote.text));
    let in_row = (!fragment.row.is_empty()).then(|| Evidence::field("table row", &fragment.row));
    let last = in_row.or_else(|| Some(Evidence::event(events.iter().rfind(|it| it.is_warning())?)));
    let (inferred, mut quotes): (Vec<_>, Vec<_>) =
        finding.evidence.drain(..).partition(|it| of_status.is_match(&it.source));
    for quote in &inferred {
        let seen = said(quote).map(|event| Evidence { text: quote.text.clone(), ..Evidence::event(event) });
        quotes.extend(seen.or(last.clone().filter(|_| quotes.is_empty())).filter(|it| !quotes.contains(it)));
    }
    if quotes.iter().all(|quote| Some(&quote.text) != finding.error_message.as_ref()) && !inferred.is_empty() {
        finding.error_message = quotes.last().map(|quote| quote.text.clone());
    }
    finding.evidence = quotes;
}

fn settling_command(snapshot: &Snapshot, fragment: &Fragment) -> String {
    let Subject { kind, namespace, name } = &fragment.subject;
    let kubectl = Kubectl::new(snapshot, namespace);
    match kind.name {
        _ if was_refused(snapshot, fragment) => kubectl.command("apply", &["--dry-run=server", "-f", "FILE"]),
        "Object" => kubectl.command("get pods,events", &["-o", "yaml"]),
        _ => kubectl.command("describe", &[&kind.noun(), name]),
    }
}

/// Whether a client was told so, as opposed to a controller that creates pods.
fn was_refused(snapshot: &Snapshot, fragment: &Fragment) -> bool {
    let events = snapshot.events_of(&fragment.subject, "");
    events.iter().any(|it| it.reason == "FailedCreate" && it.count == 0 && !it.message.contains("Error creating"))
}

fn without_stand_ins(fragment: &Fragment, finding: &mut Finding) {
    let Subject { kind, name, .. } = &fragment.subject;
    let in_text = |text: &mut String| {
        *text = pattern!(r"in namespace ($|[ ,.;])").replace_all(text, "in its namespace$1").into_owned();
        *text = pattern!(r"\bnode unnamed(?:-at-line-[0-9-]+)?").replace_all(text, "the node").into_owned();
        *text = pattern!(r"(?:the )?claim unnamed-at-line-[0-9-]+").replace_all(text, "the claim").into_owned();
        for (stand_in, words) in STAND_INS {
            *text = text.replace(stand_in, words);
        }
    };
    in_text(&mut finding.summary);
    finding.notes.iter_mut().for_each(in_text);
    for action in &mut finding.actions {
        in_text(&mut action.summary);
        action.command = action.command.take().map(|command| {
            let command = if is_unnamed(name) {
                command.replace(name, if *kind == Kind::POD { "POD" } else { "NAME" })
            } else {
                command
            };
            let command = pattern!(r" -c unnamed(?:-[0-9]+)?( |$)").replace_all(&command, "$1");
            let command = pattern!(r" unnamed( |$)").replace_all(&command, " NAME$1");
            command.replace(" unnamed=", " CONTAINER=").replace("(unnamed)", "IMAGE")
        });
    }
    finding.failed_container.take_if(|container| is_unnamed(container));
    finding.culprit.take_if(|it| it.object.name == UNNAMED);
    if let Some(field) = finding.culprit.as_mut().and_then(|culprit| culprit.field.as_mut()) {
        *field = pattern!(r"\[unnamed(?:-[0-9]+)?\]").replace(field, "[*]").into_owned();
    }
}

/// Those in which no rule found anything. They rule out a pass.
fn unjudged(snapshot: &Snapshot, findings: &[Finding]) -> Option<Gap> {
    let failing: HashSet<&Subject> = findings.iter().flat_map(|finding| &finding.subjects).collect();
    let is_selected = |it: &Subject| snapshot.meta(it).is_none_or(|meta| snapshot.selection.selects(it.kind, meta));
    let is_worth_naming = |it: &Fragment| findings.is_empty() || !it.row.is_empty() && it.subject.kind == Kind::POD;
    let fragments = snapshot.coverage.fragments.iter();
    let open: Vec<&Fragment> = fragments
        .filter(|it| !it.is_whole && !failing.contains(&it.subject) && is_selected(&it.subject) && is_worth_naming(it))
        .collect();
    let first = open.first()?;
    let command = settling_command(snapshot, first);
    let command = if is_unnamed(&first.subject.name) { command.replace(&first.subject.name, "NAME") } else { command };
    let shown = |it: &&Fragment| match it.row.split_once(' ') {
        Some((_, cells)) => format!("{} ({cells})", it.subject),
        None => it.subject.to_string(),
    };
    let what =
        format!("the input has only a part of {}; add the output of `{command}`", some_of(open.iter().map(shown), 3));
    Some(Gap { affects_verdict: findings.is_empty(), ..Gap::new(what, "whether it is failing") })
}
