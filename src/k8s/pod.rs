//! A pod and its spec.

use jiff::Timestamp;

use super::{
    Affinity, Kind, Labels, Meta, PodStatus, PortRef, Quantity, Resources, SpreadConstraint, Subject, Toleration,
};

api_structs! {
    pub struct Pod {
        pub metadata: Meta,
        pub spec: PodSpec,
        pub status: PodStatus,
    }

    pub struct PodSpec {
        pub init_containers: Vec<Container>,
        pub containers: Vec<Container>,
        pub volumes: Vec<Volume>,
        pub restart_policy: String,
        pub active_deadline_seconds: Option<i64>,
        pub termination_grace_period_seconds: Option<i64>,
        pub service_account_name: String,
        pub image_pull_secrets: Vec<Named>,
        pub node_name: String,
        pub scheduler_name: String,
        pub scheduling_gates: Vec<Named>,
        pub priority: i64,
        pub host_network: bool,
        pub hostname: String,
        pub subdomain: String,
        pub dns_policy: String,
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
        pub affinity: Option<Box<Affinity>>,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
        pub resources: Requirements,
        pub overhead: Resources,
        pub resource_claims: Vec<PodResourceClaim>,
        /// The pod's gang in Kubernetes 1.35.
        pub workload_ref: Option<Box<WorkloadRef>>,
        /// The pod's gang from Kubernetes 1.36.
        pub scheduling_group: Option<Box<SchedulingGroup>>,
    }

    /// Names a claim for devices, or a template from which the pod gets one of its own.
    #[derive(Eq, Hash, PartialOrd, Ord)]
    pub struct PodResourceClaim {
        pub name: String,
        pub resource_claim_name: String,
        pub resource_claim_template_name: String,
    }

    pub struct WorkloadRef {
        pub name: String,
        pub pod_group: String,
        pub pod_group_replica_key: String,
    }

    pub struct SchedulingGroup {
        pub pod_group_name: String,
    }

    pub struct Named {
        pub name: String,
    }

    pub struct Container {
        pub name: String,
        pub image: String,
        pub command: Vec<String>,
        pub args: Vec<String>,
        pub env: Vec<EnvVar>,
        pub env_from: Vec<EnvFrom>,
        pub ports: Vec<Port>,
        pub resources: Requirements,
        /// Overrides the pod's. `Always` on an init container makes it a native sidecar.
        pub restart_policy: String,
        pub liveness_probe: Option<Box<Probe>>,
        pub readiness_probe: Option<Box<Probe>>,
        pub startup_probe: Option<Box<Probe>>,
    }

    pub struct EnvVar {
        pub name: String,
        pub value: String,
        pub value_from: Option<Box<ValueFrom>>,
    }

    pub struct ValueFrom {
        pub config_map_key_ref: Option<KeyRef>,
        pub secret_key_ref: Option<KeyRef>,
    }

    pub struct KeyRef {
        pub name: String,
        pub key: String,
    }

    pub struct EnvFrom {
        pub config_map_ref: Option<Named>,
        pub secret_ref: Option<Named>,
    }

    pub struct Port {
        pub name: String,
        pub container_port: u16,
        pub host_port: u16,
        #[serde(rename = "hostIP")]
        pub host_ip: String,
        pub protocol: String,
    }

    pub struct Requirements {
        pub requests: Resources,
        pub limits: Resources,
    }

    pub struct Probe {
        pub initial_delay_seconds: i64,
        pub period_seconds: Option<i64>,
        pub timeout_seconds: Option<i64>,
        pub failure_threshold: Option<i64>,
        pub http_get: Option<ProbeTarget>,
        pub tcp_socket: Option<ProbeTarget>,
        pub grpc: Option<ProbeTarget>,
        pub exec: Option<Exec>,
    }

    /// Only `httpGet` has a path and a scheme.
    pub struct ProbeTarget {
        pub host: String,
        pub port: PortRef,
        pub path: String,
        pub scheme: String,
    }

    pub struct Exec {
        pub command: Vec<String>,
    }

    pub struct Volume {
        pub name: String,
        pub persistent_volume_claim: Option<ClaimSource>,
        pub config_map: Option<Named>,
    }

    pub struct ClaimSource {
        pub claim_name: String,
    }
}

impl Pod {
    pub fn subject(&self) -> Subject {
        Subject::new(Kind::POD, &self.metadata.namespace, &self.metadata.name)
    }

    /// The PersistentVolumeClaims that its volumes name.
    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        self.spec.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    pub fn is_ready(&self) -> bool {
        !self.is_finished() && self.status.condition("Ready").is_some_and(|ready| ready.is_true())
    }

    /// Whether it will give up what it holds without anyone's help.
    pub fn will_end(&self) -> bool {
        self.metadata.deletion_timestamp.is_some() || !self.spec.is_service()
    }

    /// Waiting for a scheduler to give it a node.
    pub fn is_unscheduled(&self) -> bool {
        self.spec.node_name.is_empty() && matches!(self.status.phase.as_str(), "Pending" | "")
    }

    /// The newest moment at which something is known to have happened to it.
    pub fn newest_timestamp(&self) -> Option<Timestamp> {
        let conditions = self.status.conditions.iter().map(|condition| condition.last_transition_time);
        let states = self.status.all_containers().flat_map(|status| [&status.state, &status.last_state]);
        let changes = states.map(|state| {
            let started = state.running.as_ref().and_then(|running| running.started_at);
            started.max(state.terminated.as_ref().and_then(|ended| ended.finished_at))
        });
        // A deletion timestamp lies in the future, by the grace period.
        conditions.chain(changes).chain([self.metadata.creation_timestamp, self.status.start_time]).flatten().max()
    }

    /// The container's own memory limit as the kernel has it. After a resize that the node has refused or put off,
    /// the spec holds only what was asked for.
    pub fn enforced_memory_limit(&self, container: &str) -> Option<Quantity> {
        let status = self.status.all_containers().find(|status| status.name == container);
        let reported = status.and_then(|status| status.resources.as_deref()).filter(|it| !super::is_default(*it));
        reported.or_else(|| Some(&self.spec.container(container)?.resources))?.limits.get("memory").copied()
    }
}

impl PodSpec {
    /// Init containers first, in the order that they run.
    pub fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.all_containers().find(|container| container.name == name)
    }

    /// Whether the kubelet stops the container once the others are done. A main container that always restarts is not.
    pub fn has_sidecar(&self, name: &str) -> bool {
        self.init_containers.iter().any(|init| init.name == name && init.is_sidecar())
    }

    /// The container's own policy, which any container may have from Kubernetes 1.34, or else the pod's.
    pub fn restart_policy_of(&self, container: &str) -> &str {
        let own = self.container(container).map(|it| &it.restart_policy).filter(|own| !own.is_empty());
        own.unwrap_or(&self.restart_policy)
    }

    /// Whether the pod is meant to run for ever. One that does not state its policy is.
    pub fn is_service(&self) -> bool {
        let restarts = |policy: &str| matches!(policy, "Always" | "");
        match self.containers.as_slice() {
            [] => restarts(&self.restart_policy),
            containers => containers.iter().any(|container| restarts(self.restart_policy_of(&container.name))),
        }
    }
}

impl Container {
    /// Only for an init container. [`PodSpec::has_sidecar`] takes any.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    pub fn command_line(&self) -> String {
        [self.command.join(" "), self.args.join(" ")].join(" ")
    }

    pub fn probes(&self) -> impl Iterator<Item = &Probe> {
        [&self.startup_probe, &self.liveness_probe, &self.readiness_probe].into_iter().filter_map(Option::as_deref)
    }

    pub fn probes_mut(&mut self) -> impl Iterator<Item = &mut Probe> {
        let probes = [&mut self.startup_probe, &mut self.liveness_probe, &mut self.readiness_probe];
        probes.into_iter().filter_map(Option::as_deref_mut)
    }
}

impl Probe {
    /// Where it connects. `None` for one that runs a command.
    pub fn target(&self) -> Option<&ProbeTarget> {
        self.http_get.as_ref().or(self.tcp_socket.as_ref()).or(self.grpc.as_ref())
    }
}
