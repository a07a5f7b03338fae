//! Containers whose program never ran.

use super::image;
use crate::rules::log::Log;
use crate::rules::{Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Termination, Wait};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[COMMAND_NOT_FOUND, NOT_EXECUTABLE, FAILED];

pub const COMMAND_NOT_FOUND: Cause = Cause {
    id: "start.command-not-found",
    reason: "RunContainerError",
    meaning: "The command is not in the image, or not on its PATH.",
    retry: Retry::Futile("the image still lacks the command"),
    stage: Stage::Start,
    wait: Wait::IfTransient,
    fallback: Fallback::Install,
    remedy: "Correct `command`, or use an image that has it.",
};

pub const NOT_EXECUTABLE: Cause = Cause {
    id: "start.not-executable",
    reason: "RunContainerError",
    meaning: "The command exists, but cannot be executed.",
    retry: Retry::Futile("the file is still not executable"),
    stage: Stage::Start,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Give the file its execute bit, or run it through its interpreter.",
};

pub const FAILED: Cause = Cause {
    id: "start.failed",
    reason: "RunContainerError",
    meaning: "The container runtime could not create or start the container, for a reason other than its command.",
    retry: Retry::Unclear("it depends on the runtime's message"),
    stage: Stage::Start,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Read the quoted message, and check the node's runtime.",
};

/// What a shell exits with.
const NOT_EXECUTABLE_CODE: i64 = 126;
const NOT_FOUND_CODE: i64 = 127;

/// From runc, crun and tini, which may print them to the container's log.
const RUNTIME_NOT_FOUND: Phrases = &[
    "executable file*not found",
    "exec: *no such file or directory",
    "exec /*: no such file or directory",
    "exec ./*: no such file or directory",
    "exec * failed: no such file or directory",
    "exec user process caused*no such file or directory",
    "exec container process*no such file or directory",
    "no command specified",
    "shim task: the file * was not found",
    "createprocess*cannot find the file specified",
];
const RUNTIME_NOT_EXECUTABLE: Phrases = &[
    "exec: *permission denied",
    "exec: *is a directory",
    "exec /*: permission denied",
    "exec /*: operation not permitted",
    "exec * failed: permission denied",
    "exec user process caused*permission denied",
    "exec user process caused*operation not permitted",
    "exec container process*permission denied",
    "exec container process*operation not permitted",
    "open executable: ",
    "it is not executable",
];
const SHELL_NOT_FOUND: Phrases =
    &[": not found", "command not found", "no such file or directory", "bad interpreter", "required file not found"];
const SHELL_NOT_EXECUTABLE: Phrases =
    &["permission denied", "is a directory", "cannot execute", "operation not permitted"];

/// The runtime's own message about the container's command.
pub fn explain_command(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    if says(&evidence.text, RUNTIME_NOT_FOUND) {
        return Some(not_found(cx, evidence.clone()));
    }
    says(&evidence.text, RUNTIME_NOT_EXECUTABLE)
        .then(|| not_executable(cx, evidence.clone()))
        .or_else(|| image::explain_foreign_binary(cx, evidence))
}

/// A script survives a missing command, so a shell's complaint counts only with the shell's exit code.
pub fn explain_log(cx: &RuleContext, log: &Log, exit_code: i64) -> Option<Finding> {
    let by_shell = match exit_code {
        NOT_FOUND_CODE => log.in_ending(SHELL_NOT_FOUND).map(|line| not_found(cx, log.evidence(line))),
        NOT_EXECUTABLE_CODE => {
            log.in_ending(SHELL_NOT_EXECUTABLE).map(|line| match line.says(&["bad interpreter: no such"]) {
                true => not_found(cx, log.evidence(line)),
                false => not_executable(cx, log.evidence(line)),
            })
        }
        _ => None,
    };
    by_shell.or_else(|| {
        let last = log.lines().last()?;
        let by_runtime = explain_command(cx, &log.evidence(last));
        by_runtime.or_else(|| last.says(&[": command not found"]).then(|| not_found(cx, log.evidence(last)).likely()))
    })
}

/// With no log to go on, the shell's convention is the best guess.
pub fn explain_exit_code(cx: &RuleContext, attempt: Termination) -> Option<Finding> {
    let (cause, meaning) = match attempt.ended.exit_code {
        NOT_FOUND_CODE => (COMMAND_NOT_FOUND, "a command was not found"),
        NOT_EXECUTABLE_CODE => (NOT_EXECUTABLE, "a command cannot be executed"),
        _ => return None,
    };
    let finding = Finding::new(cause, format!("{} exited with {}: {meaning}", cx.who(), attempt.ended.exit_code));
    Some(finding.likely().quoting(attempt.evidence()).suggest("see which one:", cx.logs_command()))
}

fn command_in<'a>(cx: &RuleContext<'a>, message: &'a str) -> &'a str {
    let by_runtime = pattern!(r#"exec: \\*"(.+?)\\*"|`([^`]+)`|exec ([./][^ :]+)|the file ([^ ]+) was"#);
    let by_shell = pattern!(
        r"([^ :]+): (?:command not found|not found|No such file|Permission denied|[Ii]s a directory|cannot execute|bad interpreter)"
    );
    let in_spec = || cx.spec()?.command.first().map(String::as_str);
    capture(by_runtime, message).or_else(|| capture(by_shell, message)).or_else(in_spec).unwrap_or("the entrypoint")
}

fn not_found(cx: &RuleContext, evidence: Evidence) -> Finding {
    let (command, image) = (command_in(cx, &evidence.text), cx.image().unwrap_or("the image"));
    let file_exists = says(
        &evidence.text,
        &["exec /", "exec ./", "exec user process", "missing dynamic library", "bad interpreter", "required file"],
    );
    let finding = if says(&evidence.text, &["no command specified"]) {
        Finding::new(COMMAND_NOT_FOUND, format!("{image} has no entrypoint, and the pod gives no command"))
            .advise("set `command`")
    } else if file_exists {
        Finding::new(COMMAND_NOT_FOUND, format!("{command} needs an interpreter or loader that {image} lacks")).advise(
            "check its #! line for a wrong path or Windows line endings; a binary may be built for another libc",
        )
    } else if command.contains(' ') && !command.starts_with("the ") {
        Finding::new(COMMAND_NOT_FOUND, format!("the whole line `{command}` was taken as one program's name"))
            .advise("split `command` into one item a word, or run it with sh -c")
    } else {
        Finding::new(COMMAND_NOT_FOUND, format!("command {command} is not in {image}"))
            .advise(format!("correct the command, install {command} in the image, or check that no volume hides it"))
    };
    finding.quoting(evidence)
}

fn not_executable(cx: &RuleContext, evidence: Evidence) -> Finding {
    let command = command_in(cx, &evidence.text);
    let advice = match says(&evidence.text, &["operation not permitted"]) {
        true => format!(
            "{command} may have file capabilities that the container drops; add them, or remove them from the file"
        ),
        false => format!(
            "give {command} its execute bit (chmod +x, or defaultMode: 0755 on its volume), or run it through its interpreter"
        ),
    };
    Finding::new(NOT_EXECUTABLE, format!("{command} cannot be executed")).advise(advice).quoting(evidence)
}

pub fn failed(cx: &RuleContext, evidence: Evidence) -> Finding {
    const OVERLOAD: Phrases = &[
        "deadline exceeded",
        "failed to reserve container name",
        "name is reserved",
        "is already in use",
        "context canceled",
    ];
    let finding = Finding::new(FAILED, format!("the node's runtime could not start {}", cx.who()));
    let finding = if says(&evidence.text, OVERLOAD) {
        finding.retry(Retry::Helps("the runtime was too busy to answer"))
    } else {
        finding
    };
    finding
        .quoting(evidence)
        .suggest("if the message is not about the pod's spec, check the node:", cx.describe_node_command())
}
