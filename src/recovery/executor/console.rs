//! What a person sees while a recovery runs: the plan, the question, each step and a countdown. All on stderr.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::model::Subject;
use crate::recovery::{PlanLine, Strategy};
use crate::redact;
use crate::report::layout::Screen;
use crate::report::recovery_text;

const TICK: Duration = Duration::from_millis(200);

pub struct Console {
    screen: Screen,
    asks: bool,
    /// Steps of several workloads are mixed, so each must name its own.
    names_workloads: bool,
    started: Instant,
    countdowns: MultiProgress,
    one_question_at_a_time: Mutex<()>,
    /// While a question is open, what would have been printed over it.
    held_back: RefCell<Option<String>>,
}

impl Console {
    pub fn new(screen: Screen, is_agreed: bool, workloads: usize) -> Self {
        Self {
            screen,
            asks: !is_agreed && io::stdin().is_terminal() && io::stderr().is_terminal(),
            names_workloads: workloads > 1,
            started: Instant::now(),
            countdowns: MultiProgress::new(),
            one_question_at_a_time: Mutex::new(()),
            held_back: RefCell::default(),
        }
    }

    pub fn step(&self, subject: &Subject, strategy: Strategy, text: &str) {
        let name = self.names_workloads.then(|| redact::text(&subject.name));
        self.print(&recovery_text::step(
            self.screen,
            self.started.elapsed(),
            name.as_deref(),
            strategy,
            &redact::text(text),
        ));
    }

    /// Shows a plan, and says whether to go on. Without a terminal, the command itself was the consent.
    pub async fn propose(&self, heading: &str, lines: &[PlanLine]) -> bool {
        let _turn = self.one_question_at_a_time.lock().await;
        self.print(&recovery_text::proposal(self.screen, &redact::text(heading), &redact::report(&lines.to_vec())));
        if !self.asks {
            self.print("\n");
            return true;
        }
        let _question = Question::open(self);
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        matches!(answer, Ok(Some(Ok(answer))) if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    /// Shows the seconds that are left of `delay` until `pause` ends, if stderr is a terminal.
    pub async fn count_down(&self, subject: &Subject, delay: Duration, pause: impl Future<Output = ()>) {
        let style = ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            self.countdowns.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
        let (started, name) = (Instant::now(), redact::text(&subject.name));
        let ticking = async {
            loop {
                match delay.saturating_sub(started.elapsed()).as_secs_f32().ceil() {
                    _ if self.held_back.borrow().is_some() => {}
                    0.0 => line.set_message(format!("        {name}: waiting for a free slot")),
                    seconds => line.set_message(format!("        {name}: retrying in {seconds}s")),
                }
                tokio::time::sleep(TICK).await;
            }
        };
        tokio::select! {
            () = pause => {}
            _ = ticking => {}
        }
    }

    fn print(&self, text: &str) {
        match &mut *self.held_back.borrow_mut() {
            Some(held_back) => *held_back += text,
            // A closed stderr must not stop a recovery half-way.
            None => self.countdowns.suspend(|| _ = io::stderr().write_all(text.as_bytes())),
        }
    }
}

/// Keeps the prompt as the last thing on the screen until it is answered or abandoned.
struct Question<'a>(&'a Console);

impl<'a> Question<'a> {
    fn open(console: &'a Console) -> Self {
        let _ = console.countdowns.clear();
        let _ = io::stderr().write_all(b"Proceed? [y/N] ");
        console.held_back.replace(Some("\n".to_owned()));
        Self(console)
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.0.print(&self.0.held_back.take().unwrap_or_default());
    }
}
