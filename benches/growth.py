"""What ten times the input costs, in each dimension. It needs no cluster."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import shapes
from timing import heading, in_turns

DIAGNOSE, EXPLAIN = ["diagnose"], ["podgroup", "explain"]

# What grows, the command, the larger size, and the objects for a size.
CASES: list[tuple[str, list[str], int, Callable[[int], shapes.Objects]]] = [
    ("Failed Jobs of one CronJob", DIAGNOSE, 5000, shapes.jobs_of_a_cron_job),
    ("Failed ranks of one Job", DIAGNOSE, 5000, shapes.ranks_of_a_job),
    ("Failing Deployments", DIAGNOSE, 3000, shapes.deployments),
    ("Failing replicas of one Deployment", DIAGNOSE, 5000, lambda size: shapes.deployment("web", 2, size)),
    ("Revisions of one Deployment", DIAGNOSE, 5000, lambda size: shapes.deployment("web", size, 3)),
    ("Events of one pod", DIAGNOSE, 20000, shapes.events_of_a_pod),
    ("Pending pods that all differ, on half as many nodes", DIAGNOSE, 2000, shapes.pending_pods),
    ("Pods with an unbound claim each", DIAGNOSE, 3000, shapes.claims),
    ("Services", DIAGNOSE, 5000, shapes.services),
    ("Services in one chain of failures", DIAGNOSE, 2000, shapes.chain_of_services),
    ("Gangs in one Volcano queue", EXPLAIN, 3000, shapes.volcano_queue),
    ("Jobs in one Kueue queue", DIAGNOSE, 3000, shapes.kueue_queue),
    ("Equal tasks of a gang, with 5 nodes and 50 running pods each", EXPLAIN, 1000, lambda size: shapes.gang(size, 1)),
    ("The same in ten shapes", EXPLAIN, 1000, lambda size: shapes.gang(size, 10)),
    ("The same file, only read", ["diagnose", "node", "node-0"], 1000, lambda size: shapes.gang(size, 10)),
]


def run(nbv: str, runs: int) -> None:
    heading("What grows", "Size", "Time", "At a tenth of the size", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        for what, command, size, objects in CASES:
            paths = {Path(folder, f"{count}.json"): count for count in (size, size // 10)}
            for path, count in paths.items():
                path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects(count))}))
            whole, tenth = (it.seconds for it in in_turns([[nbv, *command, "-f", str(path)] for path in paths], runs))
            print(f"| {what} | {size:,} | {whole:.2f} s | {tenth:.3f} s | {whole / tenth:.1f} |", flush=True)
