"""Times commands."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass


@dataclass
class Timing:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.mebibytes:.0f} MiB"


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


def in_turns(commands: list[list[str]], runs: int) -> list[Timing]:
    """The median time and the peak memory of each, after one run that warms the caches."""
    rounds = [[run_once(command) for command in commands] for _ in range(runs + 1)][1:]
    return [
        Timing(statistics.median(run.seconds for run in side), max(run.mebibytes for run in side))
        for side in zip(*rounds, strict=True)
    ]


def compare(work: str, ours: list[str], theirs: list[str], runs: int) -> Timing:
    nbv, other = in_turns([ours, theirs], runs)
    name = " ".join(theirs[: 3 if theirs[0] == "kubectl" else 2])
    print(f"| {work} | {nbv} | `{name}`: {other} | {other.seconds / nbv.seconds:.2f} |", flush=True)
    return nbv


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def failing_pods(command: list[str]) -> int:
    report = json.loads(subprocess.run([*command, "-o", "json"], capture_output=True, check=False).stdout)
    subjects = (subject for finding in report["findings"] for subject in finding["subjects"])
    return len({(subject["namespace"], subject["name"]) for subject in subjects if subject["kind"] == "Pod"})
