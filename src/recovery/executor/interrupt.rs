//! Ctrl-C and SIGTERM. The first asks a recovery to wind up, and the second stops waiting for that.

use tokio::sync::watch;

pub struct Interrupts(watch::Receiver<u32>);

impl Interrupts {
    /// From here on, neither signal ends the process by itself.
    pub fn listen() -> Self {
        let (count, counted) = watch::channel(0);
        count_signals(count);
        Self(counted)
    }

    /// Ends once more than `earlier` signals have come.
    pub async fn after(&self, earlier: u32) {
        if self.0.clone().wait_for(|&count| count > earlier).await.is_err() {
            std::future::pending().await
        }
    }

    pub fn count(&self) -> u32 {
        *self.0.borrow()
    }
}

#[cfg(unix)]
fn count_signals(count: watch::Sender<u32>) {
    use tokio::signal::unix::{SignalKind, signal};
    for mut signals in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().flat_map(signal) {
        let count = count.clone();
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                count.send_modify(|count| *count += 1);
            }
        });
    }
}

#[cfg(not(unix))]
fn count_signals(count: watch::Sender<u32>) {
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            count.send_modify(|count| *count += 1);
        }
    });
}
