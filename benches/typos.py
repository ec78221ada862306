#!/usr/bin/env python3
"""Measures how many misspelt table and column names `planc check` finds at their line.

Each try misspells one name in a copy of a project. A try that `check` misses counts only if the
real engine then fails with that name, because a name that is being defined is no mistake.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

NOT_CODE = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\$(\w*)\$.*?\$\1\$", re.S)
DEFINITION = re.compile(
    r"""(?:create\ table(?:\ if\ not\ exists)?|add\ column(?:\ if\ not\ exists)?|[(,])\s*["`]?(\w{3,})["`]?
        (?=\s*\(|\s+(?:text|int|bigint|uuid|varchar|character|bool|timestamp|json|serial|bigserial|numeric|blob|bytea))""",
    re.I | re.X,
)
KEYWORDS = {"check", "unique", "key", "type", "value", "text", "date", "index", "default", "data", "time", "action"}
LATEST = 'test "migrate" "latest" {\n  migrate { to = "latest" }\n}\n'


@dataclass(frozen=True)
class Site:
    file: Path
    start: int
    name: str


def code_of(file: Path) -> str:
    """The file's text, with all but the SQL that a step or an up runs blanked out."""
    text = file.read_text()
    if file.suffix == ".hcl":
        text = "\n".join(line if " sql = " in line else " " * len(line) for line in text.split("\n"))
    up = re.split(r"\+goose Down|migrate:down", text)[0]
    return NOT_CODE.sub(lambda found: " " * len(found.group()), up)


def sites(project: Path, in_steps: bool) -> list[Site]:
    ups = [file for file in sorted(project.rglob("*.sql")) if "down.sql" not in file.name]
    names = {name for file in ups for name in DEFINITION.findall(code_of(file)) if name.islower()} - KEYWORDS
    files = sorted(project.glob("*.test.hcl")) if in_steps else ups
    words = ((file, word) for file in files for word in re.finditer(r"\w+(?!\w|\()", code_of(file)))
    return [Site(file, word.start(), word.group()) for file, word in words if word.group() in names]


def misspell(name: str, rng: random.Random) -> str:
    at = rng.randrange(1, len(name) - 1)
    swapped = name[:at] + name[at + 1] + name[at] + name[at + 2 :]
    edits = [swapped, name[:at] + name[at + 1 :], name[:at] + name[at] + name[at:], name + "x"]
    return rng.choice([edit for edit in edits if edit != name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="a migration directory, or with --steps a project")
    parser.add_argument("--engine", required=True)
    parser.add_argument("--steps", action="store_true", help="misspell names in test steps")
    parser.add_argument("--tries", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--planc", default="planc")
    args = parser.parse_args()

    rng, found, missed = random.Random(args.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        shutil.copytree(args.source, project if args.steps else project / "migrations", dirs_exist_ok=True)
        if not args.steps:
            (project / "migrations/atlas.sum").unlink(missing_ok=True)
            (project / "latest.test.hcl").write_text(LATEST)

        def planc(*words: str) -> str:
            flags = ["--engine", args.engine, "--report", "json", "--allow", "foreign-migration"]
            return subprocess.run([args.planc, *words, *flags], cwd=project, capture_output=True, text=True).stdout

        candidates = sites(project, args.steps)
        rng.shuffle(candidates)
        for site in candidates:
            text, typo = site.file.read_text(), misspell(site.name, rng)
            place = (str(site.file.relative_to(project)), text.count("\n", 0, site.start) + 1)
            site.file.write_text(text[: site.start] + typo + text[site.start + len(site.name) :])
            if any((each.get("file"), each.get("line")) == place for each in json.loads(planc("check"))["diagnostics"]):
                found += 1
            else:
                case = re.findall(r'test "\w+" "(\w+)"', text[: site.start])[-1:] or ["latest"]
                steps = [step for each in json.loads(planc("run", "--run", case[0]))["cases"] for step in each["steps"]]
                if any(re.search(rf"\b{typo}\b", step["detail"].split("\n")[0]) for step in steps if not step["passed"]):
                    missed += 1
                    print(f"missed {typo} at {place[0]}:{place[1]}")
            site.file.write_text(text)
            if found + missed == args.tries:
                break
    print(f"found {found} of {found + missed}")


if __name__ == "__main__":
    main()
