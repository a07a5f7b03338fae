//! Picks the address that a container fails of, from its failed calls or else from its settings.

use super::names::Host;
use super::settings::Setting;
use super::trace::{Caller, Obstacle, State, trace};
use crate::k8s::Address;
use crate::rules::calls::{FailedCall, Symptom};

/// A failed call, or an address in a setting, and what is wrong with it.
pub struct Lead<'l> {
    pub address: Address,
    pub call: Option<&'l FailedCall<'l>>,
    pub obstacle: Obstacle,
    pub is_sure: bool,
}

/// The first call that leads to a failure, or else the first that leads anywhere.
pub fn of_calls<'l>(caller: &Caller, calls: &'l [FailedCall<'l>]) -> Option<Lead<'l>> {
    let leads = calls.iter().filter_map(|call| {
        let lead = |address: &Address, is_sure| {
            let obstacle = trace(caller, address, Some(call.symptom))?;
            Some(Lead { address: address.clone(), call: Some(call), obstacle, is_sure })
        };
        if let Some(address) = address_of(caller, call) {
            return lead(&address, true);
        }
        // The line has no address, or an IP address that stands for nothing any more.
        let port = call.addresses.first().and_then(|address| address.port);
        let fits = |setting: &&Setting| match call.addresses.is_empty() {
            true => call.symptom != Symptom::Waiting,
            false => port.is_some() && setting.address.port == port,
        };
        let mut suspects = caller.settings.iter().filter(fits).filter(|setting| !is_telemetry(&setting.address));
        let is_only = suspects.clone().count() == 1 && call.addresses.is_empty();
        suspects.find_map(|setting| {
            let is_lookup = call.symptom.is_of_lookup();
            let is_missing = matches!(caller.resolve(&setting.address), Host::Missing { .. });
            let symptom =
                Some(call.symptom).filter(|_| is_only || !is_missing && is_lookup || setting.address.is_loopback());
            let obstacle = trace(caller, &setting.address, symptom)?;
            Some(Lead { address: setting.keep().address.clone(), call: Some(call), obstacle, is_sure: false })
        })
    });
    first_failure(leads)
}

/// The call's address by name where it has one, with the port that a setting adds. `None` if it is not known.
pub fn address_of(caller: &Caller, call: &FailedCall) -> Option<Address> {
    let is_service = |address: &&Address| matches!(caller.resolve(address), Host::Service { .. } | Host::Loopback);
    let is_named =
        |address: &&Address| address.ip().is_none() || call.symptom == Symptom::TimedOut && !address.is_private();
    let is_known = |word: &&Address| is_service(word) || caller.setting(word).is_some();
    let mut addresses = call.addresses.iter().chain(call.word.iter().filter(is_known));
    let address = match call.symptom.is_of_lookup() {
        true => addresses.next()?,
        false => addresses.clone().find(is_service).or_else(|| addresses.find(is_named))?,
    };
    let by_name = match (address.ip(), caller.resolve(address)) {
        (Some(_), Host::Service { service, pod: None }) => {
            let names_it = |it: &&Setting| matches!(caller.resolve(&it.address), Host::Service { service: named, .. } if named.subject() == service.subject());
            let short = if service.namespace() == caller.namespace() {
                service.name().to_owned()
            } else {
                format!("{}.{}", service.name(), service.namespace())
            };
            caller.settings.iter().find(names_it).map_or(short, |setting| setting.keep().address.host.clone())
        }
        _ => address.host.clone(),
    };
    let address = Address::new(&by_name, address.port);
    let of_setting =
        || caller.setting(&address).filter(|it| it.address.port.is_some()).and_then(|it| it.keep().address.port);
    Some(Address { port: address.port.or_else(of_setting), ..address })
}

/// For a container whose log shows no failed call.
pub fn of_settings<'l>(caller: &Caller, is_suspect: impl Fn(&Setting) -> bool) -> Option<Lead<'l>> {
    let has_exited = caller.state == State::Exited;
    let is_service = |setting: &&Setting| matches!(caller.resolve(&setting.address), Host::Service { .. });
    let has_one = caller.settings.iter().filter(is_service).map(Setting::keep).count() == 1;
    let suspects = caller.settings.iter().filter(|setting| is_suspect(setting) && !is_telemetry(&setting.address));
    first_failure(suspects.filter_map(|setting| {
        let obstacle = trace(caller, &setting.address, None)?;
        let counts = match &obstacle {
            Obstacle::Own(_) => true,
            Obstacle::Root { .. } if setting.is_in_command() => true,
            // One of several may be optional, and a pod that exits may have nothing to do with another that fails.
            Obstacle::Root { root, .. } if root.detail.as_deref() == Some("scaled-to-zero") => has_one,
            Obstacle::Root { root, .. } => root.cause.family() == "service" || !has_exited,
            Obstacle::Loop | Obstacle::Starting => setting.is_in_command() && !has_exited,
        };
        let is_sure = setting.is_in_probe() || setting.is_in_command() && caller.pod.status.phase == "Pending";
        counts.then(|| Lead { address: setting.keep().address.clone(), call: None, obstacle, is_sure })
    }))
}

fn first_failure<'l>(leads: impl Iterator<Item = Lead<'l>>) -> Option<Lead<'l>> {
    let mut weaker = None;
    for lead in leads {
        match lead.obstacle {
            Obstacle::Own(_) | Obstacle::Root { .. } if lead.is_sure => return Some(lead),
            Obstacle::Own(_) | Obstacle::Root { .. } if weaker.as_ref().is_none_or(|it: &Lead| !it.is_failure()) => {
                weaker = Some(lead)
            }
            _ => weaker = weaker.or(Some(lead)),
        }
    }
    weaker
}

impl Lead<'_> {
    fn is_failure(&self) -> bool {
        matches!(self.obstacle, Obstacle::Own(_) | Obstacle::Root { .. })
    }
}

/// Programs run on without these.
pub fn is_telemetry(address: &Address) -> bool {
    // OTLP, Zipkin, Jaeger, StatsD, Datadog and SkyWalking.
    const PORTS: [u16; 9] = [4317, 4318, 9411, 6831, 14250, 14268, 8125, 8126, 11800];
    let names = &["jaeger*", "zipkin*", "otelcol*", "otel-collector", "opentelemetry-collector", "statsd*"];
    address.port.is_some_and(|port| PORTS.contains(&port)) || crate::text::says(&address.host, names)
}
