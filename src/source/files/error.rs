//! Why a file could not be read, and what to do about it.

use std::io;

use super::limits::{HELD_ZIP, Limit, UNPACKED};
use crate::failure::Failure;

const UNPACK: &str = "unpack it, and pass the file or folder inside";
const SAVE_AGAIN: &str = "save it with `kubectl get pods,events -o json` or `kubectl describe pod`";

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot be read: {0}")]
    Io(io::Error),
    #[error("is not valid {format} at line {line}: {problem}")]
    Malformed { format: &'static str, line: usize, problem: String },
    #[error("has an object at line {line} that lacks its start, or is behind a prefix that nbv cannot remove")]
    LacksStart { line: usize },
    #[error("is cut short: the object at line {line} lacks its end")]
    LacksEnd { line: usize },
    #[error("is past the limit of {} MiB for {}", .0.mebibytes(), .0.of)]
    TooLarge(Limit),
    #[error("is past a limit for YAML at line {line}: {problem}")]
    TooComplex { line: usize, problem: String },
    #[error("is a snapshot that this version of nbv cannot read: {0}")]
    Snapshot(String),
    #[error("is not text, or is UTF-16 without a byte-order mark")]
    Binary,
    #[error("is encrypted, or packed in a way that nbv does not read")]
    Packed,
    #[error("is cut short or corrupt")]
    Damaged,
    #[error("is past the limit of {most} {of}")]
    TooMany { most: usize, of: &'static str },
    #[error("is nested too deeply")]
    TooDeep,
    /// `leads_out` unless what it leads to is read anyway.
    #[error("is a link, which nbv does not follow")]
    Link { leads_out: bool },
    #[error("holds {0} files, and a log is one")]
    NotOneLog(usize),
    #[error("holds no Kubernetes object, and no sign of failure in {0}")]
    NoSign(String),
    #[error("holds no Kubernetes object")]
    NoObjects,
}

/// A reader can only fail with an `io::Error`, so one of ours travels inside it.
impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> Self {
        Self::other(error)
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl ReadError {
    /// The libraries' own messages are dropped, because they quote the damaged bytes.
    pub fn of_unpacking(error: io::Error) -> Self {
        match error.into() {
            Self::Io(error) if error.kind() == io::ErrorKind::Unsupported => Self::Packed,
            Self::Io(error) if error.raw_os_error().is_none() || error.kind() == io::ErrorKind::InvalidInput => {
                Self::Damaged
            }
            error => error,
        }
    }

    pub fn in_file(self, name: &str) -> Failure {
        let next_step = match self {
            Self::Io(_) => "check the path and its permissions".to_owned(),
            Self::Malformed { .. } => format!("repair that line, or {SAVE_AGAIN}"),
            Self::LacksStart { .. } | Self::LacksEnd { .. } => SAVE_AGAIN.to_owned(),
            Self::TooLarge(limit) if [UNPACKED, HELD_ZIP].contains(&limit) => UNPACK.to_owned(),
            Self::TooMany { .. } | Self::TooDeep | Self::Link { .. } => UNPACK.to_owned(),
            Self::Damaged => "download or copy it again; if tar or unzip can unpack it, pass the folder".to_owned(),
            Self::NotOneLog(_) => "pipe the one log to --log CONTAINER=-, as with `unzip -p` or `tar -xO`".to_owned(),
            Self::TooLarge(_) | Self::TooComplex { .. } => "save one namespace at a time, with -o json".to_owned(),
            Self::Snapshot(_) => "upgrade nbv to the version that wrote it".to_owned(),
            Self::Packed => format!("{UNPACK}; nbv itself reads gzip, tar and zip"),
            Self::Binary => format!("convert it to UTF-8, as with `iconv -f UTF-16LE -t UTF-8`, or {SAVE_AGAIN}"),
            Self::NoObjects | Self::NoSign(_) => SAVE_AGAIN.to_owned(),
        };
        Failure::cannot_check(format!("{name} {self}"), next_step)
    }
}

/// The message without its position, which counts from the start of a fragment. serde_json has no call for that.
pub fn without_position(error: &serde_json::Error) -> String {
    let (message, position) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
    message.strip_suffix(&position).unwrap_or(&message).to_owned()
}
