#!/usr/bin/env python3
"""Measures what trying the newest migration adds to an audit: `--latest 1` against its `up` case alone."""

import argparse
import statistics
import subprocess
import sys
import time

# An audit that finds a hazard has done its work too.
FINISHED = (0, 1)


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in FINISHED:
        sys.exit(result.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a folder with one migration directory")
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()

    audit = [args.planc, "audit", args.project]
    alone: list[float] = []
    newest: list[float] = []
    # The two take turns, so that a busy machine slows both alike.
    for _ in range(args.runs):
        alone.append(seconds([*audit, "--run", "^up$"]))
        newest.append(seconds([*audit, "--latest", "1"]))
    up = statistics.median(alone)
    latest = statistics.median(newest)
    print(f"up alone: {up:.2f} s; --latest 1: {latest:.2f} s, {latest / up:.2f}x")


if __name__ == "__main__":
    main()
