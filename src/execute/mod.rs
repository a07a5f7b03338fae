//! Carries plans out. Every write that nbv makes is made here.
//!
//! An attempt is in the journal before its first write. Whatever cuts it short, be it an error, a signal, the
//! deadline or SIGKILL, the same `settle` finishes it or takes it off the count.
//!
//! A bare pod that a drain or a preemption is deleting goes whatever nbv does. So it gets no backoff, no earlier claim
//! and no second look, and its delete counts as sent from the moment that the attempt is in the journal.

mod absence;
mod annotations;
mod attempt;
mod context;
mod delete;
mod dependents;
mod ending;
mod environment;
mod error;
mod executor;
mod finish;
mod journal;
mod observe;
mod operations;
mod permissions;
mod preflight;
mod propose;
mod save;
mod seen;
mod session;
mod unfinished;

pub use ending::Ending;
pub use environment::{Approver, Environment, Observer};
pub use journal::JournalStore;
pub use session::{Session, Settings};
pub use unfinished::Unfinished;
