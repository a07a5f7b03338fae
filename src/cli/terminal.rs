//! What a person sees while a recovery runs: the plan, the question, each step and a countdown.

use std::cell::RefCell;
use std::fs::OpenOptions;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use async_trait::async_trait;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::execute::{Approver, Observer};
use crate::k8s::Subject;
use crate::recovery::{PlanLine, Strategy};
use crate::redact;
use crate::report::layout::Screen;
use crate::report::recovery_text;

const TICK: Duration = Duration::from_millis(200);
const PROMPT: &str = "Proceed? [y/N] ";

/// Writes to standard error. Only a question may go elsewhere.
pub struct Terminal {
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

impl Terminal {
    /// Where no one can type an answer, the command itself is the consent.
    pub fn new(screen: Screen, is_agreed: bool, workloads: usize) -> Self {
        Self {
            screen,
            asks: !is_agreed && io::stdin().is_terminal(),
            names_workloads: workloads > 1,
            started: Instant::now(),
            countdowns: MultiProgress::new(),
            one_question_at_a_time: Mutex::new(()),
            held_back: RefCell::default(),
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

#[async_trait(?Send)]
impl Observer for Terminal {
    fn step(&self, subject: &Subject, strategy: Strategy, text: &str) {
        let (name, text) = (self.names_workloads.then(|| redact::text(&subject.name)), redact::text(text));
        self.print(&recovery_text::step(self.screen, self.started.elapsed(), name.as_deref(), strategy, &text));
    }

    /// Shows the seconds that are left, if stderr is a terminal.
    async fn count_down(&self, subject: &Subject, delay: Duration) {
        let style = ProgressStyle::with_template("{wide_msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line =
            self.countdowns.add(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear));
        let (started, name) = (Instant::now(), redact::text(&subject.name));
        loop {
            match delay.saturating_sub(started.elapsed()).as_secs_f32().ceil() {
                _ if self.held_back.borrow().is_some() => {}
                0.0 => line.set_message(format!("        {name}: waiting for a free slot")),
                seconds => line.set_message(format!("        {name}: retrying in {seconds}s")),
            }
            tokio::time::sleep(TICK).await;
        }
    }
}

#[async_trait(?Send)]
impl Approver for Terminal {
    async fn approve(&self, heading: &str, lines: &[PlanLine]) -> bool {
        let _turn = self.one_question_at_a_time.lock().await;
        let plan = recovery_text::proposal(self.screen, &redact::text(heading), &redact::report(&lines.to_vec()));
        if !self.asks {
            self.print(&(plan + "\n"));
            return true;
        }
        let _question = Question::open(self, &plan);
        let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
        matches!(answer, Ok(Some(Ok(answer))) if matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

/// Keeps the prompt as the last thing on the screen until it is answered or abandoned.
struct Question<'a>(&'a Terminal);

impl<'a> Question<'a> {
    /// A pipe may hold a question back, and a file never shows it. Either gets its copy of the plan afterwards.
    fn open(terminal: &'a Terminal, plan: &str) -> Self {
        let _ = terminal.countdowns.clear();
        let question = format!("{plan}{PROMPT}");
        let is_shown_apart = !io::stderr().is_terminal() && write_where_typed(&question).is_ok();
        if !is_shown_apart {
            terminal.print(&question);
        }
        terminal.held_back.replace(Some(format!("{}\n", if is_shown_apart { plan } else { "" })));
        Self(terminal)
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.0.print(&self.0.held_back.take().unwrap_or_default());
    }
}

/// Writes to the terminal that standard input is. It may be open for reading only.
fn write_where_typed(text: &str) -> io::Result<()> {
    let to_device = |path| OpenOptions::new().write(true).open(path)?.write_all(text.as_bytes());
    #[cfg(unix)]
    {
        let input = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?;
        std::fs::File::from(input).write_all(text.as_bytes()).or_else(|_| to_device("/dev/tty"))
    }
    #[cfg(not(unix))]
    to_device("CONOUT$")
}
