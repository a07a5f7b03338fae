//! What training jobs run out of, and ranks that lose each other.

use crate::rules::log::Log;
use crate::rules::{Cause, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::Phrases;

pub const ALL: &[Cause] = &[GPU_OUT_OF_MEMORY, SHM_EXHAUSTED, PEER_LOST];

pub const GPU_OUT_OF_MEMORY: Cause = Cause {
    id: "runtime.gpu-out-of-memory",
    reason: "Error",
    meaning: "The program ran out of GPU memory. The container's memory limit plays no part.",
    retry: Retry::Futile("the same model and batch need the same GPU memory"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Use a smaller batch or model, or a larger GPU.",
};

pub const SHM_EXHAUSTED: Cause = Cause {
    id: "runtime.shm-exhausted",
    reason: "Error",
    meaning: "The program ran out of shared memory. `/dev/shm` is 64Mi unless a volume replaces it.",
    retry: Retry::Futile("/dev/shm stays the same size"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Mount an `emptyDir` with `medium: Memory` at `/dev/shm`.",
};

pub const PEER_LOST: Cause = Cause {
    id: "runtime.peer-lost",
    reason: "Error",
    meaning: "A rank of a distributed job lost a peer, or never met it (NCCL, Gloo, MPI or a rendezvous).",
    retry: Retry::Helps("that depends on why the peer went away"),
    stage: Stage::Consequence,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Diagnose the whole job: the rank that failed first has the cause.",
};

const GPU_SIGNS: Phrases = &[
    "cuda out of memory",
    "hip out of memory",
    "cuda error: out of memory",
    "cuda_error_out_of_memory",
    "cudaerrormemoryallocation",
    "hiperroroutofmemory",
    "cublas_status_alloc_failed",
    "cudnn_status_alloc_failed",
    "torch.outofmemoryerror",
    "cuda*outofmemoryerror",
    "cuda*out of memory",
    "gpu*out of memory",
    "out of memory*gpu*",
    "oom when allocating tensor*gpu*",
    "resource_exhausted: out of memory",
    "resource exhausted: out of memory",
    "failed to allocate * on device ordinal",
    "no available memory for the cache blocks",
    "free memory on device * is less than",
    "increas* `gpu_memory_utilization`",
    "would exceed memory (size=",
];
const SHM_SIGNS: Phrases = &[
    "out of shared memory",
    "insufficient shared memory",
    "unable to write to file </torch_",
    "unable to allocate shared memory",
    "killed by signal: bus error",
    "bus error encountered in worker",
    "error while creating shared memory segment",
    "failed to extend /dev/shm",
    "could not resize shared memory segment",
    "no space left on device*/dev/shm",
    "/dev/shm*no space left on device",
];
pub const PEER_SIGNS: Phrases = &[
    "collective operation timeout",
    "ncclremoteerror",
    "ncclsystemerror",
    "nccl error*unhandled system error",
    "nccl communicator was aborted",
    "remote process exited",
    "nccl warn*connect*",
    "connection closed by peer",
    "*gloo*connection reset by peer",
    "*gloo*timed out",
    "*gloo*connection refused",
    "connectfullmesh failed",
    "rendezvousconnectionerror",
    "rendezvoustimeouterror",
    "rendezvousclosederror",
    "distnetworkerror: *connect*",
    "distnetworkerror: *failed to recv",
    "distnetworkerror: *broken pipe",
    "diststoreerror: *timeout*",
    "diststoreerror: *timed out",
    "client socket has timed out",
    "client socket has failed to connect",
    "timed out initializing process group",
    "runtimeerror: socket timeout",
    "has lost communication with a remote daemon",
    "unable to reliably start one or more daemons",
    "horovod has been shut down",
];

/// These say that a peer is gone only when the code that talks to peers raised them.
const SOCKET_SIGNS: Phrases = &["connection reset", "connection refused", "broken pipe", "timed out", "*timeout*"];

/// These kill a rank in ways that its peers, and NCCL itself, report as a lost connection.
pub fn explain_exhaustion(cx: &RuleContext, log: &Log) -> Option<Finding> {
    let is_consequence = log.in_ending(PEER_SIGNS).is_some() || log.in_ending(&["dataloader worker*"]).is_some();
    let find = |signs| if is_consequence { log.anywhere(signs) } else { log.in_ending(signs) };
    // PostgreSQL's "out of shared memory" is about its lock table.
    if let Some(line) = find(SHM_SIGNS).filter(|line| !line.says(&["error:  out of shared memory"])) {
        let finding = Finding::new(SHM_EXHAUSTED, format!("{} ran out of shared memory in /dev/shm", cx.who()));
        return Some(
            finding
                .quoting(log.evidence(line))
                .advise("mount an emptyDir with `medium: Memory` at /dev/shm, or use fewer loader workers"),
        );
    }
    let line = find(GPU_SIGNS)?;
    let finding =
        Finding::new(GPU_OUT_OF_MEMORY, format!("{} ran out of GPU memory", cx.who())).quoting(log.evidence(line));
    Some(finding.advise(
        "use a smaller batch or model, lower precision or a larger GPU; raising the memory limit will not help",
    ))
}

pub fn explain_lost_peer(cx: &RuleContext, log: &Log) -> Option<Finding> {
    let line = match log.final_error().filter(|line| line.exception().is_some()) {
        Some(raised) if raised.says(SOCKET_SIGNS) && log.was_raised_in(&["torch/distributed/", "horovod/"]) => raised,
        // Another rank in the same container may have raised the error that started it.
        Some(raised) if !raised.says(PEER_SIGNS) && !raised.says(&["*nccl*", "distbackenderror"]) => return None,
        _ => log.in_ending(PEER_SIGNS)?,
    };
    let finding =
        Finding::new(PEER_LOST, format!("{} lost contact with another rank", cx.who())).quoting(log.evidence(line));
    let workload =
        cx.pod.and_then(|pod| cx.snapshot.top_owner(&pod.metadata)).filter(|owner| owner.known_kind().is_some());
    let target = workload.map_or("pods".to_owned(), |owner| format!("{}/{}", owner.noun(), owner.name));
    Some(finding.suggest("find the rank that failed first:", cx.kubectl().nbv("diagnose", &[&target])))
}

/// torchrun exits with 1 whatever happened, and only its summary shows that a worker died by a signal.
pub fn explain_killed_worker(cx: &RuleContext, log: &Log) -> Option<Finding> {
    let line = log.in_ending(&["signal 9 (sigkill) received", "signal 7 (sigbus) received"])?;
    let finding = match line.says(&["sigbus"]) {
        true => {
            Finding::new(SHM_EXHAUSTED, format!("a worker of {} died of SIGBUS, as when /dev/shm is full", cx.who()))
                .advise("mount an emptyDir with `medium: Memory` at /dev/shm")
        }
        false => Finding::new(super::runtime::APP_ERROR, format!("a worker of {} was ended by SIGKILL", cx.who()))
            .suggest("the sender is most often the OOM killer, so try more memory; for the log:", cx.logs_command()),
    };
    log.final_error()
        .is_none_or(|error| error.exception().is_none())
        .then(|| finding.likely().quoting(log.evidence(line)))
}
