"""A namespace of many pods, one pod, and a dump of them."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from lab import NODES, Api, write_each
from pods import failure_of, pod_manifest
from timing import compare, failing_pods, heading

DUMP_BYTES = 100_000_000


def fill(pods: int, is_large: bool) -> str:
    namespace = f"bench-{pods}-{'large' if is_large else 'small'}"

    def add(api: Api, index: int) -> None:
        pod = api.send("POST", f"/api/v1/namespaces/{namespace}/pods", pod_manifest(index, index % NODES, is_large))
        api.set_status(pod, failure_of(index))

    if Api().add_namespace(namespace):
        print(f"creating {pods} pods in {namespace}", file=sys.stderr)
        write_each(range(pods), add)
    return namespace


def write_dump(sample: list[dict[str, Any]], path: Path, is_compact: bool) -> None:
    """Repeats the server's own pods under new names, without the managed fields that kubectl leaves out."""
    with path.open("w") as dump:
        dump.write('{"apiVersion": "v1", "items": [')
        index = 0
        while dump.tell() < DUMP_BYTES:
            pod = {"apiVersion": "v1", "kind": "Pod", **sample[index % len(sample)]}
            pod["metadata"].update(name=f"copy-{index}", uid=f"uid-{index}")
            pod["metadata"].pop("managedFields", None)
            indented = "" if is_compact else ("\n" + json.dumps(pod, indent=4)).replace("\n", "\n        ")
            dump.write(("," if index else "") + (indented or json.dumps(pod, separators=(",", ":"))))
            index += 1
        dump.write('], "kind": "List"}\n')


def run(nbv: str, pods: int, runs: int) -> None:
    sizes = [(pods // 10, False), (pods, False), (pods, True)]
    namespaces = [fill(*size) for size in sizes]
    heading("Work", "nbv", "Against", "Times as fast")
    for (count, is_large), namespace in zip(sizes, namespaces, strict=True):
        sweep = [nbv, "diagnose", "-n", namespace]
        found = f"{failing_pods(sweep)} of {sum(1 for index in range(count) if failure_of(index))} failing ones found"
        work = f"{count:,} {'large' if is_large else 'small'} pods, {found}"
        compare(work, sweep, ["kubectl", "get", "pods", "-n", namespace], runs)

    one = ["pod", pod_manifest(0, 0, True)["metadata"]["name"], "-n", namespaces[0]]
    compare("One failing pod", [nbv, "diagnose", *one], ["kubectl", "describe", *one], runs * 4)

    small, large = (Api().send("GET", f"/api/v1/namespaces/{name}/pods?limit=500")["items"] for name in namespaces[1:])
    dumps = [("large pods, indented", large, False), ("large pods, compact", large, True), ("small pods, compact", small, True)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "dump.json")
        for what, sample, is_compact in dumps:
            write_dump(sample, path, is_compact)
            work = f"{DUMP_BYTES // 1_000_000} MB of JSON: {what}"
            compare(work, [nbv, "diagnose", "-f", str(path)], ["jq", "empty", str(path)], runs)
