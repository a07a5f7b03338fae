//! Runs the binary in an empty environment, so that it can never find the user's kubeconfig.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::repository;

pub struct Nbv(pub Command);

pub struct Outcome {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The nbv under test.
pub fn program() -> String {
    std::env::var("NBV_TEST_PROGRAM").unwrap_or_else(|_| env!("CARGO_BIN_EXE_nbv").to_owned())
}

/// `words` is split as a shell would split it. Relative paths start at the repository.
pub fn nbv(words: &str) -> Nbv {
    let mut command = Command::new(program());
    command.env_clear().env("HOME", "/nonexistent").env("COLUMNS", "80").current_dir(repository(""));
    command.args(shlex::split(words).unwrap()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Nbv(command)
}

impl Nbv {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn file(self, path: impl AsRef<Path>) -> Self {
        self.arg("-f").arg(path.as_ref())
    }

    pub fn spawn(mut self) -> Child {
        self.0.spawn().unwrap()
    }

    pub fn run(self) -> Outcome {
        Outcome::of(self.spawn())
    }

    pub fn run_with_input(mut self, input: impl AsRef<[u8]>) -> Outcome {
        self.0.stdin(Stdio::piped());
        let mut child = self.spawn();
        // nbv may refuse the input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Outcome::of(child)
    }
}

impl Outcome {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let outcome =
            Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) };
        assert!(!outcome.stderr.contains("panicked at"), "{outcome}");
        outcome
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self}");
        self
    }

    /// Looks in both streams, and ignores where lines were wrapped.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let unwrapped = format!("{} {}", self.stdout, self.stderr).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(text), "expected {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{self}"))
    }

    /// The cause of each finding in a JSON report.
    #[track_caller]
    pub fn causes(&self) -> Vec<String> {
        let report = self.json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["cause"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {}\n--- stdout\n{}--- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}

/// Reads a running nbv's standard error up to the first line that has `text`.
#[track_caller]
pub fn await_stderr(child: &mut Child, text: &str) {
    let mut seen = Vec::new();
    // Byte by byte, so that nothing after that line is lost in a buffer.
    while !(seen.ends_with(b"\n") && String::from_utf8_lossy(&seen).contains(text)) {
        let mut byte = [0];
        let read = std::io::Read::read(child.stderr.as_mut().unwrap(), &mut byte).unwrap();
        assert_eq!(read, 1, "nbv ended without saying {text:?}:\n{}", String::from_utf8_lossy(&seen));
        seen.extend(byte);
    }
}
