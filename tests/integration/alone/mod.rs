//! Tests that disturb the whole lab, and so run one at a time after the others.

mod api_restart;
mod huge_log;
