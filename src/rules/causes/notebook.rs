//! Notebooks run by papermill, nbconvert or nbclient.

use super::{distributed, runtime};
use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::is_outage;
use crate::rules::{
    Advice, AtFault, Cause, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, RuleText, Stage,
    WaitPolicy,
};
use crate::text::{Phrases, capture, headline, pattern};

pub const ALL: &[Cause] = &[CELL_ERROR, KERNEL_MISSING, KERNEL_DIED, NOT_FOUND, GOLDEN_MISMATCH];

pub const CELL_ERROR: Cause = Cause {
    id: "notebook.cell-error",
    reason: "NotebookFailed",
    meaning: "A cell raised an exception or timed out.",
    retry: Retry::Futile("the same code and input raise the same error"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Fix the cell.",
};

pub const KERNEL_MISSING: Cause = Cause {
    id: "notebook.kernel-missing",
    reason: "NotebookFailed",
    meaning: "The image lacks the kernel that the notebook names.",
    retry: Retry::Futile("the image still lacks that kernel"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::Install,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Run with a kernel that the image has, or install it.",
};

pub const KERNEL_DIED: Cause = Cause {
    id: "notebook.kernel-died",
    reason: "NotebookFailed",
    meaning: "The kernel process died, most often for lack of memory or in native code.",
    retry: Retry::Unclear("a kernel that ran out of memory would die again"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Raise the memory limit, or find the native call that crashes.",
};

pub const NOT_FOUND: Cause = Cause {
    id: "notebook.not-found",
    reason: "NotebookFailed",
    meaning: "The notebook is not at the given path.",
    retry: Retry::Futile("the path is still wrong"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Correct the notebook's path, or the git ref.",
};

pub const GOLDEN_MISMATCH: Cause = Cause {
    id: "notebook.golden-mismatch",
    reason: "NotebookFailed",
    meaning: "The notebook ran, but its outputs differ from those of the job's golden notebook.",
    retry: Retry::Futile("the same code gives the same outputs"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Fix the regression, update the golden notebook, or loosen `comparisonConfig`.",
};

const CELL_FAILURE: Phrases = &[
    "exception encountered at \"in [",
    "error occurred while executing the following cell",
    "papermillexecutionerror",
];

pub const RULES: &[Rule] = &[
    Rule {
        cause: CELL_ERROR,
        inputs: &[Input::Log(Window::Anywhere)],
        scope: RuleScope::Any,
        matcher: Matcher::Line(|log, _| failed_cell(log)),
        advice: Advice::FromLog(cell_error),
        example: "Exception encountered at \"In [2]\":\nKeyError: 1",
    },
    Rule {
        cause: CELL_ERROR,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["a cell timed out while it was being executed", "cell execution timed out"]),
        advice: Advice::FromLog(cell_timeout),
        example: "CellTimeoutError: A cell timed out while it was being executed, after 60 seconds.",
    },
    Rule {
        cause: KERNEL_MISSING,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "no such kernel named",
            "nosuchkernel",
            "no kernel name found in notebook",
            "no language found in notebook",
        ]),
        advice: Advice::FromLog(kernel_missing),
        example: "jupyter_client.kernelspec.NoSuchKernel: No such kernel named ir",
    },
    Rule {
        cause: KERNEL_DIED,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["deadkernelerror", "kernel died", "kernel didn't respond"]),
        advice: Advice::FromLog(kernel_died),
        example: "nbclient.exceptions.DeadKernelError: Kernel died",
    },
    Rule {
        cause: NOT_FOUND,
        inputs: &[Input::Log(Window::FinalError)],
        scope: RuleScope::Any,
        matcher: Matcher::Line(missing_notebook),
        advice: Advice::FromLog(not_found),
        example: "FileNotFoundError: [Errno 2] No such file or directory: 'train.ipynb'",
    },
    // papermill's own exit code for a dead kernel.
    Rule {
        cause: KERNEL_DIED,
        inputs: &[Input::ExitCode(138)],
        scope: RuleScope::Notebook,
        matcher: Matcher::None,
        advice: Advice::FromText(|cx, _| Some(died_in_mid_run(cx).likely())),
        example: "",
    },
];

/// The notebook that the container was told to run.
fn notebook_name<'a>(cx: &RuleContext<'a>, log: &'a Log) -> Option<&'a str> {
    let announced = log.anywhere(&["input notebook:", "converting notebook"]).map(|line| &line.text);
    let in_spec = cx.spec().into_iter().flat_map(|spec| spec.command.iter().chain(&spec.args));
    let path = announced.into_iter().chain(in_spec).find_map(|text| notebook_path(text))?;
    path.rsplit('/').next()
}

fn notebook_path(text: &str) -> Option<&str> {
    capture(pattern!(r#"([^ \n'"=]+\.ipynb)"#), text)
}

fn failed_cell(log: &Log) -> Option<&Line> {
    // A results summary may repeat the marker inside JSON strings, so the runner's own line is sought.
    let is_marker = |line: &&Line| line.says(CELL_FAILURE) && !line.text.trim_start().starts_with('"');
    log.lines().iter().rev().find(is_marker).filter(|marker| !log.raised_anew_after(marker))
}

fn cell_error(cx: &RuleContext, log: &Log, marker: &Line) -> Option<Finding> {
    let after = &log.lines()[marker.index + 1..];
    let raised = raised_in_cell(after);
    let number = capture(pattern!(r"In \[([0-9]+)\]"), &marker.text).or_else(|| {
        after.iter().find_map(|line| {
            capture(pattern!(r"^ *(?:Cell|Input) In ?\[([0-9]+)\]|<ipython-input-([0-9]+)-"), &line.text)
        })
    });
    let cell = number.map_or("a cell".to_owned(), |number| format!("cell In [{number}]"));
    let cell = notebook_name(cx, log).map_or(cell.clone(), |notebook| format!("{cell} of {notebook}"));

    let specific = raised.and_then(|line| runtime::missing_dependency(cx, &cell, log.evidence(line))).or_else(|| {
        distributed::EXHAUSTION_RULES.iter().find_map(|rule| rule.apply(cx, RuleText::Log { log, exit_code: 1 }))
    });
    let mut finding = specific.unwrap_or_else(|| {
        let exception = raised.map_or("an exception", |line| exception_name(&line.text).unwrap_or("an exception"));
        let mut finding = Finding::new(CELL_ERROR, format!("{cell} raised {exception}"));
        if let Some(line) = raised {
            finding = finding.quoting(log.evidence(line));
        }
        if raised.is_some_and(|line| is_outage(&line.text)) {
            finding = finding.retry(Retry::Helps("the cell could not reach a service, which may come back"));
        }
        finding.suggest("fix that cell; for the whole traceback:", cx.logs_command())
    });
    let first = first_raised(after).filter(|first| raised.is_some_and(|last| first.index < last.index));
    let mut context: Vec<&Line> = [Some(marker), source_line(after), first].into_iter().flatten().collect();
    context.sort_by_key(|line| line.index);
    let context = context.into_iter().map(|line| log.evidence(line)).filter(|it| !finding.evidence.contains(it));
    finding.evidence.splice(..0, context.collect::<Vec<_>>());
    finding.error_message.get_or_insert_with(|| marker.text.clone());
    Some(finding)
}

/// IPython heads each traceback with the exception's type, whatever that type is called. Gives what each one raised.
fn exceptions(lines: &[Line]) -> impl DoubleEndedIterator<Item = Option<&Line>> {
    let header = pattern!(r"^([A-Za-z_][A-Za-z0-9_.]*) +Traceback \(most recent call last\)");
    let headers = lines.iter().enumerate().filter_map(|(at, line)| Some((at, capture(header, &line.text)?)));
    headers.map(|(at, name)| lines[at + 1..].iter().find(|line| exception_name(&line.text) == Some(name)))
}

fn raised_in_cell(lines: &[Line]) -> Option<&Line> {
    let by_form = || lines.iter().rev().find(|line| line.exception().is_some() || line.text.starts_with("Error in "));
    exceptions(lines).next_back().flatten().or_else(by_form)
}

fn first_raised(lines: &[Line]) -> Option<&Line> {
    exceptions(lines).next().flatten()
}

/// The statement of the cell that failed: the first that the last traceback points an arrow at.
fn source_line(lines: &[Line]) -> Option<&Line> {
    let start = lines.iter().rposition(Line::starts_traceback)?;
    lines[start..].iter().find(|line| pattern!(r"^ *-+> *[0-9]+ ").is_match(&line.text))
}

fn exception_name(line: &str) -> Option<&str> {
    capture(pattern!(r"^([A-Za-z_][A-Za-z0-9_.]*)(?::|$)"), line)
}

fn cell_timeout(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let after = capture(pattern!(r"after ([0-9]+) seconds"), &line.text)
        .map(|seconds| format!(" after {seconds}s"))
        .unwrap_or_default();
    let finding = Finding::new(CELL_ERROR, format!("a cell timed out{after}"))
        .retry(Retry::Unclear("it depends on why the cell was slow"));
    Some(
        finding
            .quoting(log.evidence(line))
            .suggest("raise the runner's cell timeout, or speed the cell up; to see which:", cx.logs_command()),
    )
}

fn kernel_missing(_: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let summary = match capture(pattern!(r"kernel named ([^ ]+)"), &line.text) {
        Some(kernel) => format!("the notebook needs the kernel {kernel}, which the image lacks"),
        None => "the notebook names no kernel that the image has".to_owned(),
    };
    let advice = "name a kernel that the image has (papermill -k python3), or install this one with `python -m ipykernel install`";
    Some(Finding::new(KERNEL_MISSING, summary).quoting(log.evidence(line)).advise(advice))
}

fn kernel_died(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let finding = if line.says(&["kernel_info", "didn't respond"]) {
        if let Some(missing) = log.anywhere(&["no module named"]) {
            return runtime::missing_dependency(cx, "the notebook's kernel", log.evidence(missing));
        }
        Finding::new(KERNEL_DIED, "the notebook's kernel did not start")
            .suggest("the kernel's own error is higher up in the log:", cx.logs_command())
    } else {
        died_in_mid_run(cx)
    };
    Some(finding.quoting(log.evidence(line)))
}

fn died_in_mid_run(cx: &RuleContext) -> Finding {
    let limit = cx.memory_limit().map(|limit| format!(" (the limit is {})", limit.text("memory"))).unwrap_or_default();
    let advice = format!("give it more memory{limit}, or look for a crash in native code:");
    Finding::new(KERNEL_DIED, "the notebook's kernel died in mid-run").suggest(advice, cx.logs_command())
}

fn missing_notebook(log: &Log, window: Window) -> Option<&Line> {
    const MISSING_FILE: Phrases =
        &["no such file or directory*.ipynb", ".ipynb*no such file or directory", ".ipynb*does not exist"];
    // nbconvert says so in a warning, and then prints its whole help text.
    let announced =
        log.lines().iter().rev().find(|line| line.says(&["notebook not found", ".ipynb* matched no files"]));
    let output = log.anywhere(&["output notebook:"]).and_then(|line| notebook_path(&line.text));
    let is_input = |line: &&Line| notebook_path(&line.text) != output && !line.text.starts_with("FAILED ");
    announced.or_else(|| log.find(window, MISSING_FILE).filter(is_input))
}

fn not_found(_: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let path = notebook_path(&line.text).map_or_else(|| headline(&line.text), str::to_owned);
    let finding = Finding::new(NOT_FOUND, format!("the notebook {path} does not exist")).quoting(log.evidence(line));
    Some(
        finding
            .advise("correct the path (it is case-sensitive), and check that the file is committed on the cloned ref"),
    )
}
