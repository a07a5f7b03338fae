//! Judges a Service on its own.

use super::backends::{self, Behind};
use super::endpoints::{self, Endpoints};
use super::target_port;
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Object, Service};
use crate::rules::Finding;
use crate::rules::causes::service::NO_ENDPOINTS;
use crate::snapshot::Gap;

pub fn assess(analyzer: &Analyzer, object: &Object) -> Assessment {
    let (subject, mut assessment) = (object.subject(), Assessment::new(Health::Ready));
    let Some(service) = Service::of(object) else { return unchecked(object, "has a spec that cannot be read") };
    analyzer.links.directory.ask_for_services(service.namespace());
    let behind = match endpoints::of(analyzer, &service) {
        Endpoints::Ready(pods) => {
            match target_port::check(analyzer, &service, &pods, None) {
                Some(finding) if finding.is_certain() || analyzer.snapshot.selection.names(&subject) => {
                    assessment.findings.push(finding)
                }
                doubt => assessment.warnings.extend(doubt),
            }
            None
        }
        Endpoints::Idle(finding) if !analyzer.snapshot.selection.names(&subject) => {
            assessment.notes.push(format!("{subject} is idle: {}", finding.summary));
            None
        }
        Endpoints::Broken(finding) | Endpoints::Idle(finding) => {
            assessment.findings.push(finding);
            None
        }
        Endpoints::Unready(pods) => Some(backends::of_pods(analyzer, &pods)),
        Endpoints::NotCreated(workload) => Some(backends::of_workload(analyzer, workload)),
        Endpoints::Unknown => return unchecked(object, "has neither its pods nor its endpoints among what was read"),
    };
    match behind {
        Some(Behind::Failure(root)) => {
            let finding = Finding::new(NO_ENDPOINTS, format!("service {} has no ready pod", service.name()));
            let finding = Finding { retry: root.retry.clone(), ..finding };
            assessment
                .findings
                .push(finding.detail("not-ready").about(subject).advise("mend its pods").following(root));
        }
        Some(Behind::Loop | Behind::Nothing) => {
            assessment.health = Health::in_progress("waiting for a ready pod");
            assessment.starting.push((subject, "waiting for a ready pod".to_owned()));
        }
        None => {}
    }
    if !assessment.findings.is_empty() {
        assessment.health = Health::Failing;
    }
    assessment
}

fn unchecked(service: &Object, why: &str) -> Assessment {
    let gap = Gap::new(format!("{} {why}", service.subject()), "whether it has a ready pod").affecting_verdict();
    Assessment { gaps: vec![gap], ..Assessment::new(Health::in_progress("not checked")) }
}
