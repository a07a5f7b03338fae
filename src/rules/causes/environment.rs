//! Environment variables that a program lacks, or gets without asking.

use super::distributed::RANK_VARIABLES;
use super::runtime::APP_ERROR;
use crate::failure::closest;
use crate::k8s::{Consulted, Kind};
use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::NETWORK_FAULT;
use crate::rules::{
    Advice, AtFault, Cause, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage, WaitPolicy,
};
use crate::snapshot::{Need, Query};
use crate::text::{Phrases, capture, pattern, says};

pub const MISSING: Cause = Cause {
    id: "config.missing-env",
    meaning: "The program needs an environment variable that is not set.",
    retry: Retry::Futile("the variable is still unset"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    at_fault: AtFault::Container("env"),
    remedy: "Set the variable in the container's `env`.",
    ..APP_ERROR
};

pub const SERVICE_LINK: Cause = Cause {
    id: "config.service-link",
    meaning: "Kubernetes sets `NAME_PORT=tcp://...` for each Service, and the program takes that for its own setting.",
    retry: Retry::Futile("the Service sets the variable again"),
    at_fault: AtFault::PodSpec("enableServiceLinks"),
    remedy: "Set `enableServiceLinks: false`, or set the variable yourself.",
    ..MISSING
};

pub const LINK_RULES: &[Rule] = &[Rule {
    cause: SERVICE_LINK,
    inputs: &[Input::Log(Window::Failure)],
    scope: RuleScope::Any,
    matcher: Matcher::Line(|log, _| log.failure_lines().rev().find(|line| misread_link(line).is_some())),
    advice: Advice::FromLog(service_link),
    example: "ValueError: invalid literal for int() with base 10: 'tcp://10.96.0.7:6379'",
}];

pub const UNSET_RULES: &[Rule] = &[Rule {
    cause: MISSING,
    inputs: &[Input::Log(Window::Failure)],
    scope: RuleScope::Any,
    matcher: Matcher::Line(|log, _| log.failure_lines().rev().find(|line| is_about_unset(log, line))),
    advice: Advice::FromLog(unset),
    example: r#"panic: environment variable "CART_ADDR" not set"#,
}];

const FOR_LINKS: Need = Need::new("which Service sets the variable");

const UNREADABLE: Phrases = &[
    "invalid*",
    "pars*",
    "*formatexception",
    "valueerror",
    "convert*",
    "cast",
    "too many colons",
    "not a valid",
    "not an integer",
    "not a number",
    "bad number",
    "bad port",
    "err_socket_bad_port",
    "must be",
    "should be",
    "expected",
    "appears to be a uri",
];

/// The address in a link's value that the program could not read.
fn misread_link(line: &Line) -> Option<&str> {
    let is_refused = line.says(NETWORK_FAULT) && !line.says(&["too many colons"]);
    let link = line.says(&["*tcp://*", "*udp://*"]) && line.says(UNREADABLE) && !is_refused;
    link.then(|| capture(pattern!(r"(?:tcp|udp)://(?:([1-9][0-9.]{6,14})|\[([0-9a-f:]{3,})\]):[0-9]"), &line.text))?
        .filter(|address| !address.starts_with("127.") && *address != "::1")
}

fn service_link(cx: &RuleContext, _: &Log, line: &Line) -> Option<Finding> {
    let address = misread_link(line)?;
    if is_set_by_hand(cx, &format!("://{address}:")) {
        return None;
    }
    let namespace = cx.subject.namespace.as_str();
    cx.snapshot.ask(Query::list(Kind::SERVICE, Some(namespace)), FOR_LINKS);
    let mut services = cx.snapshot.objects_of(Kind::SERVICE).filter(|service| service.metadata.namespace == namespace);
    let service = services.find(|service| service.text("/spec/clusterIP") == address).map(|it| &it.metadata.name);
    let named = capture(pattern!(r"\b([A-Z][A-Z0-9_]*_PORT)\b"), &line.text).map(str::to_owned);
    let variable = named.or_else(|| Some(format!("{}_PORT", service?.to_uppercase().replace('-', "_"))));
    let setter = service.map_or("a Service".to_owned(), |name| format!("Service {name}"));
    let summary = format!(
        "{setter} sets {} to a URL, which {} cannot read",
        variable.as_deref().unwrap_or("a variable"),
        cx.who()
    );
    let finding = Finding::new(SERVICE_LINK, summary);
    let finding = if variable.is_some() { finding } else { finding.likely() };
    // The API server's own link cannot be turned off.
    if variable.as_deref() == Some("KUBERNETES_PORT") {
        return Some(Finding { culprit: cx.container_culprit("env"), ..finding }.advise("set KUBERNETES_PORT in env"));
    }
    let finding = match cx.editable_owner() {
        Some(owner) => {
            let template = r#"{"spec":{"template":{"spec":{"enableServiceLinks":false}}}}"#;
            let is_cron = owner.starts_with("cronjob/");
            let patch =
                if is_cron { format!(r#"{{"spec":{{"jobTemplate":{template}}}}}"#) } else { template.to_owned() };
            finding.suggest("turn those variables off:", cx.kubectl().command("patch", &[&owner, "-p", &patch]))
        }
        None => finding.advise("set enableServiceLinks: false in the pod's spec"),
    };
    Some(finding.or_advise("set the variable in the container's env, which wins over a Service's"))
}

fn is_set_by_hand(cx: &RuleContext, value: &str) -> bool {
    let Some(spec) = cx.spec() else { return false };
    let variable = spec.env.iter().find(|variable| variable.value.contains(value));
    variable.inspect(|variable| Consulted::note_entry(&variable.name, &variable.value));
    Consulted::note_word(value);
    variable.is_some() || spec.command.iter().chain(&spec.args).any(|word| word.contains(value))
}

const OF_THE_ENVIRONMENT: Phrases = &["environment variable*", "env var*", "envvar*", "env", "environment"];
/// Other things that have names in capitals.
const OF_DATA: Phrases = &[
    "column*",
    "row*",
    "field*",
    "table*",
    "header*",
    "attribute*",
    "record*",
    "feature*",
    "permission*",
    "capabilit*",
];
const UNSET: Phrases = &[
    "not set",
    "unset",
    "not defined",
    "undefined",
    "missing",
    "required",
    "must be set",
    "must be defined",
    "must be provided",
    "must be specified",
    "not found",
    "not provided",
    "not specified",
    "is empty",
    "could not fetch",
    "set the",
    "please set",
];

fn is_about_unset(log: &Log, line: &Line) -> bool {
    unset_name(log, line).is_some()
        || line.says(&["`err` value: notpresent", "environment variable not found", "missing * environment variable*"])
}

fn unset_name<'a>(log: &'a Log, line: &'a Line) -> Option<&'a str> {
    let text = line.text.as_str();
    let shows_value =
        pattern!(r#"(?:(?:[Ii]nvalid|[Uu]nsupported|[Uu]nknown|has|has the) value|got|is set to):? \\?["'][^"'\\]"#);
    if shows_value.is_match(text) {
        return None;
    }
    // In these a single word in capitals is a variable too. Redaction may have taken the word "parameter".
    let by_form = pattern!(concat!(
        r"\b([A-Z][A-Z0-9_]+): (?:unbound variable|REDACTED variable|[A-Za-z]+ (?:null or )?not set)|",
        r#"required key ([A-Z][A-Z0-9_]+) missing value|Could not resolve placeholder '([A-Z][A-Z0-9_]+)'|"#,
        r#"key not found: "([A-Z][A-Z0-9_]+)"|\b([A-Z][A-Z0-9_]+): NotPresent|"#,
        r"\b([A-Z][A-Z0-9_]+) env(?:ironment)? var(?:iable)? (?:is |was )?(?:not set|required|missing|not defined|must be set)|",
        r#"(?i-u:env(?:ironment)? var(?:iable)?s?):? [\\"'`$]*([A-Z][A-Z0-9_]+)\b[\\"'`]*,? (?:is |was |expected, but )?(?:not set|required|missing|not defined|must be set)"#
    ));
    // An underscore tells a variable from a level or an acronym.
    let by_sentence = pattern!(concat!(
        r#"(?:^|[^/])\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)[\\"'`:]* (?:is |was |has )?"#,
        r"(?:not set|not been set|unset|required|a required|missing|must be (?:set|defined|provided|specified))\b|",
        r#"(?:[Yy]ou must (?:specify|set)|[Pp]lease set|[Mm]issing(?: required)?:?) [\\"'`$]*([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b"#
    ));
    let in_sentence = || capture(by_sentence, text).filter(|_| line.says(OF_THE_ENVIRONMENT) || !line.says(OF_DATA));
    let in_prose = || {
        let is_about_one = line.says(OF_THE_ENVIRONMENT) && line.says(UNSET) && !line.says(NETWORK_FAULT);
        // Advice that follows an error often names a variable to try.
        let is_the_error = log.explaining_error().is_none_or(|error| error.index == line.index);
        let name = pattern!(r"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\b|(?i-u:variables?|vars?):? \W?([A-Z]{3,})\b");
        (is_about_one && is_the_error && !line.says(&["please set", "you can", "try", "consider"]))
            .then(|| capture(name, text).filter(|name| is_said_to_be_unset(text, name)))?
    };
    let in_list = || {
        let first = log.lines().get(line.index + 1).filter(|_| line.says(&["specify one of"]))?;
        capture(pattern!(r"^ *- ([A-Z][A-Z0-9_]+)$"), &first.text)
    };
    let in_line = capture(by_form, text).or_else(in_sentence).or_else(in_prose);
    in_line.or_else(in_list).or_else(|| in_python(log, line))
}

/// Whether it is the variable that is missing, and not what its value names or something in another clause.
fn is_said_to_be_unset(text: &str, name: &str) -> bool {
    let clauses: Vec<&str> = pattern!(r"[:;.] |[()]").split(text).filter(|it| !it.trim().is_empty()).collect();
    let Some(own) = clauses.iter().position(|clause| clause.contains(name)) else { return false };
    // As in `missing variables: A_B`, and `variable A_B: not set`.
    let is_listed = clauses[own].trim_start_matches(|c: char| !c.is_alphabetic()).starts_with(name);
    let is_verdict = |next: &&str| next.split_whitespace().count() <= 3;
    let last = own + usize::from(clauses.get(own + 1).is_some_and(is_verdict));
    let statement = clauses[own.saturating_sub(usize::from(is_listed))..=last].join(" ");
    let of_its_value = pattern!(concat!(
        r#"(?i-u:\b(?:file|directory|folder|path|module|model)\b).*(?:not found|missing|is empty)|"#,
        r#"(?:not found|missing)(?: at| in)? ["']?\.?/|/[^ ]* (?:is |was )?(?:not found|missing|is empty)"#
    ));
    says(&statement, UNSET) && !of_its_value.is_match(&statement)
}

/// `os.environ` raises a plain `KeyError`, and pydantic names a setting on a line of its own.
fn in_python<'a>(log: &'a Log, line: &'a Line) -> Option<&'a str> {
    let (exception, message) = line.exception()?;
    if exception == "KeyError" {
        let mut frames = log.lines()[..line.index].iter().rev().take_while(|line| line.text.contains("  ")).take(4);
        let is_of_environ = frames.any(|frame| frame.says(&["environ[", "<frozen os>", "/os.py"]));
        return capture(pattern!(r"^'([A-Za-z_][A-Za-z0-9_]*)'$"), message).filter(|_| is_of_environ);
    }
    let [name, problem, ..] = &log.lines()[line.index + 1..] else { return None };
    let is_setting = line.says(&["validation error* for *settings"]) && problem.says(&["field required"]);
    is_setting.then(|| capture(pattern!(r"^([A-Za-z_][A-Za-z0-9_]*)$"), &name.text))?
}

fn unset(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let who = cx.who();
    let Some(name) = unset_name(log, line) else {
        let finding = Finding::new(MISSING, format!("{who} needs an environment variable that is not set"));
        return Some(finding.suggest("find which, and set it in the container's env:", cx.logs_command()));
    };
    let name = if line.says(&["validation error*"]) { name.to_uppercase() } else { name.to_owned() };
    let variables = cx.spec().map_or(&[][..], |spec| &spec.env);
    let near = closest(&name, variables.iter().map(|variable| variable.name.as_str()));
    let near =
        variables.iter().find(|it| it.name == name).or(variables.iter().find(|it| Some(it.name.as_str()) == near));
    near.inspect(|variable| Consulted::note_entry(&variable.name, &variable.value));
    let finding = match near {
        // Then the program means something else, such as a field of its own configuration.
        Some(set) if set.name == name && !set.value.is_empty() => return None,
        Some(set) if set.name == name && set.value_from.is_some() => {
            let finding = Finding::new(MISSING, format!("{who} finds {name} empty, although its spec sets it"));
            return Some(finding.likely().advise(format!("check the key that {name} is taken from")));
        }
        _ => Finding::new(MISSING, format!("{who} needs the variable {name}, which is not set")),
    };
    let is_explicit = line.says(OF_THE_ENVIRONMENT) || line.says(&["variable", "parameter", "keyerror"]);
    let finding = if is_explicit { finding } else { finding.likely() };
    let finding = match (cx.editable_owner(), cx.container) {
        _ if name == "LOCAL_RANK" || RANK_VARIABLES.contains(&name.as_str()) => {
            finding.advise(format!("start it through a launcher that sets {name} for each rank, such as torchrun"))
        }
        (Some(owner), Some(container)) => finding.suggest(
            "set it, from a Secret if it is one:",
            cx.kubectl().command("set env", &[&owner, "-c", container, &format!("{name}=VALUE")]),
        ),
        _ => finding.advise(format!("set {name} in the container's env")),
    };
    let near = near.filter(|near| near.name != name);
    Some(
        near.into_iter().fold(finding, |finding, near| {
            finding.note(format!("it has {}, which is spelled much like it", near.name))
        }),
    )
}
