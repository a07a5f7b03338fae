//! Containers whose program never ran.

use crate::rules::log::{Line, Log, Window};
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    WaitPolicy,
};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[COMMAND_NOT_FOUND, NOT_EXECUTABLE, FAILED];

pub const COMMAND_NOT_FOUND: Cause = Cause {
    id: "start.command-not-found",
    reason: "RunContainerError",
    meaning: "The command is not in the image, or not on its PATH.",
    retry: Retry::Futile("the image still lacks the command"),
    stage: Stage::Start,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::Install,
    at_fault: AtFault::Container("command"),
    details: &[],
    remedy: "Correct `command`, or use an image that has it.",
};

pub const NOT_EXECUTABLE: Cause = Cause {
    id: "start.not-executable",
    reason: "RunContainerError",
    meaning: "The command exists, but cannot be executed.",
    retry: Retry::Futile("the file is still not executable"),
    stage: Stage::Start,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Container("command"),
    details: &[],
    remedy: "Give the file its execute bit, or run it through its interpreter.",
};

pub const FAILED: Cause = Cause {
    id: "start.failed",
    reason: "RunContainerError",
    meaning: "The container runtime could not create or start the container, for a reason other than its command.",
    retry: Retry::Unclear("it depends on the runtime's message"),
    stage: Stage::Start,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: &[],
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

pub const RULES: &[Rule] = &[
    // A script survives a missing command, so a shell's complaint counts only with the shell's exit code.
    Rule {
        cause: COMMAND_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::ExitedWith(NOT_FOUND_CODE),
        matcher: Matcher::Phrases(SHELL_NOT_FOUND),
        advice: Advice::FromText(|cx, evidence| Some(not_found(cx, evidence.clone()))),
        example: "sh: 1: papermill: not found",
    },
    Rule {
        cause: COMMAND_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::ExitedWith(NOT_EXECUTABLE_CODE),
        matcher: Matcher::Line(missing_interpreter),
        advice: Advice::FromText(|cx, evidence| Some(not_found(cx, evidence.clone()))),
        example: "bash: ./run.sh: /bin/zsh: bad interpreter: No such file or directory",
    },
    Rule {
        cause: NOT_EXECUTABLE,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::ExitedWith(NOT_EXECUTABLE_CODE),
        matcher: Matcher::Phrases(SHELL_NOT_EXECUTABLE),
        advice: Advice::FromText(|cx, evidence| Some(not_executable(cx, evidence.clone()))),
        example: "sh: 1: ./run.sh: Permission denied",
    },
    Rule {
        cause: COMMAND_NOT_FOUND,
        inputs: &[Input::Start, Input::Log(Window::LastLine)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(RUNTIME_NOT_FOUND),
        advice: Advice::FromText(|cx, evidence| Some(not_found(cx, evidence.clone()))),
        example: r#"exec: "serve": executable file not found in $PATH"#,
    },
    Rule {
        cause: NOT_EXECUTABLE,
        inputs: &[Input::Start, Input::Log(Window::LastLine)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(RUNTIME_NOT_EXECUTABLE),
        advice: Advice::FromText(|cx, evidence| Some(not_executable(cx, evidence.clone()))),
        example: r#"exec: "/app/serve": permission denied"#,
    },
    Rule {
        cause: COMMAND_NOT_FOUND,
        inputs: &[Input::Log(Window::LastLine)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[": command not found"]),
        advice: Advice::FromText(|cx, evidence| Some(not_found(cx, evidence.clone()).likely())),
        example: "run.sh: line 3: jq: command not found",
    },
    Rule {
        cause: COMMAND_NOT_FOUND,
        inputs: &[Input::ExitCode(NOT_FOUND_CODE)],
        scope: RuleScope::Any,
        matcher: Matcher::None,
        advice: Advice::FromText(|cx, _| Some(by_convention(cx, COMMAND_NOT_FOUND, NOT_FOUND_CODE))),
        example: "",
    },
    Rule {
        cause: NOT_EXECUTABLE,
        inputs: &[Input::ExitCode(NOT_EXECUTABLE_CODE)],
        scope: RuleScope::Any,
        matcher: Matcher::None,
        advice: Advice::FromText(|cx, _| Some(by_convention(cx, NOT_EXECUTABLE, NOT_EXECUTABLE_CODE))),
        example: "",
    },
];

fn missing_interpreter(log: &Log, window: Window) -> Option<&Line> {
    log.find(window, &["bad interpreter: no such"])
        .filter(|line| log.find(window, SHELL_NOT_EXECUTABLE).is_none_or(|other| other.index <= line.index))
}

/// With no log to go on, the shell's convention is the best guess.
fn by_convention(cx: &RuleContext, cause: Cause, code: i64) -> Finding {
    let meaning = if code == NOT_FOUND_CODE { "a command was not found" } else { "a command cannot be executed" };
    let finding = Finding::new(cause, format!("{} exited with {code}: {meaning}", cx.who()));
    finding.likely().suggest("see which one:", cx.logs_command())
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
            .advise("give each word of `command` its own list item, or run it with sh -c")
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
        let culprit = AtFault::Node.resolve(cx.snapshot, cx.subject, cx.pod, None);
        Finding { culprit, ..finding }.retry(Retry::Helps("the runtime was too busy to answer"))
    } else {
        finding
    };
    finding
        .quoting(evidence)
        .suggest("if the message is not about the pod's spec, check the node:", cx.describe_node_command())
}
