"""Times nbv beside kubectl and jq, and prints the tables of docs/performance.md. Run it through benches/run."""

import argparse
import os

import distant
import growth
import sweep
from lab import add_nodes
from servers import serve_logs

PARTS = ["growth", "distant", "sweep"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nbv")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    parts = [args.only] if args.only else PARTS

    print(f"{os.cpu_count()} cores; median time and peak memory of {args.runs} runs")
    if "growth" in parts:
        growth.run(args.nbv, args.runs)
    if parts != ["growth"]:
        add_nodes(serve_logs())
    # It covers all namespaces, so it comes before the sweep's pods.
    if "distant" in parts:
        distant.run(args.nbv, args.runs)
    if "sweep" in parts:
        sweep.run(args.nbv, args.pods, args.runs)


if __name__ == "__main__":
    main()
