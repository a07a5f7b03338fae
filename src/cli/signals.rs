//! Turns signals into a recovery's two ways to end.

use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use tokio_util::sync::CancellationToken;

/// `timeout` and some CI runners signal a process, and then its group.
const SAME_SIGNAL: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
enum Signal {
    /// Ctrl-C or SIGTERM.
    Interrupt,
    #[cfg_attr(not(unix), allow(dead_code))]
    Hangup,
}

/// From here on, no such signal ends the process by itself. The first cancels `stop`, and a second interrupt
/// `abort`. A hangup never does that: a closing terminal sends several, and no one is left to run nbv again.
pub fn listen(stop: CancellationToken, abort: CancellationToken) {
    let mut signals = signals();
    tokio::spawn(async move {
        let mut first_interrupt = None;
        while let Some(signal) = signals.next().await {
            stop.cancel();
            if signal == Signal::Interrupt && first_interrupt.get_or_insert_with(Instant::now).elapsed() > SAME_SIGNAL {
                return abort.cancel();
            }
        }
    });
}

#[cfg(unix)]
fn signals() -> BoxStream<'static, Signal> {
    use tokio::signal::unix::{SignalKind, signal};
    let hangup = (!ignores_hangups()).then_some((SignalKind::hangup(), Signal::Hangup));
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].map(|kind| (kind, Signal::Interrupt));
    let streams = kinds.into_iter().chain(hangup).filter_map(|(kind, meaning)| {
        let mut received = signal(kind).ok()?;
        Some(stream::poll_fn(move |context| received.poll_recv(context)).map(move |()| meaning).boxed())
    });
    stream::select_all(streams).boxed()
}

/// Under `nohup` a recovery is meant to go on, and a handler would undo that. Only Linux shows, in /proc, that
/// SIGHUP is ignored.
#[cfg(unix)]
fn ignores_hangups() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|ignored| ignored & 1 != 0)
}

#[cfg(not(unix))]
fn signals() -> BoxStream<'static, Signal> {
    stream::unfold((), async |()| tokio::signal::ctrl_c().await.ok().map(|()| (Signal::Interrupt, ()))).boxed()
}
