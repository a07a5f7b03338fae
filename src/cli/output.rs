//! Writes a report to standard output and to the report files.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;

use crate::app::FailOn;
use crate::failure::Failure;
use crate::redact;
use crate::report::layout::{Page, Screen, Tone};
use crate::report::{Format, Report, github};

/// A file looks the same whatever terminal nbv ran in.
const FILE_SCREEN: Screen = Screen { width: 80, color: false, all_findings: false };

pub struct Output {
    pub format: Format,
    pub screen: Screen,
    pub fail_on: FailOn,
    pub(super) files: Vec<ReportFile>,
    pub(super) github: Option<GitHub>,
}

/// nbv is running as a step of GitHub Actions.
pub struct GitHub {
    pub step_summary: Option<PathBuf>,
}

#[derive(Clone)]
pub struct ReportFile {
    pub format: Format,
    pub path: PathBuf,
}

impl Output {
    /// Redacts the report, and writes it everywhere that was asked for.
    pub fn write(&self, report: &impl Report) -> Result<(), Failure> {
        let report = report.redacted();
        let printed = print(&self.format.render(&report, self.screen));
        self.write_files(&report).and(printed)
    }

    /// `report` must be redacted.
    pub fn write_files(&self, report: &impl Report) -> Result<(), Failure> {
        if let Some(github) = &self.github {
            self.write_github(github, report);
        }
        let outcomes = self.files.iter().map(|file| {
            fs::write(
                &file.path,
                file.format.render(report, Screen { all_findings: self.screen.all_findings, ..FILE_SCREEN }),
            )
            .map_err(|error| file.failure(&error))
        });
        outcomes.fold(Ok(()), Result::and)
    }

    /// The user did not ask for these, so failing to write them does not change the verdict.
    fn write_github(&self, github: &GitHub, report: &impl Report) {
        let annotations = github::annotations(&report.checklist(), |is_transient| self.fail_on.counts(is_transient));
        // The runner reads both streams, and standard output must stay valid JSON or XML.
        let _ = match self.format {
            Format::Text => io::stdout().write_all(annotations.as_bytes()),
            _ => io::stderr().write_all(annotations.as_bytes()),
        };
        let Some(path) = &github.step_summary else { return };
        let summary = Format::Markdown.render(report, FILE_SCREEN) + "\n";
        let file = OpenOptions::new().append(true).create(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(summary.as_bytes())) {
            let _ = writeln!(io::stderr(), "warning: cannot write the step summary {}: {error}", path.display());
        }
    }
}

/// Writes to standard output. A closed pipe is no error, so that `| head` cannot change the verdict.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::cannot_check(
            format!("cannot write to standard output: {error}"),
            "check the free space where it is redirected",
        )),
        _ => Ok(()),
    }
}

pub fn print_failure(failure: &Failure) {
    let screen = super::flags::screen(clap::ColorChoice::Auto);
    let mut page = Page::new(Screen { color: screen.color && io::stderr().is_terminal(), ..screen });
    // A path or a URL must stay whole, so the terminal is left to wrap these.
    page.line(&format!(
        "{}: {}",
        page.paint(Tone::Bad, "error"),
        redact::text(&failure.message).replace('\n', "\n       ")
    ));
    page.line(&format!(
        "{}: {}",
        page.paint(Tone::Strong, " next"),
        redact::text(&failure.next_step).replace('\n', "\n       ")
    ));
    let _ = io::stderr().write_all(page.finish().as_bytes());
}

impl ReportFile {
    /// Makes the file's folder, and tries the file without changing it.
    pub fn check(&self) -> Result<(), Failure> {
        let try_writing = || {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            match fs::symlink_metadata(&self.path) {
                // Opening a pipe and closing it again would end its reader.
                Ok(_) if self.path.exists() && !self.path.is_file() && !self.path.is_dir() => Ok(()),
                Ok(_) => OpenOptions::new().append(true).create(true).open(&self.path).map(drop),
                Err(_) => fs::File::create_new(&self.path).and_then(|_| fs::remove_file(&self.path)),
            }
        };
        try_writing().map_err(|error| self.failure(&error)).map_err(|it| Failure::usage(it.message, it.next_step))
    }

    fn failure(&self, error: &io::Error) -> Failure {
        let message = format!("cannot write the report {}: {error}", self.path.display());
        Failure::cannot_check(message, "give --report a file that can be written")
    }
}
