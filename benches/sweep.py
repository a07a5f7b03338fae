"""Fills the lab with pods, and times nbv beside kubectl and jq. Run it through benches/run."""

import argparse
import http.client
import json
import os
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from pods import NODE_PREFIX, failure_event, is_failing, pod_manifest, pod_status

NODES = 100
WRITERS = 8
DUMP_BYTES = 100_000_000


class Api:
    """One connection to the cluster in KUBECONFIG, which must authenticate by token as the lab does."""

    def __init__(self) -> None:
        config = json.loads(subprocess.check_output(["kubectl", "config", "view", "--raw", "-o", "json"]))
        cluster = config["clusters"][0]["cluster"]
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self.connection = http.client.HTTPSConnection(urlparse(cluster["server"]).netloc, context=context)
        self.token: str = config["users"][0]["user"]["token"]

    def send(self, method: str, path: str, body: object = None, tolerated: int = 200) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        self.connection.request(method, path, None if body is None else json.dumps(body), headers)
        response = self.connection.getresponse()
        reply = json.load(response)
        if response.status >= 300 and response.status != tolerated:
            sys.exit(f"{method} {path}: {reply}")
        return reply


@dataclass
class Timing:
    seconds: float
    mebibytes: float


def fill(namespace: str, pods: int) -> None:
    """Pods go to nodes without a kubelet, so they keep the status that they are given."""
    api = Api()
    if api.send("GET", f"/api/v1/namespaces/{namespace}/configmaps/filled", tolerated=404)["kind"] == "ConfigMap":
        return
    print(f"creating {pods} pods in {namespace}", file=sys.stderr)
    api.send("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}}, tolerated=409)
    base = f"/api/v1/namespaces/{namespace}"
    api.send("POST", f"{base}/serviceaccounts", {"metadata": {"name": "default"}}, tolerated=409)
    for node in range(NODES):
        taints = [{"key": "nbv.test/bench", "effect": "NoSchedule"}]
        manifest = {"metadata": {"name": f"{NODE_PREFIX}{node}"}, "spec": {"taints": taints}}
        api.send("POST", "/api/v1/nodes", manifest, tolerated=409)

    def write_share(first: int) -> None:
        writer = Api()
        for index in range(first, pods, WRITERS):
            pod = writer.send("POST", f"{base}/pods", pod_manifest(index, index % NODES))
            writer.send("PATCH", f"{base}/pods/{pod['metadata']['name']}/status", {"status": pod_status(index)})
            if is_failing(index):
                writer.send("POST", f"{base}/events", failure_event(index, pod["metadata"]))

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(write_share, range(WRITERS)))
    # The server has closed the first connection by now, for lying idle.
    Api().send("POST", f"{base}/configmaps", {"metadata": {"name": "filled"}})


def write_dump(sample: list[dict[str, Any]], path: Path, size: int) -> None:
    """Repeats the server's own pods under new names, laid out as `kubectl get -o json` lays them out."""
    with path.open("w") as dump:
        dump.write('{\n    "apiVersion": "v1",\n    "items": [\n')
        index = 0
        while dump.tell() < size:
            pod = sample[index % len(sample)]
            pod["metadata"].update(name=f"copy-{index}", uid=f"uid-{index}")
            text = json.dumps(pod, indent=4).replace("\n", "\n        ")
            dump.write(f"{',' if index else ''}\n        {text}")
            index += 1
        dump.write('\n    ],\n    "kind": "List"\n}\n')


def run_once(command: list[str]) -> Timing:
    """Peak memory comes from GNU time, because a child of this process would inherit its peak."""
    with tempfile.NamedTemporaryFile("r") as usage:
        started = time.perf_counter()
        measured = ["/usr/bin/time", "-q", "-f", "%M", "-o", usage.name, *command]
        code = subprocess.run(measured, stdout=subprocess.DEVNULL, check=False).returncode
        seconds = time.perf_counter() - started
        if code > 1:
            sys.exit(f"{' '.join(command)} exited with {code}")
        return Timing(seconds, int(usage.read()) / 1024)


def compare(work: str, ours: list[str], theirs: list[str], runs: int) -> Timing:
    """Alternates the two commands, after one run of each that warms the caches."""
    pairs = [(run_once(ours), run_once(theirs)) for _ in range(runs + 1)][1:]
    nbv, other = (
        Timing(statistics.median(run.seconds for run in side), max(run.mebibytes for run in side))
        for side in zip(*pairs, strict=True)
    )
    print(
        f"| {work} | {nbv.seconds:.3f} s, {nbv.mebibytes:.0f} MiB "
        f"| `{' '.join(theirs[:3] if theirs[0] == 'kubectl' else theirs[:2])}`: "
        f"{other.seconds:.3f} s, {other.mebibytes:.0f} MiB | {other.seconds / nbv.seconds:.1f} |",
        flush=True,
    )
    return nbv


def count_found(command: list[str]) -> int:
    report = json.loads(subprocess.run([*command, "-o", "json"], capture_output=True, check=False).stdout)
    return len({subject["name"] for finding in report["findings"] for subject in finding["subjects"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nbv")
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    sizes = {f"bench-{pods}": pods for pods in (args.pods // 10, args.pods)}
    for namespace, pods in sizes.items():
        fill(namespace, pods)
    small = next(iter(sizes))

    print(f"{os.cpu_count()} cores; median time and peak memory of {args.runs} runs\n")
    print("| Work | nbv | Against | Times as fast |\n|---|---|---|---|")
    sweeps = []
    for namespace, pods in sizes.items():
        sweep = [args.nbv, "diagnose", "pod", "-n", namespace]
        work = f"{pods} pods, {count_found(sweep)} of {sum(map(is_failing, range(pods)))} failing found"
        sweeps.append(compare(work, sweep, ["kubectl", "get", "pods", "-n", namespace], args.runs))

    one = ["pod", pod_manifest(0, 0)["metadata"]["name"], "-n", small]
    compare("One failing pod", [args.nbv, "diagnose", *one], ["kubectl", "describe", *one], args.runs * 4)

    sample = json.loads(subprocess.check_output(["kubectl", "get", "pods", "-n", small, "-o", "json"]))["items"]
    dumps = []
    with tempfile.TemporaryDirectory() as folder:
        for size in (DUMP_BYTES // 10, DUMP_BYTES):
            path = Path(folder, "dump.json")
            write_dump(sample, path, size)
            work = f"A {size // 1_000_000} MB dump"
            dumps.append(compare(work, [args.nbv, "diagnose", "-f", str(path)], ["jq", "empty", str(path)], args.runs))

    for what, (tenth, whole) in (("pods", sweeps), ("file", dumps)):
        print(f"\nTen times the {what}: {whole.seconds / tenth.seconds:.1f} times the time")


if __name__ == "__main__":
    main()
