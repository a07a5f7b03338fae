//! Containers' logs from `--log` and from dumps. Only a log's end is ever read or kept.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::error::ReadError;
use super::input::{Input, decoded};
use super::limits::{self, LOG_LINE, LOG_TAIL};
use super::{STDIN, name_of};
use crate::failure::{Failure, closest};
use crate::model::Pod;
use crate::snapshot::{Evidence, LogSource, LogTail};
use crate::words;

/// `[POD/]CONTAINER=FILE`.
pub struct LogFlag<'a> {
    pod: Option<&'a str>,
    container: &'a str,
    pub path: &'a Path,
}

impl<'a> LogFlag<'a> {
    pub fn parse(flag: &'a str) -> Result<Self, Failure> {
        let (place, path) =
            flag.split_once('=').filter(|(place, path)| !place.is_empty() && !path.is_empty()).ok_or_else(|| {
                Failure::usage(format!("--log {flag} does not say whose log it is"), "write --log [POD/]CONTAINER=FILE")
            })?;
        let (pod, container) = place.split_once('/').map_or((None, place), |(pod, container)| (Some(pod), container));
        Ok(Self { pod, container, path: Path::new(path) })
    }

    /// The log replaces any that the files hold for that container.
    pub fn attach(&self, evidence: &mut Evidence) -> Result<(), Failure> {
        let sources: Vec<LogSource> =
            self.pods(evidence)?.into_iter().map(|pod| LogSource::of(pod, self.container, false)).collect();
        let tail = read_file(self.path).map_err(|error| error.in_file(&name_of(self.path)))?;
        for source in sources {
            evidence.logs.retain(|log| LogSource { previous: false, ..log.source.clone() } != source);
            evidence.logs.push(LogTail { source, ..tail.clone() });
        }
        Ok(())
    }

    /// Without a pod's name, the log is that of the one pod, or one owner's replicas, whose container failed.
    fn pods<'e>(&self, evidence: &'e Evidence) -> Result<Vec<&'e Pod>, Failure> {
        let mut pods: Vec<&Pod> = evidence.pods.iter().collect();
        pods.retain(|pod| {
            self.pod.is_none_or(|name| pod.metadata.name == name) && containers(pod).any(|name| name == self.container)
        });
        narrow(&mut pods, |pod| evidence.selection.selects(crate::model::Kind::POD, &pod.metadata));
        narrow(&mut pods, |pod| has_failed(pod, self.container));
        let first = pods.first().ok_or_else(|| self.matches_nothing(evidence))?;
        let is_replica = |pod: &&Pod| pod.metadata.owner().is_some() && pod.metadata.owner() == first.metadata.owner();
        if pods.len() == 1 || pods.iter().all(is_replica) {
            return Ok(pods);
        }
        let names = words::some_of(pods.iter().map(|pod| pod.subject()), 3);
        let flag = format!("--log {}/{}={}", first.metadata.name, self.container, self.path.display());
        let next_step =
            if self.pod.is_some() { "choose one with -n".to_owned() } else { format!("name the pod, as in {flag}") };
        Err(Failure::usage(format!("the log of container {} could belong to {names}", self.container), next_step))
    }

    fn matches_nothing(&self, evidence: &Evidence) -> Failure {
        let named = || evidence.pods.iter().filter(|pod| self.pod.is_none_or(|name| pod.metadata.name == name));
        let (noun, wanted, mut known): (_, _, Vec<&str>) = match self.pod {
            Some(pod) if named().next().is_none() => {
                ("pod", pod, evidence.pods.iter().map(|pod| &*pod.metadata.name).collect())
            }
            _ => ("container", self.container, named().flat_map(containers).collect()),
        };
        known.sort_unstable();
        known.dedup();
        let next_step = match closest(wanted, known.iter().copied()) {
            Some(close) => format!("did you mean {close}?"),
            None if known.is_empty() => "add the pod to the input with -f".to_owned(),
            None => format!("name one of: {}", words::some_of(known, 6)),
        };
        Failure::usage(format!("--log names {noun} {wanted}, which is not in the input"), next_step)
    }
}

/// Keeps the pods that pass `test`, unless none does.
fn narrow(pods: &mut Vec<&Pod>, test: impl Fn(&Pod) -> bool) {
    if pods.iter().any(|pod| test(pod)) {
        pods.retain(|pod| test(pod));
    }
}

fn containers(pod: &Pod) -> impl Iterator<Item = &str> {
    pod.spec
        .all_containers()
        .map(|container| &*container.name)
        .chain(pod.status.all_containers().map(|status| &*status.name))
}

fn has_failed(pod: &Pod, container: &str) -> bool {
    let statuses = pod.status.all_containers().filter(|status| status.name == container);
    let mut endings = statuses.flat_map(|status| [&status.state.terminated, &status.last_state.terminated]).flatten();
    endings.any(|ended| ended.exit_code != 0)
}

/// The end of a log file, not yet tied to a container.
pub fn read_file(path: &Path) -> Result<LogTail, ReadError> {
    let mut tail = Tail::default();
    if path == Path::new(STDIN) {
        tail.read(io::stdin().lock())?;
        return Ok(tail.finish(LogSource::default()));
    }
    let mut file = File::open(path)?;
    // The first bytes give the encoding. An even offset keeps UTF-16 aligned.
    let mut start = Vec::new();
    let skipped = file.metadata()?.len().saturating_sub(4 * LOG_TAIL as u64) & !1;
    if skipped > 0 {
        file.by_ref().take(4).read_to_end(&mut start)?;
        file.seek(SeekFrom::Start(skipped))?;
        tail.is_cut = true;
    }
    tail.read(start.as_slice().chain(file))?;
    Ok(tail.finish(LogSource::default()))
}

/// Whose log starts after this line of `kubectl cluster-info dump`.
pub fn dumped_source(line: &str) -> Option<LogSource> {
    let place = line.strip_prefix("==== START logs for container ")?.strip_suffix(" ====")?;
    let (container, pod) = place.split_once(" of pod ")?;
    let (namespace, pod) = pod.split_once('/')?;
    Some(LogSource { namespace: namespace.into(), pod: pod.into(), container: container.into(), previous: false })
}

pub fn read_dumped(source: LogSource, input: &mut Input) -> Result<LogTail, ReadError> {
    let mut tail = Tail::default();
    loop {
        let line = input.take_line(LOG_TAIL)?;
        // A log without a final newline shares its last line with the marker.
        let marker = memchr::memmem::find(line, b"==== END logs for container ");
        tail.push(&line[..marker.unwrap_or(line.len())]);
        if marker.is_some() || line.is_empty() {
            return Ok(tail.finish(source));
        }
    }
}

#[derive(Default)]
struct Tail {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Tail {
    fn read(&mut self, reader: impl Read) -> Result<(), ReadError> {
        let mut input = Input::new(decoded(reader)?.take(limits::FILE.bytes + 1));
        while input.extend()? {
            self.push(input.take(input.unread().len()));
        }
        Ok(())
    }

    fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        if self.bytes.len() > 2 * LOG_TAIL {
            self.cut();
        }
    }

    fn cut(&mut self) {
        let excess = self.bytes.len().saturating_sub(LOG_TAIL);
        self.is_cut |= excess > 0;
        self.bytes.drain(..excess);
    }

    fn finish(mut self, source: LogSource) -> LogTail {
        self.cut();
        let text = String::from_utf8_lossy(&self.bytes);
        // A line that lost its start may be the rest of a secret, which redaction could not recognise.
        let partial = text.trim_end().find('\n').or_else(|| text.trim_end().find(' ')).filter(|_| self.is_cut);
        let lines = text[partial.map_or(0, |end| end + 1)..].split_inclusive('\n');
        LogTail { source, text: lines.map(shortened).collect(), truncated: self.is_cut }
    }
}

/// Cuts between words, for the same reason.
fn shortened(line: &str) -> String {
    if line.len() <= LOG_LINE {
        return line.to_owned();
    }
    let head = &line[..line.floor_char_boundary(LOG_LINE / 2)];
    let tail = &line[line.ceil_char_boundary(line.len() - LOG_LINE / 2)..];
    let head = head.rsplit_once([' ', '\r']).map_or(head, |(words, _)| words);
    let tail = tail.split_once([' ', '\r']).map_or(tail, |(_, words)| words);
    format!("{head} [{} bytes cut] {tail}", line.len() - head.len() - tail.len())
}
