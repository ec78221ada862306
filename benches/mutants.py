#!/usr/bin/env python3
"""Compares `planc mutate` on the workload with running the whole suite for each mutant of a sample."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def mutate(*command: str) -> tuple[float, dict[tuple[str, str], str]]:
    start = time.perf_counter()
    report = json.loads(subprocess.run([*command, "--report", "json"], check=True, capture_output=True).stdout)
    return time.perf_counter() - start, {(each["object"], each["change"]): each["status"] for each in report["mutants"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--engine", default="sqlite")
    parser.add_argument("--sample", default=r"^\w+_0[15]7\b", help="the objects that get the whole suite")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = ["--engine", args.engine, "--migrations", "200", "--cases", "500"]
        subprocess.run([sys.executable, Path(__file__).with_name("workload.py"), scratch, *sizes], check=True)
        command = [args.planc, "mutate", f"{scratch}/schema.test.hcl"]
        seconds, statuses = mutate(*command)
        slow, sample = mutate(*command, "--exhaustive", "--only", args.sample)
        # That includes one run of the suite as it is.
        whole = slow / (len(sample) + 1) * (len(statuses) + 1)
        same = sum(statuses[mutant] == status for mutant, status in sample.items())
        print(f"{len(statuses)} mutants in {seconds:.1f} s, against {whole:.0f} s: {whole / seconds:.0f}x; {same} of {len(sample)} agree")


if __name__ == "__main__":
    main()
