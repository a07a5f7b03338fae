"""Writes to the lab. Pods go to nodes without a kubelet, so they keep the status that they are given."""

import http.client
import json
import ssl
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from pods import NODE_PREFIX, Failure, failure_event, pod_status

NODES = 100
WRITERS = 8
# This machine's end of the link to the lab.
HOST_IP = "10.77.0.1"


@cache
def credentials() -> tuple[str, Path, str]:
    """The server's address, its authority's file and the token, from the lab's kubeconfig."""
    config = json.loads(subprocess.check_output(["kubectl", "config", "view", "--raw", "-o", "json"]))
    cluster = config["clusters"][0]["cluster"]
    return urlparse(cluster["server"]).netloc, Path(cluster["certificate-authority"]), config["users"][0]["user"]["token"]


@cache
def tls() -> ssl.SSLContext:
    return ssl.create_default_context(cafile=credentials()[1])


class Api:
    """One connection. The server closes it if it lies idle."""

    def __init__(self) -> None:
        self.connection = http.client.HTTPSConnection(credentials()[0], context=tls())

    def send(self, method: str, path: str, body: object = None, tolerated: int = 200) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {credentials()[2]}", "Content-Type": kind}
        self.connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = self.connection.getresponse()
        reply = json.load(response)
        if response.status >= 300 and response.status != tolerated:
            sys.exit(f"{method} {path}: {reply}")
        return reply

    def add_namespace(self, name: str) -> bool:
        """False if it was there already."""
        is_new = self.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}}, tolerated=409)["kind"] != "Status"
        self.send("POST", f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}}, tolerated=409)
        return bool(is_new)

    def set_status(self, pod: dict[str, Any], failure: Failure | None) -> None:
        meta = pod["metadata"]
        base = f"/api/v1/namespaces/{meta['namespace']}"
        self.send("PATCH", f"{base}/pods/{meta['name']}/status", {"status": pod_status(pod, failure)})
        if failure:
            self.send("POST", f"{base}/events", failure_event(meta, failure), tolerated=409)


def write_each(items: Sequence[Any], write: Callable[[Api, Any], object]) -> None:
    def write_share(first: int) -> None:
        api = Api()
        for item in items[first::WRITERS]:
            write(api, item)

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write_share, range(WRITERS)))


def add_nodes(log_port: int) -> None:
    """The API server fetches their logs from this machine's `log_port`."""
    spec = {"taints": [{"key": "nbv.test/bench", "effect": "NoSchedule"}]}
    status = {
        "addresses": [{"type": "InternalIP", "address": HOST_IP}],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": log_port}},
        "conditions": [{"type": "Ready", "status": "True"}],
    }

    def add(api: Api, name: str) -> None:
        api.send("POST", "/api/v1/nodes", {"metadata": {"name": name}, "spec": spec}, tolerated=409)
        api.send("PATCH", f"/api/v1/nodes/{name}/status", {"status": status})

    write_each([f"{NODE_PREFIX}{number}" for number in range(NODES)], add)
