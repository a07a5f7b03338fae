//! Shows on standard error that a slow read or a wait is under way.

use std::cell::RefCell;
use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::source::Progress;
use crate::{redact, text};

/// Most reads are over before a spinner could be more than a flicker.
const QUIET_START: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// A spinner or a bar, drawn only at a terminal.
struct Spinner(ProgressBar);

/// Runs `work` with whichever display suits it.
pub async fn showing<T>(is_wait: bool, work: impl AsyncFnOnce(&dyn Progress) -> T) -> T {
    if is_wait {
        return work(&StatusLine::new()).await;
    }
    let spinner = Spinner(ProgressBar::hidden());
    spinner.show_during(work(&spinner)).await
}

impl Spinner {
    async fn show_during<T>(&self, work: impl Future<Output = T>) -> T {
        let animate = async {
            tokio::time::sleep(QUIET_START).await;
            self.0.set_draw_target(ProgressDrawTarget::stderr());
            loop {
                self.0.tick();
                tokio::time::sleep(TICK).await;
            }
        };
        let outcome = tokio::select! { outcome = work => outcome, never = animate => never };
        self.0.finish_and_clear();
        outcome
    }

    fn restyle(&self, template: &str, doing: &'static str, steps: usize) {
        self.0.set_style(ProgressStyle::with_template(template).expect("a valid template").progress_chars("#>."));
        self.0.set_message(doing);
        self.0.set_length(steps as u64);
        self.0.set_position(0);
    }
}

impl Progress for Spinner {
    fn stage(&self, doing: &'static str) {
        self.restyle("{spinner} {msg} ({elapsed})", doing, 0);
    }

    fn counted_stage(&self, doing: &'static str, steps: usize) {
        self.restyle("{spinner} {msg} [{bar:30}] {pos}/{len}", doing, steps);
    }

    fn step(&self) {
        self.0.inc(1);
    }
}

/// The state of a wait: one line that changes at a terminal, and a line for each change in a log.
struct StatusLine {
    spinner: Option<ProgressBar>,
    started: Instant,
    shown: RefCell<String>,
}

impl StatusLine {
    fn new() -> Self {
        let spinner = stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("a valid template");
            let spinner = ProgressBar::new_spinner().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
            spinner.enable_steady_tick(TICK);
            spinner
        });
        Self { spinner, started: Instant::now(), shown: RefCell::default() }
    }
}

impl Progress for StatusLine {
    fn waiting(&self, state: &str) {
        let state = redact::text(state).replace('\n', " ");
        if self.shown.replace(state.clone()) == state {
            return;
        }
        match &self.spinner {
            Some(spinner) => spinner.set_message(state),
            None => {
                _ = writeln!(
                    stderr(),
                    "waiting {}: {state}",
                    text::format_duration(self.started.elapsed().as_secs() as i64)
                )
            }
        }
    }
}
