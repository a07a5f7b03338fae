//! Decides whether a failing probe is itself at fault. Where the program is, there is no detail.

use serde_json::json;

use super::check::{Check, Role};
use super::output::{self, Listener};
use super::remedy::Fix;
use super::reply::Reply;
use super::{WRONG_PATH, WRONG_PORT, ports, protocol, timing};
use crate::k8s::ProbeTarget;
use crate::rules::log::{Line, Log};
use crate::rules::{Culprit, Evidence, Finding, RuleContext, causes};

/// A failing probe, with all that bears on it.
pub struct Case<'a> {
    pub check: Check<'a>,
    pub reply: Reply,
    pub log: Option<&'a Log>,
    pub listeners: Vec<Listener<'a>>,
    /// How many seconds the run lasted, or has lasted so far.
    pub ran: Option<i64>,
    pub was_killed: bool,
    /// A pod's probes cannot change, so one that has passed has the right address.
    pub has_passed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sureness {
    Likely,
    /// Unless the program is still starting.
    Sure,
    /// No wait can make the probe pass.
    Proven,
}

pub struct Fault {
    pub detail: &'static str,
    pub sureness: Sureness,
    /// Completes "its liveness probe ...". Replicas are merged by it, so it holds no time or address.
    pub problem: String,
    /// Below the probe, such as `httpGet.port`.
    pub field: String,
    pub proof: Vec<Evidence>,
    pub fix: Fix,
}

impl<'a> Case<'a> {
    pub fn new(check: Check<'a>, log: Option<&'a Log>, ran: Option<i64>) -> Self {
        let reply = check.failure().map_or(Reply::Other, |failure| Reply::of(&failure.message));
        let listeners = log.map(output::listeners).unwrap_or_default();
        Self { check, reply, log, listeners, ran, was_killed: false, has_passed: false }
    }

    pub fn fault(&self) -> Option<Fault> {
        let misdirected = || {
            ports::unknown_name(self)
                .or_else(|| missing_command(self))
                .or_else(|| protocol::mismatch(self))
                .or_else(|| ports::on_the_node(self))
                .or_else(|| ports::closed(self))
                .or_else(|| timing::too_early(self))
                .or_else(|| wrong_path(self))
        };
        (!self.has_passed).then(misdirected).flatten().or_else(|| timing::too_short(self))
    }

    /// The line that `find` picks, as evidence.
    pub fn in_log(&self, find: impl FnOnce(&'a Log) -> Option<&'a Line>) -> Option<Evidence> {
        self.log.and_then(|log| Some(log.evidence(find(log)?)))
    }

    /// Errors alone do not count here, since a request that fails or is given up on makes a server log one.
    pub fn is_held_up(&self) -> bool {
        self.log.and_then(output::hold_up).is_some()
    }

    pub fn is_in_trouble(&self) -> bool {
        self.log.and_then(output::trouble).is_some()
    }

    /// The container's other probes that are seen to pass.
    pub fn passing(&self) -> impl Iterator<Item = Check<'a>> {
        // A closed port while the program starts or stops.
        const STRAY_FAILURES: i64 = 2;
        let lasted = |seconds: i64| self.ran > Some(seconds);
        let is_quiet = move |other: Check| {
            let has_events = self.check.times_failed() > 0;
            has_events && lasted(other.delay().saturating_add(other.period())) && other.times_failed() < STRAY_FAILURES
        };
        self.check.others().filter(move |&other| match other.role {
            _ if self.check.role == Role::Startup => false,
            Role::Startup => true,
            Role::Liveness => lasted(other.time_to_kill()) || is_quiet(other),
            Role::Readiness => self.check.cx.status().is_some_and(|status| status.ready) || is_quiet(other),
        })
    }

    /// Adds what the log says of a program that fails a sound probe. The finding keeps its cause.
    pub fn blame_program(&self, mut finding: Finding) -> Finding {
        let cx = &self.check.cx;
        if let Some((log, listener)) = self.log.zip(ports::on_loopback(self)) {
            let Listener { host, port, line } = listener;
            finding.summary += &format!(", because it listens only on {host}:{port}");
            let advice = format!("make it listen on 0.0.0.0:{port}; the kubelet and Services use the pod's address");
            return finding.supported_by(log.evidence(line)).likely().advise(advice);
        }
        if let Some(explained) = self.log.and_then(|log| explain_running(cx, log)) {
            finding = explained.evidence.into_iter().fold(finding, Finding::supported_by);
            finding.actions.extend(explained.actions);
            finding.culprit = explained.culprit;
            finding = finding.note(format!("by its log, {} ({})", explained.summary, explained.cause));
        } else if let Some(line) = self.in_log(|log| output::trouble(log).or_else(|| output::recent(log).next())) {
            finding = finding.supported_by(line);
        }
        finding.notes.extend(ports::remark(self));
        finding
    }
}

/// Tries the rules for a log on a program that has not exited. An error that it has long got past does not count.
pub fn explain_running(cx: &RuleContext, log: &Log) -> Option<Finding> {
    const PLAIN_FAILURE: i64 = 1;
    let finding = causes::explain_log(cx, log, PLAIN_FAILURE)?;
    let oldest = log.evidence(output::since_recovery(log).last()?).line;
    finding.evidence.iter().any(|evidence| evidence.line >= oldest).then_some(finding)
}

impl Fault {
    pub fn apply(self, check: Check, finding: Finding) -> Finding {
        let mut finding = self.proof.into_iter().fold(finding.detail(self.detail), Finding::supported_by);
        if let Some((pod, container)) = check.cx.pod.zip(check.cx.container) {
            let field = format!("{}.{}", check.role.field(), self.field);
            finding = finding.blaming(Culprit::in_container(check.cx.snapshot, pod, container, &field));
        }
        finding.actions.extend(self.fix.suggestions(&check.cx));
        if self.sureness == Sureness::Likely { finding.likely() } else { finding }
    }
}

fn missing_command(case: &Case) -> Option<Fault> {
    (case.reply == Reply::NoSuchCommand).then(|| Fault {
        detail: WRONG_PATH,
        // The probe's own script may go on after a command that is not found.
        sureness: match case.check.failure().is_some_and(|failure| failure.message.contains("sh: ")) {
            true => Sureness::Sure,
            false => Sureness::Proven,
        },
        problem: "runs a command that the image does not have".to_owned(),
        field: "exec.command".to_owned(),
        proof: Vec::new(),
        fix: Fix::advice("correct the probe's command, or use httpGet or tcpSocket, which need nothing in the image"),
    })
}

fn http_of<'a>(check: Check<'a>) -> Option<&'a ProbeTarget> {
    check.probe?.http_get.as_ref()
}

fn wrong_path(case: &Case) -> Option<Fault> {
    let check = case.check;
    let likely = |problem: String, field: &str, fix: Fix| Fault {
        detail: WRONG_PATH,
        sureness: Sureness::Likely,
        problem,
        field: field.to_owned(),
        proof: Vec::new(),
        fix,
    };
    let which = match case.reply {
        // Some programs serve the page only while all is well.
        _ if case.is_held_up() && case.passing().all(|other| other.role != Role::Readiness) => return None,
        Reply::NoSuchGrpcService => {
            let fix = Fix::patch("ask for the health of the whole server", check, json!({"grpc": {"service": ""}}));
            return Some(likely("names a gRPC service that the server does not know".to_owned(), "grpc.service", fix));
        }
        Reply::Status(404 | 410) => "that the server does not have",
        Reply::Status(401 | 403) => "that is not open to it",
        Reply::Status(405) => "that takes no GET",
        _ => return None,
    };
    let Some(own) = http_of(check) else {
        let fix = Fix::advice("correct the URL in the probe's command");
        return check.port().map(|_| likely(format!("asks for a page {which}"), "exec.command", fix));
    };
    let problem = format!("asks for {}, a path {which}", if own.path.is_empty() { "/" } else { &own.path });
    let passing: Vec<(Check, &ProbeTarget)> = case.passing().filter_map(|it| Some((it, http_of(it)?))).collect();
    let same_path = passing.iter().find(|(_, theirs)| theirs.path == own.path);
    if let Some((other, port)) = same_path.and_then(|(other, _)| Some((other, other.port()?))) {
        // If both are the same request, the server gave it two answers.
        return (check.port() != Some(port)).then(|| Fault {
            detail: WRONG_PORT,
            problem: format!("asks for {} on port {}, and that is served on {port}", own.path, own.port),
            proof: vec![passes(*other)],
            ..likely(String::new(), "httpGet.port", ports::move_to(check, port))
        });
    }
    let Some((other, theirs)) = passing.iter().find(|(other, _)| other.port() == check.port()) else {
        let fix = Fix::advice(format!("set {}.httpGet.path to the program's health page", check.role.field()));
        return Some(likely(problem, "httpGet.path", fix));
    };
    let advice = format!("correct the path; to use {}, as the {} probe does", theirs.path, other.role);
    let is_alike = |it: Check| http_of(it).is_some_and(|it| (&it.path, &it.port) == (&own.path, &own.port));
    let fix = Fix::patch_all(advice, check, |it| is_alike(it).then(|| json!({"httpGet": {"path": theirs.path}})));
    Some(Fault { sureness: Sureness::Sure, proof: vec![passes(*other)], ..likely(problem, "httpGet.path", fix) })
}

/// `readinessProbe: passes with httpGet :8080/ready`.
pub fn passes(other: Check) -> Evidence {
    let port = other.port().map(|port| format!(" :{port}")).unwrap_or_default();
    let path = http_of(other).map_or("", |target| &target.path);
    Evidence::field(other.role.field(), format!("passes with {}{port}{path}", other.handler()))
}
