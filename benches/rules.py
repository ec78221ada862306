#!/usr/bin/env python3
"""Runs 100 cases of a shell rule with planc and with ick, in turns."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from scaling import measure

CONFIG = """[[ruleset]]
path = "."

[[rule]]
name = "spelling"
impl = "shell"
command = "sed -i s/colour/color/"
inputs = ["*.txt"]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--ick", default="ick")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        subprocess.run(["git", "init", "--quiet"], check=True)
        Path("ick.toml").write_text(CONFIG)
        for case in range(100):
            for side, word in (("input", "colour"), ("output", "color")):
                folder = Path("tests/spelling", f"case{case}", side)
                folder.mkdir(parents=True)
                (folder / "a.txt").write_text(f"{word} {case}\n")
        samples = [[measure([tool, "test-rules"])[0] for tool in (args.planc, args.ick)] for _ in range(args.runs)]
        planc, ick = (statistics.median(times) for times in zip(*samples))
        print(f"planc {planc:.3f} s, ick {ick:.3f} s, {ick / planc:.1f}x")


if __name__ == "__main__":
    main()
