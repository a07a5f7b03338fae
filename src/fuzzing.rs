//! What must hold for any input to nbv's own parsers. The fuzzers in fuzz/ and the property tests share it.

use serde::de::IgnoredAny;
use serde_json::json;

use crate::analysis::diagnose;
use crate::gang::message::SchedulerMessage;
use crate::k8s::Quantity;
use crate::redact;
use crate::report::layout::Screen;
use crate::report::{DiagnosisReport, Format, Report};
use crate::snapshot::ClusterData;
use crate::source::files;

pub fn scheduler_message(input: &[u8]) {
    let message = String::from_utf8_lossy(input);
    SchedulerMessage::parse(&message);
    let condition = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    let metadata = json!({"name": "a", "annotations": {"scheduling.k8s.io/group-name": "g"}});
    let pod = json!({"metadata": metadata, "status": {"phase": "Pending", "conditions": [condition]}});
    analyze(serde_json::from_value(json!({"pods": [pod]})).unwrap());
}

/// A quantity reads back as it is written.
pub fn quantity(input: &[u8]) {
    if let Ok(quantity) = String::from_utf8_lossy(input).parse::<Quantity>() {
        for resource in ["cpu", "memory"] {
            assert_eq!(quantity.text(resource).parse(), Ok(quantity));
        }
    }
}

/// Any file at all, though the seeds lead to `kubectl describe` text.
pub fn describe(input: &[u8]) {
    if let Some(data) = files::fuzzing::read(input) {
        analyze(data);
    }
}

/// The same, with seeds that lead to fragments. None passes, and nothing certain rests on one.
pub fn paste(input: &[u8]) {
    let Some(data) = files::fuzzing::read(input).filter(|data| !data.is_replay) else { return };
    let parts = data.coverage.fragments.iter().filter(|fragment| !fragment.is_whole);
    let parts: Vec<_> = parts.map(|fragment| fragment.subject.clone()).collect();
    let report = analyze(data);
    assert!(!report.passed.iter().any(|subject| parts.contains(subject)));
    let certain = report.findings.iter().filter(|finding| finding.is_certain());
    assert!(!certain.filter_map(|finding| finding.subjects.first()).any(|subject| parts.contains(subject)));
}

/// Any archive at all. Its entries' names are untrusted, and one that is cut short never reads as whole.
pub fn archive(input: &[u8]) {
    let Some(data) = files::fuzzing::unpack(input) else { return };
    analyze(data);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut gzip, input).unwrap();
    let packed = gzip.finish().unwrap();
    let cut = files::fuzzing::unpack(&packed[..packed.len() - 1]);
    assert!(cut.is_none_or(|data| data.gaps.iter().any(|gap| gap.affects_verdict)));
}

/// Any manifests at all. Each finding points at a line that they have.
pub fn manifest(input: &[u8]) {
    let (text, mut manifests) = (String::from_utf8_lossy(input), files::manifests::Manifests::default());
    if manifests.add_text("a.yaml".as_ref(), &text).is_ok() {
        let results = crate::check::stand_in::check(manifests.documents, |_| None);
        let lines = 1..=text.split(['\n', '\r']).count();
        let mut all = results.findings.iter().chain(&results.warnings);
        assert!(all.all(|it| it.location.as_ref().is_some_and(|at| lines.contains(&at.line))));
    }
}

/// Whatever its log says, a container that failed is a finding.
pub fn log(input: &[u8]) {
    let status = json!({"name": "main", "state": {"terminated": {"exitCode": 1, "reason": "Error"}}});
    let pod = json!({"metadata": {"name": "a"}, "spec": {"nodeName": "n"},
        "status": {"phase": "Failed", "containerStatuses": [status]}});
    let log = json!({"pod": "a", "container": "main", "text": String::from_utf8_lossy(input)});
    assert_eq!(analyze(serde_json::from_value(json!({"pods": [pod], "logs": [log]})).unwrap()).findings.len(), 1);
}

/// Redaction leaves no control character, and nothing for a second pass to do.
pub fn redaction(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let once = redact::text(&text);
    assert!(!once.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    assert_eq!(redact::text(&once), once);
}

/// The framer accepts exactly what serde_json does.
pub fn json(input: &[u8]) {
    let first = serde_json::Deserializer::from_slice(input).into_iter::<IgnoredAny>().next();
    let is_document = matches!(input.trim_ascii_start().first(), Some(b'{' | b'['));
    assert_eq!(files::fuzzing::is_framed(input), is_document && first.is_some_and(|value| value.is_ok()));
}

fn analyze(data: ClusterData) -> DiagnosisReport {
    let snapshot = crate::source::finish(data);
    let report = DiagnosisReport::from(diagnose(&snapshot));
    render(&report);
    render(&crate::analysis::gangs::explain(&snapshot));
    report
}

fn render(report: &impl Report) {
    let report = report.redacted();
    for format in [Format::Text, Format::Markdown, Format::Junit] {
        let text = format.render(&report, Screen { width: 80, color: false, all_findings: false });
        assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::sample::Index;

    type Target = (&'static str, fn(&[u8]));

    const TARGETS: [Target; 9] = [
        ("scheduler_message", super::scheduler_message),
        ("quantity", super::quantity),
        ("describe", super::describe),
        ("paste", super::paste),
        ("archive", super::archive),
        ("manifest", super::manifest),
        ("log", super::log),
        ("redaction", super::redaction),
        ("json", super::json),
    ];

    fn seeds(target: &str) -> Vec<Vec<u8>> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(target);
        let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().map(|path| fs::read(path).unwrap()).collect()
    }

    /// The seeds include every input with which a fuzzer once found a fault.
    #[test]
    fn every_seed_passes() {
        for (name, check) in TARGETS {
            seeds(name).iter().for_each(|seed| check(seed));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn spliced_seeds_pass(picks: [Index; 4], between in r#"[-0-9a-z:=/(){}", \n\té]{0,6}"#) {
            for (name, check) in TARGETS {
                let seeds = seeds(name);
                let (first, second) = (picks[0].get(&seeds), picks[1].get(&seeds));
                check(&[&first[..picks[2].index(first.len())], between.as_bytes(), &second[picks[3].index(second.len())..]].concat());
            }
        }
    }
}
