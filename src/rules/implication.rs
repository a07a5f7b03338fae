//! What a cause implies for the order of findings, for `--wait` and for a change of strategy.

/// Findings are sorted by this: first in the order that a pod meets them on its way to running, then by vagueness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Node,
    Queue,
    Gang,
    Quota,
    Schedule,
    Volume,
    Config,
    Network,
    Image,
    Security,
    Start,
    /// The program ran, and the cause says why it failed.
    Program,
    ProbeKill,
    /// The program exited, and nothing says why.
    Exit,
    Readiness,
    Deadline,
    Unknown,
    /// It follows from the failure of another pod, so it comes after every other finding.
    Consequence,
}

/// How long `--wait` goes on. It always waits through a finding that is transient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitPolicy {
    /// Only while the finding is transient.
    IfTransient,
    /// While the pod is so new that an autoscaler may yet add a node, or its owner the rest of its gang.
    ForAutoscaler,
    /// While the pod is so new that its volume may still be provisioned.
    ForProvisioner,
    /// Through a first exit, if the kubelet will start the container again.
    ForRestart,
    /// It may clear by itself at any time.
    UntilDeadline,
}

/// Which change of strategy can get round the cause. A failed build moves on to the next strategy, unless this
/// rules that out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    /// Nothing that nbv can change in a pod.
    None,
    /// A built image, where the container that clones the sources has failed.
    BuildIfCloneFailed,
    /// A built image, if the failed container only clones. A build would silently drop a failing check in its script.
    BuildIfOnlyCloneFailed,
    /// An image that has what the program lacks.
    Install,
    /// Any other image.
    OtherImage,
    /// Tekton in place of S2I.
    OtherBuilder,
    /// Ruled out, unless git was only called wrongly: every strategy clones the same repository.
    SameRepository,
    /// A built image, where admission objects to the clone alone. Ruled out where it refuses a build's pod.
    Admission,
    /// Ruled out: someone chose to stop the build.
    Cancelled,
}
