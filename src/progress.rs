//! Shows on standard error that a slow read or a wait is under way.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::{redact, words};

/// Most reads are over before a spinner could be more than a flicker.
const QUIET_START: Duration = Duration::from_millis(400);
const TICK: Duration = Duration::from_millis(100);

/// A spinner or a bar, drawn only at a terminal.
pub struct Progress(ProgressBar);

impl Progress {
    /// Shows nothing unless it is passed to [`Self::show_during`].
    pub fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub async fn show_during<T>(&self, work: impl Future<Output = T>) -> T {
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

    /// A spinner, for work of unknown length.
    pub fn stage(&self, doing: &'static str) {
        self.restyle("{spinner} {msg} ({elapsed})", doing, 0);
    }

    /// A bar that [`Self::step`] fills.
    pub fn counted_stage(&self, doing: &'static str, steps: usize) {
        self.restyle("{spinner} {msg} [{bar:30}] {pos}/{len}", doing, steps);
    }

    pub fn step(&self) {
        self.0.inc(1);
    }

    fn restyle(&self, template: &str, doing: &'static str, steps: usize) {
        self.0.set_style(ProgressStyle::with_template(template).expect("a valid template").progress_chars("#>."));
        self.0.set_message(doing);
        self.0.set_length(steps as u64);
        self.0.set_position(0);
    }
}

/// The state of a wait: one line that changes at a terminal, and a line for each change in a log.
pub struct StatusLine {
    spinner: Option<ProgressBar>,
    started: Instant,
    shown: String,
}

impl StatusLine {
    pub fn new() -> Self {
        let spinner = stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("a valid template");
            let spinner = ProgressBar::new_spinner().with_style(style).with_finish(indicatif::ProgressFinish::AndClear);
            spinner.enable_steady_tick(TICK);
            spinner
        });
        Self { spinner, started: Instant::now(), shown: String::new() }
    }

    pub fn show(&mut self, state: &str) {
        let state = redact::text(state).replace('\n', " ");
        if state == self.shown {
            return;
        }
        match &self.spinner {
            Some(spinner) => spinner.set_message(state.clone()),
            None => _ = writeln!(stderr(), "waiting {}: {state}", words::span(self.started.elapsed().as_secs() as i64)),
        }
        self.shown = state;
    }
}
