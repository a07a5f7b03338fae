//! Containers whose program never ran.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[COMMAND_NOT_FOUND, NOT_EXECUTABLE, FAILED];

pub const COMMAND_NOT_FOUND: Cause = Cause {
    id: "start.command-not-found",
    reason: "RunContainerError",
    meaning: "The command is not in the image, or not on its PATH.",
    retry: Retry::Futile("the image still lacks the command"),
    remedy: "Correct `command`, or use an image that has it.",
};

pub const NOT_EXECUTABLE: Cause = Cause {
    id: "start.not-executable",
    reason: "RunContainerError",
    meaning: "The command exists, but cannot be executed.",
    retry: Retry::Futile("the file is still not executable"),
    remedy: "Give the file its execute bit, or run it through its interpreter.",
};

pub const FAILED: Cause = Cause {
    id: "start.failed",
    reason: "RunContainerError",
    meaning: "The container runtime could not create or start the container, for a reason other than its command.",
    retry: Retry::Unclear("it depends on the runtime's message"),
    remedy: "Read the quoted message, and check the node's runtime.",
};
