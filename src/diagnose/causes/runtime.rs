//! Programs that started and then failed.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[
    OOM_KILLED,
    GPU_OUT_OF_MEMORY,
    SHM_EXHAUSTED,
    PEER_LOST,
    PROBE_KILLED,
    NOT_READY,
    MISSING_DEPENDENCY,
    DEADLINE_EXCEEDED,
    APP_ERROR,
    EXITED,
    HOOK_FAILED,
];

pub const OOM_KILLED: Cause = Cause {
    id: "runtime.oom-killed",
    reason: "OOMKilled",
    meaning: "The kernel killed the container for using more memory than it may.",
    retry: Retry::Futile("it would meet the same memory limit"),
    remedy: "Raise the memory limit, or use less memory.",
};

pub const GPU_OUT_OF_MEMORY: Cause = Cause {
    id: "runtime.gpu-out-of-memory",
    reason: "Error",
    meaning: "The program ran out of GPU memory. The container's memory limit plays no part.",
    retry: Retry::Futile("the same model and batch need the same GPU memory"),
    remedy: "Use a smaller batch or model, or a larger GPU.",
};

pub const SHM_EXHAUSTED: Cause = Cause {
    id: "runtime.shm-exhausted",
    reason: "Error",
    meaning: "The program ran out of shared memory. `/dev/shm` is 64Mi unless a volume replaces it.",
    retry: Retry::Futile("/dev/shm stays the same size"),
    remedy: "Mount an `emptyDir` with `medium: Memory` at `/dev/shm`.",
};

pub const PEER_LOST: Cause = Cause {
    id: "runtime.peer-lost",
    reason: "Error",
    meaning: "A rank of a distributed job lost a peer, or never met it (NCCL, Gloo, MPI or a rendezvous).",
    retry: Retry::Helps("that depends on why the peer went away"),
    remedy: "Diagnose the whole job: the rank that failed first has the cause.",
};

pub const PROBE_KILLED: Cause = Cause {
    id: "runtime.probe-killed",
    reason: "CrashLoopBackOff",
    meaning: "The kubelet killed the container because its liveness or startup probe failed.",
    retry: Retry::Futile("the kubelet already restarts it, under the same probe"),
    remedy: "Fix what the probe checks, or give it more time.",
};

pub const NOT_READY: Cause = Cause {
    id: "runtime.not-ready",
    reason: "NotReady",
    meaning: "The container runs, but its readiness probe has failed for 30 s past its initial delay.",
    retry: Retry::Unclear("it may yet become ready by itself"),
    remedy: "Check the probe's port and path, and what the program waits for.",
};

pub const MISSING_DEPENDENCY: Cause = Cause {
    id: "runtime.missing-dependency",
    reason: "Error",
    meaning: "The program cannot load a module, package or shared library.",
    retry: Retry::Futile("the image still lacks it"),
    remedy: "Install the dependency in the image.",
};

pub const DEADLINE_EXCEEDED: Cause = Cause {
    id: "runtime.deadline-exceeded",
    reason: "DeadlineExceeded",
    meaning: "The workload ran past its deadline and was stopped.",
    retry: Retry::Futile("it would meet the same deadline"),
    remedy: "Raise the deadline, or find out what is slow.",
};

pub const APP_ERROR: Cause = Cause {
    id: "runtime.app-error",
    reason: "Error",
    meaning: "The program exited with an error that nothing else explains.",
    retry: Retry::Futile("nothing suggests that it would end differently"),
    remedy: "Read the container's log.",
};

pub const EXITED: Cause = Cause {
    id: "runtime.exited",
    reason: "CrashLoopBackOff",
    meaning: "The program exits successfully, but `restartPolicy: Always` expects it to keep running.",
    retry: Retry::Futile("the program would finish again"),
    remedy: "Keep the program in the foreground, or run it as a Job.",
};

pub const HOOK_FAILED: Cause = Cause {
    id: "runtime.hook-failed",
    reason: "CrashLoopBackOff",
    meaning: "The container's `postStart` hook failed, so the kubelet killed it.",
    retry: Retry::Futile("the same hook runs again"),
    remedy: "Fix the hook.",
};
