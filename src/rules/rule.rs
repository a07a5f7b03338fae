//! A rule as data, and how one is applied.

use super::log::{Line, Log, Window};
use super::{Cause, Evidence, Finding, RuleContext, RuleScope};
use crate::text::{Phrases, says};

pub struct Rule {
    /// A cause that only this rule gives may be defined inline: the catalogue picks it up without an entry in `ALL`.
    pub cause: Cause,
    pub inputs: &'static [Input],
    pub scope: RuleScope,
    pub matcher: Matcher,
    pub advice: Advice,
    /// Text that this rule, and no earlier one, answers from each of its inputs.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the test of the examples reads it"))]
    pub example: &'static str,
}

/// What a rule reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The log or the termination message of a container that failed.
    Log(Window),
    /// That container's exit code, once no rule has explained its log.
    ExitCode(i64),
    /// The API server's refusal to create a pod.
    Admission,
    /// An error of an image pull, in a waiting message or an event.
    Pull,
    /// The waiting message of a container that the kubelet cannot configure.
    Config,
    /// The message of a container that the runtime cannot create or start.
    Start,
    /// An event about the pod's sandbox.
    Sandbox,
    /// An event about a volume that cannot be attached or mounted.
    Mount,
}

/// What a rule looks for in its input.
pub enum Matcher {
    Phrases(Phrases),
    /// In a log, the line is that of the first group that is found.
    Groups(&'static [Phrases]),
    /// Code that picks a line of a log.
    Line(fn(&Log, Window) -> Option<&Line>),
    /// The input alone decides.
    None,
}

/// What a rule says. Code may decline, or name a more specific cause. The text that matched is quoted, unless
/// the code quotes another.
pub enum Advice {
    /// `{who}` in the summary stands for `container NAME`.
    Fixed {
        summary: &'static str,
        next: &'static str,
    },
    FromText(fn(&RuleContext, &Evidence) -> Option<Finding>),
    FromLog(fn(&RuleContext, &Log, &Line) -> Option<Finding>),
    FromPull(fn(&RuleContext, &Pull) -> Finding),
}

/// One piece of text that the rules are asked about.
#[derive(Clone, Copy)]
pub enum RuleText<'a> {
    Log { log: &'a Log, exit_code: i64 },
    Pull(&'a Pull<'a>),
    Message(Input, &'a Evidence),
}

/// A failed pull of an image.
pub struct Pull<'a> {
    pub image: &'a str,
    pub registry: &'a str,
    pub evidence: &'a Evidence,
    /// The part of the error that decides, without names and URLs.
    pub wording: String,
}

impl Rule {
    pub fn apply(&self, cx: &RuleContext, reading: RuleText) -> Option<Finding> {
        let (evidence, line) = self.find(reading).filter(|_| self.scope.holds(cx, reading))?;
        let failure = match reading {
            RuleText::Log { log, exit_code } if self.inputs.contains(&Input::Log(Window::Failure)) => {
                // What a program printed before it was killed is not why, and a build has causes of its own.
                if matches!(exit_code, 137 | 143) || RuleScope::Build.holds(cx, reading) {
                    return None;
                }
                line.map(|line| (log, line))
            }
            _ => None,
        };
        let finding = match (&self.advice, reading) {
            (Advice::Fixed { summary, next }, _) => {
                Finding::new(self.cause, summary.replace("{who}", &cx.who())).advise(*next)
            }
            (Advice::FromText(advise), _) => advise(cx, &evidence)?,
            (Advice::FromLog(advise), RuleText::Log { log, .. }) => advise(cx, log, line?)?,
            (Advice::FromPull(advise), RuleText::Pull(pull)) => advise(cx, pull),
            (Advice::FromLog(_) | Advice::FromPull(_), _) => return None,
        };
        Some(match failure {
            _ if finding.error_message.is_some() => finding,
            Some((log, line)) if log.is_apart_from_final_error(line) => log.quote_failure(finding.likely(), line),
            Some((log, line)) => log.quote_failure(finding, line),
            None => finding.quoting(evidence),
        })
    }

    fn find<'a>(&self, reading: RuleText<'a>) -> Option<(Evidence, Option<&'a Line>)> {
        let (input, text, evidence) = match reading {
            RuleText::Log { log, .. } => {
                let line = self.inputs.iter().find_map(|input| match input {
                    Input::Log(window) => self.matcher.line_in(log, *window),
                    _ => None,
                })?;
                return Some((log.evidence(line), Some(line)));
            }
            RuleText::Pull(pull) => (Input::Pull, &pull.wording, pull.evidence),
            RuleText::Message(input, evidence) => (input, &evidence.text, evidence),
        };
        (self.inputs.contains(&input) && self.matcher.is_in(text)).then(|| (evidence.clone(), None))
    }
}

impl Matcher {
    fn line_in<'a>(&self, log: &'a Log, window: Window) -> Option<&'a Line> {
        match self {
            Self::Phrases(phrases) => log.find(window, phrases),
            Self::Groups(groups) => groups.iter().find_map(|phrases| log.find(window, phrases)),
            Self::Line(pick) => pick(log, window),
            Self::None => None,
        }
    }

    fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Phrases(phrases) => says(text, phrases),
            Self::Groups(groups) => groups.iter().any(|phrases| says(text, phrases)),
            Self::Line(_) => false,
            Self::None => true,
        }
    }
}
