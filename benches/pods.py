"""The benchmark's pods: small ones and typical services of about 10 kB, of which one in twenty fails in one of five ways."""

from datetime import UTC, datetime
from typing import Any

NODE_PREFIX = "bench-node-"
IMAGE = "registry.example.com/team/service:1.4.2"
LONG_AGO = "2025-01-01T00:00:00Z"
CONTAINERS = ("main", "proxy")

BACK_OFF = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting failed container"}}
PULL_ERROR = f'Failed to pull image "{IMAGE}": rpc error: code = NotFound desc = {IMAGE}: not found'
MOUNT_ERROR = 'MountVolume.SetUp failed for volume "scratch" : secret "tls" not found'
CONFIG_ERROR = 'configmap "settings" not found'


def crashed(reason: str, code: int) -> dict[str, Any]:
    ended = {"reason": reason, "exitCode": code, "startedAt": LONG_AGO, "finishedAt": LONG_AGO}
    return {"state": BACK_OFF, "lastState": {"terminated": ended}, "restartCount": 7}


def waiting(reason: str, message: str = "") -> dict[str, Any]:
    return {"state": {"waiting": {"reason": reason, "message": message}}}


# The pod's phase, its main container's status, and its event's reason and message.
Failure = tuple[str, dict[str, Any], str, str]

FAILURES: list[Failure] = [
    ("Pending", waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"'), "Failed", PULL_ERROR),
    ("Running", crashed("OOMKilled", 137), "BackOff", "Back-off restarting failed container"),
    ("Running", crashed("Error", 1), "BackOff", "Back-off restarting failed container"),
    ("Pending", waiting("CreateContainerConfigError", CONFIG_ERROR), "Failed", f"Error: {CONFIG_ERROR}"),
    ("Pending", waiting("ContainerCreating"), "FailedMount", MOUNT_ERROR),
]


def failure_of(index: int) -> Failure | None:
    return None if index % 20 else FAILURES[index // 20 % len(FAILURES)]


def pod_spec(node: int, is_large: bool) -> dict[str, Any]:
    spec = {"nodeName": f"{NODE_PREFIX}{node}", "terminationGracePeriodSeconds": 0}
    if not is_large:
        return {**spec, "containers": [{"name": CONTAINERS[0], "image": IMAGE}]}
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    container = {
        "image": IMAGE,
        "args": ["--listen", ":8080", "--config", "/etc/service/config.yaml"],
        "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(12)],
        "ports": [{"containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    }
    containers = [{"name": name, **container} for name in CONTAINERS]
    return {**spec, "containers": containers, "volumes": [{"name": "scratch", "emptyDir": {}}]}


def pod_manifest(index: int, node: int, is_large: bool) -> dict[str, Any]:
    metadata = {
        "name": f"service-{index:05}",
        "labels": {"app": f"service-{index % 200}", "team": "bench", "version": "1.4.2"},
        "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
    }
    return {"metadata": metadata, "spec": pod_spec(node, is_large)}


def pod_status(pod: dict[str, Any], failure: Failure | None) -> dict[str, Any]:
    running = {"state": {"running": {"startedAt": LONG_AGO}}, "ready": True}
    phase, main = failure[:2] if failure else ("Running", running)
    proxy = waiting("ContainerCreating") if phase == "Pending" else running
    names = [container["name"] for container in pod["spec"]["containers"]]
    common = {"image": IMAGE, "imageID": f"{IMAGE}@sha256:{'0a1b' * 16}", "ready": False, "restartCount": 0}
    ready = str(not failure)
    conditions = {"PodScheduled": "True", "Initialized": "True", "ContainersReady": ready, "Ready": ready}
    return {
        "phase": phase,
        "startTime": LONG_AGO,
        "conditions": [{"type": name, "status": is_met, "lastTransitionTime": LONG_AGO} for name, is_met in conditions.items()],
        "containerStatuses": [{"name": name, **common, **status} for name, status in zip(names, (main, proxy), strict=False)],
    }


def failure_event(pod: dict[str, Any], failure: Failure) -> dict[str, Any]:
    reason, message = failure[2:]
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "metadata": {"name": f"{pod['name']}.failure"},
        "involvedObject": {"kind": "Pod", **{field: pod[field] for field in ("namespace", "name", "uid")}},
        "type": "Warning",
        "reason": reason,
        "message": message,
        "count": 7,
        "firstTimestamp": now,
        "lastTimestamp": now,
    }
