//! Notebooks run by papermill, nbconvert or nbclient.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[CELL_ERROR, KERNEL_MISSING, KERNEL_DIED, NOT_FOUND];

pub const CELL_ERROR: Cause = Cause {
    id: "notebook.cell-error",
    reason: "NotebookFailed",
    meaning: "A cell raised an exception or timed out.",
    retry: Retry::Futile("the same code and input raise the same error"),
    remedy: "Fix the cell.",
};

pub const KERNEL_MISSING: Cause = Cause {
    id: "notebook.kernel-missing",
    reason: "NotebookFailed",
    meaning: "The image lacks the kernel that the notebook names.",
    retry: Retry::Futile("the image still lacks that kernel"),
    remedy: "Run with a kernel that the image has, or install it.",
};

pub const KERNEL_DIED: Cause = Cause {
    id: "notebook.kernel-died",
    reason: "NotebookFailed",
    meaning: "The kernel process died, most often for lack of memory or in native code.",
    retry: Retry::Unclear("a kernel that ran out of memory would die again"),
    remedy: "Raise the memory limit, or find the native call that crashes.",
};

pub const NOT_FOUND: Cause = Cause {
    id: "notebook.not-found",
    reason: "NotebookFailed",
    meaning: "The notebook is not at the given path.",
    retry: Retry::Futile("the path is still wrong"),
    remedy: "Correct the notebook's path, or the git ref.",
};
