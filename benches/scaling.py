#!/usr/bin/env python3
"""Measures how the time and memory of `planc check` grow with ten times the workload."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds of wall time, and megabytes of peak memory."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(title: str, small: list[str], large: list[str], runs: int) -> None:
    """Prints medians. The two sizes take turns, so that a busy machine slows both alike."""
    samples = [(measure(small), measure(large)) for _ in range(runs)]
    for at, (unit, digits) in enumerate([("s", 3), ("MB", 0)]):
        one, ten = (statistics.median(sample[size][at] for sample in samples) for size in (0, 1))
        print(f"{title}: {one:.{digits}f} {unit} -> {ten:.{digits}f} {unit}, {ten / one:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()

    for engine in ("sqlite", "postgres"):
        with tempfile.TemporaryDirectory() as scratch:
            for size in (1, 10):
                sizes = ["--migrations", str(200 * size), "--cases", str(500 * size)]
                generator = Path(__file__).with_name("workload.py")
                subprocess.run([sys.executable, generator, f"{scratch}/{size}", "--engine", engine, *sizes], check=True)
            compare(engine, [args.planc, "check", f"{scratch}/1"], [args.planc, "check", f"{scratch}/10"], args.runs)


if __name__ == "__main__":
    main()
