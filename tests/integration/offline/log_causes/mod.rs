//! Causes that a log shows.
