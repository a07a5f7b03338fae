//! The sizes past which input is refused or cut. docs/limits.md states them for users.

use super::error::ReadError;

const MIB: u64 = 1024 * 1024;

pub const FILE: Limit = Limit { bytes: 4096 * MIB, of: "a file" };
/// The API server refuses objects above 3 MiB, but indenting can make one several times larger.
pub const OBJECT: Limit = Limit { bytes: 16 * MIB, of: "one object" };
pub const LINE: Limit = Limit { bytes: 4 * MIB, of: "one line of YAML or text" };
/// Unlike JSON, a YAML document is held whole. The limit also applies once its aliases are expanded.
pub const YAML_DOCUMENT: Limit = Limit { bytes: 256 * MIB, of: "one YAML document" };
/// A must-gather is mostly logs, which are read through and not kept.
pub const UNPACKED: Limit = Limit { bytes: 16_384 * MIB, of: "what one archive unpacks to" };
pub const HELD_ZIP: Limit = Limit { bytes: 256 * MIB, of: "a zip file in a pipe or in another archive" };
pub const GATHERED_LOGS: Limit = Limit { bytes: 1024 * MIB, of: "the ends of the logs in one folder or archive" };

pub const MANIFESTS: Limit = Limit { bytes: 32 * MIB, of: "one file of manifests" };
/// Each takes a few requests.
pub const MANIFEST_OBJECTS: usize = 2_000;

pub const ARCHIVE_ENTRIES: usize = 200_000;
/// A `.tar.gz` is two.
pub const ARCHIVE_LAYERS: usize = 6;
/// The headers of one entry, with its long name.
pub const TAR_HEADERS: u64 = MIB;
pub const ZIP_DIRECTORY: u64 = 128 * MIB;

pub const YAML_DEPTH: usize = 64;
pub const YAML_ALIASES: usize = 50_000;
/// How much text a document's aliases may add to it.
pub const YAML_EXPANSION: usize = 16 * MIB as usize;
pub const FOLDER_DEPTH: usize = 16;

/// How much is kept of the end of a file's text that is no whole object.
pub const FRAGMENTS: usize = 8 * MIB as usize;

/// How much of a log's end is kept.
pub const LOG_TAIL: usize = 256 * 1024;
/// A longer line of a log loses its middle.
pub const LOG_LINE: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub bytes: u64,
    pub of: &'static str,
}

impl Limit {
    pub fn check(self, bytes: u64) -> Result<(), ReadError> {
        if bytes > self.bytes { Err(ReadError::TooLarge(self)) } else { Ok(()) }
    }

    pub fn mebibytes(self) -> u64 {
        self.bytes / MIB
    }
}
