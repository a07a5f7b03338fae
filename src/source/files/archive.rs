//! Streams the files out of gzip, tar and zip. Nothing is written to disk, and a name inside is only ever text.

mod damage;
mod gzip;
mod meter;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use tar::EntryType;
use zip::ZipArchive;
use zip::result::ZipError;

pub use self::damage::UntilDamage;
use self::gzip::Gzip;
use self::meter::{Allowance, Meter};
use super::error::ReadError;
use super::limits;

/// Enough of a file's start to tell how it is packed.
const MAGIC_LENGTH: usize = 512;
/// A longer part of a name is cut, as no file system would hold it.
const LONGEST_PART: usize = 255;

pub trait Visitor {
    /// Whether to open this member of an archive.
    fn wants(&mut self, path: &Path) -> bool;

    /// Takes content that is packed no further. A member's path starts with that of its archive.
    fn file(&mut self, path: &Path, content: &mut dyn Read) -> Result<(), ReadError>;

    /// A member could not be read. The others still are.
    fn problem(&mut self, path: &Path, error: ReadError);
}

#[derive(Clone, Copy, PartialEq)]
enum Packing {
    Gzip,
    Tar,
    Zip,
    Other,
}

impl Packing {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ if matches!(start.get(257..263), Some(b"ustar\0" | b"ustar ")) && start.contains(&0) => Some(Self::Tar),
            [0xfd, b'7', b'z', b'X', b'Z', ..]
            | [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', ..]
            | [b'7', b'z', 0xbc, 0xaf, ..]
            | [b'R', b'a', b'r', b'!', 0x1a, ..] => Some(Self::Other),
            _ => None,
        }
    }
}

/// Leaves a regular file at its start.
pub fn is_packed(file: &mut File) -> io::Result<bool> {
    packing_of(file).map(|packing| packing.is_some())
}

fn packing_of(file: &mut File) -> io::Result<Option<Packing>> {
    let start = start_of(file, MAGIC_LENGTH)?;
    file.rewind().map(|()| Packing::of(&start))
}

pub fn start_of(content: &mut dyn Read, length: usize) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    content.take(length as u64).read_to_end(&mut start).map(|_| start)
}

/// Hands the file to `visitor`, or if it is packed, what it holds.
pub fn read_file(path: &Path, mut file: File, visitor: &mut dyn Visitor) -> Result<(), ReadError> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return read_stream(path, &mut file, visitor);
    }
    let packing = packing_of(&mut file)?;
    if packing.is_none() {
        return visitor.file(path, &mut file);
    }
    limits::FILE.check(metadata.len())?;
    let unpacked = Meter::new(limits::UNPACKED);
    let mut unpacker = Unpacker::new(visitor, &unpacked);
    match packing {
        Some(Packing::Zip) => unpacker.zip(path, BufReader::new(file), Nesting::default().deeper()?),
        _ => unpacker.content(path, &mut BufReader::new(file), Nesting::default()),
    }
}

pub fn read_stream(path: &Path, stream: &mut dyn Read, visitor: &mut dyn Visitor) -> Result<(), ReadError> {
    read_stream_within(limits::UNPACKED, path, stream, visitor)
}

pub fn read_stream_within(
    limit: limits::Limit,
    path: &Path,
    stream: &mut dyn Read,
    visitor: &mut dyn Visitor,
) -> Result<(), ReadError> {
    let (packed, unpacked) = (Meter::new(limits::FILE), Meter::new(limit));
    Unpacker::new(visitor, &unpacked).content(path, &mut packed.counting(stream), Nesting::default())
}

/// One file on disk, with all that is nested in it.
struct Unpacker<'a> {
    visitor: &'a mut dyn Visitor,
    unpacked: &'a Meter,
    entries: usize,
    /// The most bytes that the list of a zip file may take.
    zip_directory: u64,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    layers: usize,
    /// The bytes of the zip files around this point that are held in memory.
    held: u64,
}

impl Nesting {
    fn deeper(self) -> Result<Self, ReadError> {
        if self.layers == limits::ARCHIVE_LAYERS {
            return Err(ReadError::TooMany { most: limits::ARCHIVE_LAYERS, of: "layers of archives and compression" });
        }
        Ok(Self { layers: self.layers + 1, ..self })
    }
}

impl<'a> Unpacker<'a> {
    fn new(visitor: &'a mut dyn Visitor, unpacked: &'a Meter) -> Self {
        Self { visitor, unpacked, entries: 0, zip_directory: limits::ZIP_DIRECTORY }
    }

    fn content(&mut self, path: &Path, content: &mut dyn Read, nesting: Nesting) -> Result<(), ReadError> {
        let start = start_of(content, MAGIC_LENGTH)?;
        let mut content = start.as_slice().chain(content);
        match Packing::of(&start) {
            None => self.visitor.file(path, &mut content),
            Some(Packing::Other) => Err(ReadError::Packed),
            Some(Packing::Gzip) => {
                self.content(path, &mut self.unpacked.counting(Gzip::new(content)), nesting.deeper()?)
            }
            Some(Packing::Tar) => self.tar(path, &mut content, nesting.deeper()?),
            // Its list of files is at its end.
            Some(Packing::Zip) => {
                let (nesting, mut whole) = (nesting.deeper()?, Vec::new());
                content.take(limits::HELD_ZIP.bytes - nesting.held + 1).read_to_end(&mut whole)?;
                let held = nesting.held + whole.len() as u64;
                limits::HELD_ZIP.check(held)?;
                self.zip(path, Cursor::new(whole), Nesting { held, ..nesting })
            }
        }
    }

    fn tar(&mut self, path: &Path, content: &mut dyn Read, nesting: Nesting) -> Result<(), ReadError> {
        // The library holds a long name whole, and takes an end between two entries for the proper one.
        let allowed = Cell::new(limits::TAR_HEADERS);
        let mut archive = tar::Archive::new(Allowance::without_end(&mut *content, &allowed));
        for entry in archive.entries().map_err(ReadError::of_unpacking)? {
            let mut entry = entry.map_err(ReadError::of_unpacking)?;
            self.count_entries(1)?;
            self.unpacked.check_room(entry.size())?;
            let (name, kind) = (entry.path_bytes().into_owned(), entry.header().entry_type());
            let stored = if kind.is_gnu_sparse() { entry.header().entry_size().unwrap_or(0) } else { entry.size() };
            allowed.set(stored.saturating_add(limits::TAR_HEADERS));
            match kind {
                EntryType::Regular | EntryType::Continuous if !name.ends_with(b"/") => {
                    self.member(path, &name, |this, path| this.content(path, &mut entry, nesting))?
                }
                EntryType::Symlink => {
                    let target = entry.link_name_bytes().unwrap_or_default();
                    self.member(path, &name, |_, _| Err(link(&name, &target)))?
                }
                EntryType::Link => self.member(path, &name, |_, _| Err(ReadError::Link { leads_out: false }))?,
                // A few bytes of it can stand for any number.
                EntryType::GNUSparse => self.member(path, &name, |_, _| Err(ReadError::Packed))?,
                _ => {}
            }
        }
        // Reading to the end also checks the sum of a gzip stream around it.
        loop {
            match start_of(content, 1 << 16)? {
                rest if rest.is_empty() => return Ok(()),
                rest if rest.iter().any(|byte| *byte != 0) => return Err(ReadError::Damaged),
                _ => {}
            }
        }
    }

    fn zip(&mut self, path: &Path, content: impl Read + Seek, nesting: Nesting) -> Result<(), ReadError> {
        // The library holds the list of files whole, before they can be counted.
        let allowed = Cell::new(self.zip_directory);
        let mut archive = ZipArchive::new(Allowance::new(content, &allowed)).map_err(of_zip)?;
        allowed.set(u64::MAX);
        self.count_entries(archive.len())?;
        self.unpacked.check_room(archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX))?;
        // A zip file that is cut short can end with a whole one that it holds, and the library would read that.
        if archive.offset() != 0 || archive.has_duplicate_names() {
            return Err(ReadError::Damaged);
        }
        archive.validate_header_consistency().map_err(of_zip)?;
        let mut names: Vec<(Vec<u8>, usize)> = archive.file_names_raw().map(<[u8]>::to_vec).zip(0..).collect();
        names.sort();
        for (name, index) in names.iter().filter(|(name, _)| !name.ends_with(b"/") && !name.ends_with(b"\\")) {
            self.member(path, name, |this, path| {
                let entry = archive.by_index(*index).map_err(of_zip)?;
                let is_link = entry.is_symlink();
                let mut content = this.unpacked.counting(Unpacking(entry));
                match is_link {
                    true => Err(link(name, &start_of(&mut content, 4096)?)),
                    false => this.content(path, &mut content, nesting),
                }
            })?;
        }
        Ok(())
    }

    /// Only a limit on the whole ends the reading.
    fn member(
        &mut self,
        archive: &Path,
        name: &[u8],
        read: impl FnOnce(&mut Self, &Path) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let mut parts = parts_of(name).filter(|part| part != "..");
        let inner: PathBuf = parts.by_ref().take(limits::FOLDER_DEPTH + 1).collect();
        let path = archive.join(if inner.as_os_str().is_empty() { Path::new("(unnamed)") } else { &inner });
        if !inner.iter().any(|part| super::entry::is_hidden(&part.to_string_lossy())) && self.visitor.wants(&path) {
            let outcome = if parts.next().is_some() { Err(ReadError::TooDeep) } else { read(self, &path) };
            self.count_entries(0).and_then(|()| self.unpacked.check_room(0))?;
            outcome.unwrap_or_else(|error| self.visitor.problem(&path, error));
        }
        Ok(())
    }

    fn count_entries(&mut self, more: usize) -> Result<(), ReadError> {
        self.entries = self.entries.saturating_add(more);
        match self.entries > limits::ARCHIVE_ENTRIES {
            true => Err(ReadError::TooMany { most: limits::ARCHIVE_ENTRIES, of: "entries in an archive" }),
            false => Ok(()),
        }
    }
}

/// The parts of an untrusted name, fit to print. Some Windows tools separate them with backslashes.
fn parts_of(name: &[u8]) -> impl Iterator<Item = String> {
    let parts = name.split(|byte| matches!(byte, b'/' | b'\\')).filter(|part| !matches!(*part, b"" | b"."));
    parts.map(|part| {
        let text = String::from_utf8_lossy(part).replace(char::is_control, "\u{fffd}");
        // A part that lost its end might be most of a secret, which redaction could not recognise.
        if part.len() > LONGEST_PART { "(a long name)".to_owned() } else { text }
    })
}

/// A link is never followed. What it leads to inside the archive is read under its own name.
fn link(name: &[u8], target: &[u8]) -> ReadError {
    let step = |depth: usize, part: String| match part.as_str() {
        ".." => depth.checked_sub(1),
        _ => (!super::entry::is_hidden(&part)).then_some(depth + 1),
    };
    let depth = parts_of(target).try_fold(parts_of(name).count().saturating_sub(1), step);
    ReadError::Link { leads_out: target.starts_with(b"/") || depth.is_none() }
}

fn of_zip(error: ZipError) -> ReadError {
    match error {
        ZipError::Io(error) => ReadError::of_unpacking(error),
        ZipError::UnsupportedArchive(_) | ZipError::CompressionMethodNotSupported(_) | ZipError::InvalidPassword => {
            ReadError::Packed
        }
        _ => ReadError::Damaged,
    }
}

/// A decompressor, whose complaints mean that the data is damaged.
struct Unpacking<R>(R);

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| ReadError::of_unpacking(error).into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use zip::write::SimpleFileOptions;

    use super::*;

    struct Count(u64);

    impl Visitor for Count {
        fn wants(&mut self, _: &Path) -> bool {
            true
        }

        fn file(&mut self, _: &Path, content: &mut dyn Read) -> Result<(), ReadError> {
            self.0 += io::copy(content, &mut io::sink())?;
            Ok(())
        }

        fn problem(&mut self, path: &Path, error: ReadError) {
            panic!("{} {error}", path.display());
        }
    }

    #[test]
    fn a_zip_file_is_held_to_the_limit_in_its_list_and_not_in_its_content() {
        let read = |files: usize, size: usize| {
            let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
            let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
            for number in 0..files {
                writer.start_file(number.to_string(), stored).unwrap();
                writer.write_all(&vec![b'x'; size]).unwrap();
            }
            let (mut count, unpacked) = (Count(0), Meter::new(limits::UNPACKED));
            let mut unpacker = Unpacker { zip_directory: 16 << 10, ..Unpacker::new(&mut count, &unpacked) };
            unpacker.zip(Path::new("a.zip"), writer.finish().unwrap(), Nesting::default()).map(|()| count.0)
        };
        assert_eq!(read(2, 100_000).unwrap(), 200_000);
        assert!(matches!(read(1000, 1), Err(ReadError::Damaged)));
    }
}
