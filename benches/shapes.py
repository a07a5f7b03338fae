"""Saved clusters that grow in one dimension each. A function takes the size, and gives the objects."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from pods import FAILURES, IMAGE, Failure, crashed, failure_event, pod_status

Json = dict[str, Any]
Objects = Iterator[Json]

GPU = "nvidia.com/gpu"
CRASH = FAILURES[2]
READY = {"type": "Ready", "status": "True"}


def at(seconds: int) -> str:
    return (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def make(version: str, kind: str, name: str, owner: Json | None = None, meta: Json | None = None, **fields: Any) -> Json:
    metadata: Json = {"name": name, "namespace": "ml", "uid": f"{kind}-{name}", "creationTimestamp": at(0), **(meta or {})}
    if owner:
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True}
        metadata["ownerReferences"] = [{**reference, "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"]}]
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def pod(name: str, failure: Failure | None, owner: Json | None = None, meta: Json | None = None, **spec: Any) -> Json:
    made = make("v1", "Pod", name, owner, meta, spec={"nodeName": "node-0", "containers": [container()], **spec})
    return {**made, "status": pod_status(made, failure)}


def container(**fields: Any) -> Json:
    return {"name": "main", "image": IMAGE, **fields}


def asking(**requests: Any) -> list[Json]:
    return [container(resources={"requests": requests})]


def pending(name: str, message: str, meta: Json | None = None, **spec: Any) -> Json:
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    return make("v1", "Pod", name, None, meta, spec=spec, status={"phase": "Pending", "conditions": [condition]})


def node(index: int) -> Json:
    labels = {"kubernetes.io/hostname": f"node-{index}", "zone": f"zone-{index % 3}"}
    status = {"allocatable": {"cpu": "64", "memory": "512Gi", GPU: "8", "pods": "110"}, "conditions": [READY]}
    return make("v1", "Node", f"node-{index}", meta={"namespace": "", "labels": labels}, status=status)


def event(about: Json, failure: Failure, number: int = 0) -> Json:
    made = failure_event(about["metadata"], failure)
    times = {"firstTimestamp": at(number), "lastTimestamp": at(number)}
    return {**made, **times, **make("v1", "Event", f"{about['metadata']['name']}.{number}")}


def failed_job(name: str, second: int, owner: Json | None = None) -> Json:
    condition = {"type": "Failed", "status": "True", "reason": "BackoffLimitExceeded", "lastTransitionTime": at(second + 9)}
    return make("batch/v1", "Job", name, owner, {"creationTimestamp": at(second)}, status={"conditions": [condition]})


def failed_pod(name: str, owner: Json, meta: Json | None = None) -> Json:
    ended = {"state": crashed("Error", 1)["lastState"]}
    return pod(name, ("Failed", ended, "", ""), owner, meta, restartPolicy="Never")


def jobs_of_a_cron_job(size: int) -> Objects:
    cron_job = make("batch/v1", "CronJob", "sync", spec={"schedule": "* * * * *"}, status={"lastScheduleTime": at(size * 60)})
    yield cron_job
    for index in range(size):
        job = failed_job(f"sync-{index}", index * 60, cron_job)
        yield from (job, failed_pod(f"sync-{index}-x", job))


def ranks_of_a_job(size: int) -> Objects:
    job = {**failed_job("train", 0), "spec": {"completionMode": "Indexed", "completions": size, "parallelism": size}}
    yield job
    for index in range(size):
        yield failed_pod(f"train-{index}-x", job, {"annotations": {"batch.kubernetes.io/job-completion-index": str(index)}})


def deployment(name: str, revisions: int, replicas: int) -> Objects:
    def spec(revision: int, count: int) -> Json:
        template = {"spec": {"containers": [container(args=[str(revision)])]}}
        return {"replicas": count, "selector": {"matchLabels": {"app": name}}, "template": template}

    def numbered(revision: int) -> Json:
        return {"annotations": {"deployment.kubernetes.io/revision": str(revision)}, "creationTimestamp": at(revision)}

    owner = make("apps/v1", "Deployment", name, None, numbered(revisions), spec=spec(revisions, replicas))
    yield owner
    for revision in range(1, revisions + 1):
        count = replicas if revision == revisions else 0
        replica_set = make("apps/v1", "ReplicaSet", f"{name}-r{revision}", owner, numbered(revision), spec=spec(revision, count))
        yield replica_set
        for index in range(count):
            replica = pod(f"{name}-r{revision}-{index}", CRASH, replica_set, {"labels": {"app": name}})
            yield from (replica, event(replica, CRASH))


def deployments(size: int) -> Objects:
    for index in range(size):
        yield from deployment(f"web-{index}", 2, 3)


def events_of_a_pod(size: int) -> Objects:
    about = pod("web", FAILURES[0])
    yield from (about, *(event(about, FAILURES[0], number) for number in range(size)))


def pending_pods(size: int) -> Objects:
    yield from map(node, range(size // 2))
    message = f"0/{size // 2} nodes are available: {size // 2} Insufficient cpu."
    for index in range(size):
        yield pending(f"big-{index}", message, containers=asking(cpu=f"{65000 + index}m"))


def claims(size: int) -> Objects:
    message = "0/1 nodes are available: pod has unbound immediate PersistentVolumeClaims."
    for index in range(size):
        name = f"data-{index}"
        yield make("v1", "PersistentVolumeClaim", name, spec={"storageClassName": "fast"}, status={"phase": "Pending"})
        volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        yield pending(f"db-{index}", message, containers=[container()], volumes=volumes)


def service(name: str) -> Objects:
    yield make("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": 80}]})


def caller(name: str, callee: str) -> Json:
    """Its termination message has the error, which stands for its log."""
    status = crashed("Error", 1)
    status["lastState"]["terminated"]["message"] = f'Get "http://{callee}:80/": dial tcp 10.0.0.1:80: connect: connection refused'
    containers = [container(env=[{"name": "URL", "value": f"http://{callee}:80"}])]
    return pod(name, ("Running", status, "", ""), meta={"labels": {"app": name}}, containers=containers)


def services(size: int) -> Objects:
    """One in ten has a failing client and a failing server."""
    for index in range(size):
        yield from service(f"api-{index}")
        yield pod(f"api-{index}", None if index % 10 else FAILURES[0], meta={"labels": {"app": f"api-{index}"}})
        if index % 10 == 0:
            yield caller(f"client-{index}", f"api-{index}")


def chain_of_services(size: int) -> Objects:
    for index in range(size):
        yield from (*service(f"api-{index}"), caller(f"api-{index}", f"api-{index + 1}"))


def volcano_queue(size: int) -> Objects:
    yield make("scheduling.volcano.sh/v1beta1", "Queue", "gpu", meta={"namespace": ""}, spec={"capability": {GPU: "8"}},
               status={"state": "Open", "allocated": {GPU: "8"}})
    for index in range(size):
        spec = {"minMember": 1, "queue": "gpu", "minResources": {GPU: "8"}}
        yield make("scheduling.volcano.sh/v1beta1", "PodGroup", f"train-{index}", meta={"creationTimestamp": at(index)},
                   spec=spec, status={"phase": "Pending" if index else "Running"})


def kueue_queue(size: int) -> Objects:
    version, wide = "kueue.x-k8s.io/v1beta2", {"namespace": ""}
    groups = [{"coveredResources": [GPU], "flavors": [{"name": "any", "resources": [{"name": GPU, "nominalQuota": "8"}]}]}]
    used = {"flavorsReservation": [{"name": "any", "resources": [{"name": GPU, "total": "8"}]}]}
    yield make(version, "ResourceFlavor", "any", meta=wide)
    yield make(version, "ClusterQueue", "gpu", meta=wide, spec={"namespaceSelector": {}, "resourceGroups": groups}, status=used)
    yield make(version, "LocalQueue", "gpu", spec={"clusterQueue": "gpu"})
    message = f"couldn't assign flavors to pod set main: insufficient unused quota for {GPU} in flavor any, 8 more needed"
    waits = {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": message}]}
    assignment = {"name": "main", "count": 1, "flavors": {GPU: "any"}, "resourceUsage": {GPU: "8"}}
    runs = {
        "admission": {"clusterQueue": "gpu", "podSetAssignments": [assignment]},
        "conditions": [{"type": name, "status": "True"} for name in ("QuotaReserved", "Admitted")],
    }
    template = {"spec": {"containers": asking(**{GPU: "8"})}}
    for index in range(size):
        meta = {"labels": {"kueue.x-k8s.io/queue-name": "gpu"}, "creationTimestamp": at(index)}
        job = make("batch/v1", "Job", f"train-{index}", None, meta, spec={"suspend": index > 0, "template": template})
        spec = {"queueName": "gpu", "podSets": [{"name": "main", "count": 1, "template": template}]}
        yield from (job, make(version, "Workload", f"job-train-{index}", job, meta, spec=spec, status=waits if index else runs))


def gang(tasks: int, shapes: int) -> Objects:
    """Five nodes a task, each with ten pods. A task needs a node's 8 GPUs, and one node in ten has them free."""
    for index in range(tasks * 5):
        yield node(index)
        for slot in range(10):
            containers = asking(cpu="2", memory="8Gi", **{GPU: int(slot < min(index % 10, 6))})
            spec = {"nodeName": f"node-{index}", "containers": containers}
            yield make("v1", "Pod", f"serve-{index}-{slot}", meta={"namespace": "serve"}, spec=spec)
    message = f"pod group is not ready, {tasks} Pending, {tasks} minAvailable; Pending: {tasks} Unschedulable"
    for index in range(tasks):
        containers = asking(cpu=f"{2100 + index % shapes}m", memory="8Gi", **{GPU: 8})
        meta = {"annotations": {"scheduling.k8s.io/group-name": "train"}}
        yield pending(f"worker-{index}", message, meta, containers=containers)
    yield make("scheduling.volcano.sh/v1beta1", "PodGroup", "train", spec={"minMember": tasks}, status={"phase": "Inqueue"})
