//! Programs that refuse their command line.

use super::runtime::APP_ERROR;
use crate::rules::log::{Line, Log, Window};
use crate::rules::{
    Advice, Cause, Evidence, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage, WaitPolicy,
};
use crate::text::{Phrases, capture, pattern, says};

pub const BAD_ARGUMENTS: Cause = Cause {
    id: "runtime.bad-arguments",
    meaning: "The program refuses its command line: a flag is unknown, missing or has a wrong value.",
    retry: Retry::Futile("it would get the same arguments"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    remedy: "Correct the container's `command` or `args`.",
    ..APP_ERROR
};

pub const RULES: &[Rule] = &[Rule {
    cause: BAD_ARGUMENTS,
    inputs: &[Input::Log(Window::Failure)],
    scope: RuleScope::Any,
    matcher: Matcher::Line(complaint),
    advice: Advice::FromText(bad_arguments),
    example: "train.py: error: unrecognized arguments: --epoch 3",
}];

/// From argparse, click, absl, Go's flag, cobra, kingpin, clap, getopt, picocli, commander, the JVM and Node.
const COMPLAINTS: Phrases = &[
    "unrecognized arguments:",
    "arguments are required:",
    "error: argument *:",
    "error: one of the arguments",
    "error: ambiguous option",
    "arguments are not used by the hfargumentparser",
    "no such option",
    "error: no such command",
    "error: missing option",
    "error: missing argument",
    "error: got unexpected extra argument*",
    "invalid value for '-",
    "flags parsing error",
    "unknown command line flag",
    "flag provided but not defined",
    "flag needs an argument",
    "invalid * for flag -",
    "invalid argument * for \"-*flag",
    "unknown flag",
    "unknown shorthand flag",
    "unknown long flag",
    "unknown short flag",
    "unknown command \"*\" for",
    "required flag* not",
    "accepts * arg(s), received",
    "requires at least * arg(s)",
    "error: unexpected argument",
    "error: unrecognized subcommand",
    "error: invalid value * for '-",
    "required arguments were not provided",
    "unrecognized option",
    "unrecognized vm option",
    "invalid option -",
    "illegal option -",
    "option requires an argument",
    "unknown option -",
    "unknown option: -",
    "unknown option '-",
    "unknown option `-",
    "unknown option \"-",
    "missing required option",
    "error: required option",
    "bad option: -",
];

fn starts_usage(line: &Line) -> bool {
    pattern!(r"^(?:[Uu]sage|USAGE)(?::| of )").is_match(&line.text)
}

/// The help that follows a complaint can be long, and can mention errors, but only in indented lines.
fn complaint(log: &Log, window: Window) -> Option<&Line> {
    const LINES_BEFORE_USAGE: usize = 4;
    let before_help = || {
        let usage = log.lines().iter().rfind(|line| starts_usage(line))?;
        let is_other = |line: &Line| line.is_record() || (line.looks_fatal() && !line.text.starts_with([' ', '\t']));
        if log.lines()[usage.index + 1..].iter().any(is_other) {
            return None;
        }
        let mut before = log.lines()[..usage.index].iter().rev().take(LINES_BEFORE_USAGE);
        let is_all = !before.clone().any(Line::looks_fatal) && usage.index < LINES_BEFORE_USAGE;
        before.find(|line| line.says(COMPLAINTS)).or(is_all.then_some(usage))
    };
    log.find(window, COMPLAINTS).or_else(before_help).filter(|line| !is_of_builtin(line))
}

/// A shell refuses a line of its script. Not so for `exec`, which is often handed the container's arguments.
fn is_of_builtin(line: &Line) -> bool {
    let builtin = pattern!(concat!(
        r"(?:^|: |:)(?:set|read|export|local|declare|typeset|readonly|unset|trap|ulimit|umask|wait|cd|printf|shopt|",
        r"source|type|hash|command|kill):(?:[0-9]+:)? "
    ));
    builtin.is_match(&line.text) && pattern!(r"sh: |: (?:line )?[0-9]+: ").is_match(&line.text)
}

fn bad_arguments(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let (who, text) = (cx.who(), evidence.text.as_str());
    let flag = capture(pattern!(r#"[ '"](--?[A-Za-z][A-Za-z0-9_.:+-]*[A-Za-z0-9]|-[A-Za-z])\b"#), text);
    let finding = match (says(text, COMPLAINTS), flag) {
        (false, _) => Finding::new(BAD_ARGUMENTS, format!("{who} printed only its usage")).likely(),
        (true, Some(flag)) if says(text, &["required", "missing"]) => {
            Finding::new(BAD_ARGUMENTS, format!("{who} needs the argument {flag}"))
        }
        (true, Some(flag)) => Finding::new(BAD_ARGUMENTS, format!("{who} refuses the argument {flag}")),
        (true, None) => Finding::new(BAD_ARGUMENTS, format!("{who} refuses its arguments")),
    };
    Some(finding.suggest("correct its command or args; its log may list what it takes:", cx.logs_command()))
}
