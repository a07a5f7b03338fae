//! Carries decisions out. Every write that nbv makes is made here.
//!
//! The executor is crash-only: an attempt is journaled before its first write, and whatever cuts it short,
//! be it an error, a signal, the deadline or SIGKILL, the same `settle` finishes it or gives it back.

mod act;
mod build;
mod console;
mod engine;
mod finish;
mod halt;
mod intake;
mod interrupt;
mod journal;
mod ledger;
mod observe;
mod preflight;
mod recycle;
mod remove;
mod replace;
mod rerun;
mod session;

pub use console::Console;
pub use intake::Intake;
pub use session::{Ending, Session, Settings};
