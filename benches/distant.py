"""900 failing pods of 300 Deployments in 30 namespaces, behind a slow link."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from lab import NODES, Api, write_each
from pods import IMAGE, Failure, crashed, pod_spec, waiting
from servers import Link
from timing import compare, failing_pods, heading

NAMESPACES, DEPLOYMENTS, REPLICAS = 30, 300, 3
WAIT_SECONDS = 20
CHANGES_A_SECOND = 5


def pull(error: str) -> Failure:
    status = waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"')
    return ("Pending", status, "Failed", f'Failed to pull image "{IMAGE}": {error}')


# Each may pass, so that a wait goes on and a retry has a plan. The last shows its cause only in its log.
FAILURES: list[Failure] = [
    pull("unexpected status from HEAD request: 503 Service Unavailable"),
    pull("429 Too Many Requests - Server message: toomanyrequests"),
    pull("failed to do request: dial tcp 192.0.2.7:443: i/o timeout"),
    (
        "Pending",
        waiting("ContainerCreating"),
        "FailedCreatePodSandBox",
        "Failed to create pod sandbox: failed to setup network for sandbox: failed to assign an IP address to container",
    ),
    ("Running", crashed("Error", 1), "BackOff", "Back-off restarting failed container"),
]


def add_deployment(api: Api, index: int) -> None:
    labels = {"app": f"web-{index}"}
    spec = {
        "replicas": REPLICAS,
        "progressDeadlineSeconds": 86400,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod_spec(index % NODES, is_large=False)},
    }
    path = f"/apis/apps/v1/namespaces/team-{index // (DEPLOYMENTS // NAMESPACES)}/deployments"
    api.send("POST", path, {"metadata": {"name": labels["app"]}, "spec": spec}, tolerated=409)


def fill() -> list[dict[str, Any]]:
    write_each([f"team-{number}" for number in range(NAMESPACES)], Api.add_namespace)
    write_each(range(DEPLOYMENTS), add_deployment)
    pods: list[dict[str, Any]] = []
    while len(pods := Api().send("GET", "/api/v1/pods?limit=1000")["items"]) < DEPLOYMENTS * REPLICAS:
        print(f"the controllers have made {len(pods)} pods", file=sys.stderr)
        time.sleep(10)
    if len(pods) > DEPLOYMENTS * REPLICAS:
        sys.exit("the lab has other pods, which -A would count; run `tests/lab/cluster down` first")
    write_each(pods, lambda api, pod: api.set_status(pod, FAILURES[int(pod["metadata"]["labels"]["app"][4:]) % len(FAILURES)]))
    return pods


def keep_changing(pods: list[dict[str, Any]]) -> None:
    api = Api()
    for pod in pods[: WAIT_SECONDS * CHANGES_A_SECOND]:
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"
        api.send("PATCH", path, {"metadata": {"annotations": {"nbv.test/changed": str(time.time())}}})
        time.sleep(1 / CHANGES_A_SECOND)


def run(nbv: str, runs: int) -> None:
    pods, link = fill(), Link()
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "kubeconfig")
        clusters = [{"name": "far", "cluster": {"server": link.url}}]
        contexts = [{"name": "far", "context": {"cluster": "far"}}]
        config.write_text(json.dumps({"current-context": "far", "clusters": clusters, "contexts": contexts}))
        flags = ["-A", "--kubeconfig", str(config)]

        heading("Work", "nbv", "Against", "Times as fast")
        sweep = [nbv, "diagnose", *flags]
        work = f"{len(pods)} failing pods, {failing_pods(sweep)} found"
        compare(work, sweep, ["kubectl", "get", "pods", *flags, "--cache-dir", folder], runs)

        def count(words: str, ending: str) -> None:
            link.reset()
            started = time.perf_counter()
            command = [nbv, *words.split(), *flags, "-o", "json"]
            printed = subprocess.run(command, capture_output=True, text=True, env={"HOME": folder}, check=False)
            if ending not in printed.stdout:
                sys.exit(f"nbv {words} did not say {ending}: {printed.stderr}{printed.stdout[-2000:]}")
            logs = sum("/log?" in request for request in link.requests)
            figures = f"{len(link.requests):,} | {logs} | {link.in_a_row} | {time.perf_counter() - started:.1f} s"
            print(f"| `nbv {words} -A` | {figures} |", flush=True)

        heading("Command", "Requests", "Logs among them", "Round trips in a row", "Time")
        count("diagnose", "findings")
        count("retry --all --dry-run", '"planned"')
        changes = threading.Thread(target=keep_changing, args=[pods])
        changes.start()
        count(f"diagnose --wait --timeout {WAIT_SECONDS}s", "the wait timed out")
        changes.join()
