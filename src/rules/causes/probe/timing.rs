//! Whether a probe gives the program enough time: to start, and to answer.

use serde_json::json;

use super::check::{Check, Role, calls_out, command_of, taken_from};
use super::fault::{Case, Fault, Sureness};
use super::remedy::Fix;
use super::reply::Reply;
use super::{TIMEOUT, TOO_EARLY, output, ports};
use crate::rules::Evidence;
use crate::text::{format_duration, pattern};

/// So few seconds are too few for most programs to start in.
const TIGHT_ALLOWANCE: i64 = 10;
const AMPLE_ALLOWANCE: i64 = 300;
/// A program that takes this many seconds over a health check is stuck, and the probe is right.
const AMPLE_TIMEOUT: i64 = 10;

/// Only a kill makes an early probe a fault. A readiness probe simply passes later.
pub fn too_early(case: &Case) -> Option<Fault> {
    let check = case.check;
    let has_started = check.others().any(|other| other.role == Role::Startup);
    let probe = check.probe.filter(|_| case.was_killed && !has_started && !case.is_in_trouble())?;
    let is_local_command = probe.exec.is_some() && case.reply == Reply::Other && check.times_failed() > 0;
    let is_closed = case.reply.found_no_server();
    if calls_out(probe) || ports::on_loopback(case).is_some() {
        return None;
    }
    let (proof, sureness) = match () {
        () if is_closed => slow_to_listen(case)?,
        () if is_local_command || case.reply == Reply::Status(404) => (
            case.in_log(output::loading).or_else(|| sleeps_first(check).filter(|_| is_local_command))?,
            Sureness::Likely,
        ),
        () => return None,
    };
    let wanted = check.allowance().saturating_mul(4).max(AMPLE_ALLOWANCE);
    let advice = format!("give it {} to start", format_duration(wanted));
    let (field, fix) = match (check.role, check.port().filter(|_| is_closed && probe.exec.is_none())) {
        (Role::Startup, _) => {
            ("failureThreshold", Fix::patch(advice, check, json!({"failureThreshold": wanted / check.period()})))
        }
        (_, Some(port)) => {
            let startup = json!({"tcpSocket": {"port": port}, "periodSeconds": 5, "failureThreshold": wanted / 5});
            ("initialDelaySeconds", Fix::new(advice + ", with a startup probe", json!({"startupProbe": startup})))
        }
        _ => ("initialDelaySeconds", Fix::patch(advice, check, json!({"initialDelaySeconds": wanted}))),
    };
    Some(Fault {
        detail: TOO_EARLY,
        sureness,
        problem: format!("allows it only {} to start", format_duration(check.allowance())),
        field: field.to_owned(),
        proof: vec![proof],
        fix,
    })
}

/// A sign that the port would have opened.
fn slow_to_listen(case: &Case) -> Option<(Evidence, Sureness)> {
    let check = case.check;
    if let Some(line) = ports::announcement(case) {
        return Some((line, Sureness::Likely));
    }
    let is_up_elsewhere = case.listeners.iter().any(|listener| !listener.is_auxiliary());
    let is_vouched_for = ports::is_vouched_for(case);
    let has_no_other = check.cx.spec().is_some_and(|spec| spec.ports.is_empty()) && !is_up_elsewhere;
    if !is_vouched_for && !has_no_other {
        return None;
    }
    if let Some(sleep) = sleeps_first(check) {
        return Some((sleep, Sureness::Sure));
    }
    let by_readiness = || {
        let later = check.others().find(|it| it.role == Role::Readiness && it.delay() >= check.allowance())?;
        Some(Evidence::field("readinessProbe.initialDelaySeconds", later.delay().to_string()))
    };
    let by_allowance = || {
        let settings = format!(
            "initialDelaySeconds: {}, periodSeconds: {}, failureThreshold: {}",
            check.delay(),
            check.period(),
            check.threshold()
        );
        let is_tight = check.allowance() <= TIGHT_ALLOWANCE && case.log.is_some();
        is_tight.then(|| Evidence::field(check.role.field(), settings))
    };
    let weaker = || case.in_log(output::starting).or_else(by_readiness).or_else(by_allowance);
    let sign = case.in_log(output::loading).or_else(|| (is_vouched_for && !is_up_elsewhere).then(weaker)?)?;
    Some((sign, Sureness::Likely))
}

/// A command that sleeps past the probe's patience, and then goes on. A loop's sleep only keeps the container alive.
fn sleeps_first(check: Check) -> Option<Evidence> {
    const LONGEST_START: i64 = 600;
    let sleeps = taken_from(command_of(check.cx.spec()?), pattern!(r"; done|\ndone|sleep [0-9]+ ?(?:;|&&|\n)"));
    let seconds = sleeps
        .iter()
        .find_map(|sleep| sleep.strip_prefix("sleep ")?.trim_end_matches([' ', ';', '&', '\n']).parse().ok());
    let has_loop = sleeps.iter().any(|word| word.ends_with("done"));
    let earliest_kill = check.allowance().saturating_sub(check.period());
    let seconds: i64 =
        seconds.filter(|seconds| !has_loop && (earliest_kill.max(1)..LONGEST_START).contains(seconds))?;
    Some(Evidence::field("command", format!("sleep {seconds}")))
}

pub fn too_short(case: &Case) -> Option<Fault> {
    let check = case.check;
    let probe = check.probe.filter(|_| case.reply == Reply::Slow && check.timeout() < AMPLE_TIMEOUT)?;
    // A health check that waits for a dependency is as slow as that is, and a broken program never answers.
    if case.is_held_up() || calls_out(probe) || case.log.and_then(output::breakdown).is_some() {
        return None;
    }
    let wanted = check.timeout().saturating_mul(3).max(AMPLE_TIMEOUT);
    let is_alike = |it: Check| {
        let is_same_request = it.probe.is_some_and(|it| it.http_get.is_some() && it.http_get == probe.http_get);
        let is_slow = it.failure().is_some_and(|failure| Reply::of(&failure.message) == Reply::Slow);
        (is_same_request || is_slow) && it.timeout() < wanted
    };
    let advice = format!("make the check faster, or wait {wanted}s for it");
    let limit = check.cx.spec().and_then(|spec| spec.resources.limits.get("cpu"));
    let proof = [Evidence::field(format!("{}.timeoutSeconds", check.role.field()), check.timeout().to_string())];
    Some(Fault {
        detail: TIMEOUT,
        // A program that used to answer in time may have hung.
        sureness: if case.has_passed { Sureness::Likely } else { Sureness::Sure },
        problem: format!("gets no answer within its timeout of {}s", check.timeout()),
        field: "timeoutSeconds".to_owned(),
        proof: proof
            .into_iter()
            .chain(limit.map(|it| Evidence::field("resources.limits.cpu", it.text("cpu"))))
            .collect(),
        fix: Fix::patch_all(advice, check, |it| is_alike(it).then(|| json!({"timeoutSeconds": wanted}))),
    })
}
