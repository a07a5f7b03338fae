//! Use cases: a request in, a report out. Nothing here knows of flags, a terminal, signals or the environment.

pub mod recover;
#[cfg(test)]
mod tests;
