//! One probe of one container, and what the kubelet has said about it.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::reply::{Reply, port_in};
use crate::k8s::{Consulted, Container, Event, Probe};
use crate::rules::RuleContext;
use crate::text::{pattern, says};

/// `kubectl describe` rounds the ages of events.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);
const DEFAULT_TERMINATION_GRACE: i64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Startup,
    Liveness,
    Readiness,
}

#[derive(Clone, Copy)]
pub struct Check<'a> {
    pub cx: RuleContext<'a>,
    pub role: Role,
    /// `None` where the input has the events without the spec.
    pub probe: Option<&'a Probe>,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Startup, Self::Liveness, Self::Readiness];

    pub fn field(self) -> String {
        format!("{self}Probe")
    }

    pub fn of(self, container: &Container) -> Option<&Probe> {
        match self {
            Self::Startup => container.startup_probe.as_deref(),
            Self::Liveness => container.liveness_probe.as_deref(),
            Self::Readiness => container.readiness_probe.as_deref(),
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Startup => "startup",
            Self::Liveness => "liveness",
            Self::Readiness => "readiness",
        })
    }
}

impl<'a> Check<'a> {
    pub fn new(cx: &RuleContext<'a>, role: Role) -> Self {
        Self { cx: *cx, role, probe: cx.spec().and_then(|spec| role.of(spec)) }
    }

    /// The container's other probes.
    pub fn others(self) -> impl Iterator<Item = Self> {
        let roles = Role::ALL.into_iter().filter(move |role| *role != self.role);
        roles.map(move |role| Self::new(&self.cx, role)).filter(|other| other.probe.is_some())
    }

    /// Newest first. A probe that met a container on its way down says nothing of either.
    pub fn failures(self) -> impl Iterator<Item = &'a Event> + Clone {
        let start = format!("{} probe", self.role);
        self.cx.events_with(&["Unhealthy"]).filter(move |event| {
            let message = event.message.trim_start_matches("(combined from similar events): ");
            message.get(..start.len()).is_some_and(|words| words.eq_ignore_ascii_case(&start))
                && !says(
                    message,
                    &["container is stopping", "container_exited", "in a stopped", "not running container"],
                )
        })
    }

    pub fn times_failed(self) -> i64 {
        self.failures().map(Event::times).fold(0, i64::saturating_add)
    }

    /// The failure that stands for the rest. Round a restart, the newest is often only a closed port.
    pub fn failure(self) -> Option<&'a Event> {
        let newest = self.failures().next()?.last_seen();
        let window = if self.role == Role::Readiness { self.period() } else { self.time_to_kill() };
        let recent = self.failures().filter(|event| {
            newest.zip(event.last_seen()).is_none_or(|(newest, seen)| newest.duration_since(seen).as_secs() <= window)
        });
        let recent: Vec<(&Event, Reply)> = recent.map(|event| (event, Reply::of(&event.message))).collect();
        let times = |reply: Reply| {
            let alike = recent.iter().filter(|(_, other)| *other == reply);
            alike.map(|(event, _)| event.times()).fold(0, i64::saturating_add)
        };
        let weight = |reply: Reply| match self.role {
            Role::Readiness => (!reply.found_no_server(), 0, false),
            _ => (reply.is_telling(), times(reply), !reply.found_no_server()),
        };
        recent.iter().rev().max_by_key(|(_, reply)| weight(*reply)).map(|(event, _)| *event)
    }

    pub fn has_failed_since(self, moment: Option<Timestamp>) -> bool {
        self.failures().any(|event| is_since(event, moment, slack(&self.cx)))
    }

    /// The port that it connects to, itself or through a command such as `curl localhost:8080`.
    pub fn port(self) -> Option<u16> {
        let probe = self.probe?;
        let Some(target) = probe.target() else { return local_port(probe) };
        target.port.number(&self.cx.spec()?.ports).or_else(|| self.failures().find_map(|it| port_in(&it.message)))
    }

    /// The field that says what it does.
    pub fn handler(self) -> &'static str {
        match self.probe {
            Some(Probe { http_get: Some(_), .. }) => "httpGet",
            Some(Probe { tcp_socket: Some(_), .. }) => "tcpSocket",
            Some(Probe { grpc: Some(_), .. }) => "grpc",
            _ => "exec",
        }
    }

    pub fn delay(self) -> i64 {
        self.probe.map_or(0, |probe| probe.initial_delay_seconds)
    }

    pub fn period(self) -> i64 {
        self.probe.and_then(|probe| probe.period_seconds).unwrap_or(10).max(1)
    }

    pub fn timeout(self) -> i64 {
        self.probe.and_then(|probe| probe.timeout_seconds).unwrap_or(1).max(1)
    }

    pub fn threshold(self) -> i64 {
        self.probe.and_then(|probe| probe.failure_threshold).unwrap_or(3).max(1)
    }

    /// The seconds that a program has to pass it for the first time.
    pub fn allowance(self) -> i64 {
        self.delay().saturating_add(self.period().saturating_mul(self.threshold()))
    }

    /// The seconds that a program has to stop once it is told to.
    pub fn termination_grace(self) -> i64 {
        self.cx.pod.and_then(|pod| pod.spec.termination_grace_period_seconds).unwrap_or(DEFAULT_TERMINATION_GRACE)
    }

    /// The longest that a run can last if this probe never passes.
    pub fn time_to_kill(self) -> i64 {
        const KUBELET_LAG: i64 = 15;
        let startup = self.others().find(|other| other.role == Role::Startup).map_or(0, Self::allowance);
        let waiting = self.timeout().saturating_mul(self.threshold());
        [self.allowance(), startup, waiting, self.termination_grace(), KUBELET_LAG]
            .into_iter()
            .fold(0, i64::saturating_add)
    }
}

pub fn slack(cx: &RuleContext) -> SignedDuration {
    if cx.snapshot.coverage.from_cluster { SignedDuration::ZERO } else { CLOCK_SLACK }
}

/// Whether the event was last seen after `moment`, or at most `lag` before it. Without the times, it may have been.
pub fn is_since(event: &Event, moment: Option<Timestamp>, lag: SignedDuration) -> bool {
    event.last_seen().zip(moment).is_none_or(|(seen, moment)| moment.duration_since(seen) <= lag)
}

/// The first groups of the matches in a command. A snapshot keeps each match, so that its replay finds it again.
pub fn taken_from<'w>(words: impl IntoIterator<Item = &'w String>, pattern: &regex::Regex) -> Vec<String> {
    let line = words.into_iter().map(String::as_str).collect::<Vec<_>>().join(" ");
    let take = |found: regex::Captures| {
        Consulted::note_word(&found[0]);
        found.iter().skip(1).flatten().next().map_or(&found[0], |group| group.as_str()).to_owned()
    };
    pattern.captures_iter(&line).map(take).collect()
}

pub fn command_of(container: &Container) -> impl Iterator<Item = &String> {
    container.command.iter().chain(&container.args)
}

fn local_port(probe: &Probe) -> Option<u16> {
    let address = pattern!(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[: ]([0-9]{2,5})|-addr[= ]:([0-9]{2,5})");
    taken_from(&probe.exec.as_ref()?.command, address).first()?.parse().ok()
}

/// Whether its command asks another host, whose failure is none of the probe's.
pub fn calls_out(probe: &Probe) -> bool {
    let host = pattern!(concat!(
        r"(?:://|(?:-h|--host|-addr)[= ]|nslookup |nc (?:-[a-z]+ ?[0-9]* )+|/dev/tcp/)",
        r#"["']?([A-Za-z0-9$][A-Za-z0-9$_.{}()-]*)"#
    ));
    let hosts = taken_from(probe.exec.iter().flat_map(|exec| &exec.command), host);
    hosts.iter().any(|host| !is_loopback(host) && !says(host, &["0.0.0.0", "hostname", "pod_ip"]))
}

pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "::1" | "[::1]")
}
