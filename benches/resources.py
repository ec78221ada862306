#!/usr/bin/env python3
"""Measures `planc test` beside `terraform test`, and at ten times the resources."""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from scaling import compare, measure


def write_stack(folder: Path, resources: int, tests: int) -> None:
    """A chain of resources, each of which reads an input and the id of the one before."""
    folder.mkdir()
    units = [
        f'unit "data" "r{n}" {{\n  input = {{ name = "r{n}-${{input.stage}}", parent = {f"unit.data.r{n - 1}.id" if n else "null"} }}\n}}\n'
        for n in range(resources)
    ]
    (folder / "main.iac").write_text('input "stage" { type = "string" }\n' + "".join(units))
    (folder / "main.test.iac").write_text("".join(
        f'test "t{n}" {{\n  inputs = {{ stage = "s{n}" }}\n  assert {{\n    resource = "data.r{n % resources}"\n'
        f'    attributes = {{ input = {{ name = "r{n % resources}-s{n}" }} }}\n  }}\n}}\n'
        for n in range(tests)
    ))


def write_module(folder: Path, resources: int, tests: int) -> None:
    """The same for Terraform."""
    folder.mkdir()
    blocks = [
        f'resource "terraform_data" "r{n}" {{\n  input = {{ name = "r{n}-${{var.stage}}", parent = {f"terraform_data.r{n - 1}.id" if n else "null"} }}\n}}\n'
        for n in range(resources)
    ]
    (folder / "main.tf").write_text('variable "stage" { type = string }\n' + "".join(blocks))
    (folder / "main.tftest.hcl").write_text("".join(
        f'run "t{n}" {{\n  command = plan\n  variables {{ stage = "s{n}" }}\n  assert {{\n'
        f'    condition = terraform_data.r{n % resources}.input.name == "r{n % resources}-s{n}"\n    error_message = "wrong"\n  }}\n}}\n'
        for n in range(tests)
    ))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--terraform", default="terraform")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    os.environ["CHECKPOINT_DISABLE"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        write_stack(root / "stack", 20, 100)
        write_module(root / "module", 20, 100)
        terraform = [args.terraform, f"-chdir={root / 'module'}"]
        subprocess.run([*terraform, "init"], check=True, stdout=subprocess.DEVNULL)
        commands = [[args.planc, "test", str(root / "stack")], [*terraform, "test"]]
        samples = [[measure(command)[0] for command in commands] for _ in range(args.runs)]
        ours, theirs = (statistics.median(sample[at] for sample in samples) for at in (0, 1))
        print(f"100 tests of 20 resources: planc {ours:.3f} s, terraform {theirs:.2f} s, {theirs / ours:.0f}x")
        for resources in (1_000, 10_000):
            write_stack(root / str(resources), resources, 1)
        small, large = ([args.planc, "test", str(root / name)] for name in ("1000", "10000"))
        compare("1,000 -> 10,000 resources", small, large, 3 * args.runs)


if __name__ == "__main__":
    main()
