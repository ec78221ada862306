#!/usr/bin/env python3
"""Runs planc and its peers side by side, and prints medians and ratios.

It needs pg_prove, pgTAP, psql, and pytest, pytest-xdist and psycopg in this Python. It makes and
drops databases named `bench_*` on the server that --url names, as a superuser.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psycopg
from scaling import measure

Case = dict[str, Any]

PYTEST = """
import json, os, pytest
from peers import Server, play
server = Server(os.environ["BENCH_URL"])
@pytest.mark.parametrize("at, case", enumerate(json.load(open(os.environ["BENCH_CASES"]))))
def test_case(at, case):
    with server.database(f"bench_{at}", "bench_template") as connection:
        play(connection, case)
    server.drop(f"bench_{at}")
"""


class Server:
    def __init__(self, url: str) -> None:
        self.url, self.admin = url, psycopg.connect(url, autocommit=True)

    def drop(self, name: str) -> None:
        self.admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def database(self, name: str, template: str = "template0") -> Any:
        self.drop(name)
        self.admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return psycopg.connect(self.url, dbname=name, autocommit=True)


def play(connection: Any, case: Case, migrations: list[Path] | None = None, checks: bool = True) -> None:
    pending = list(migrations or [])
    for step in case["steps"]:
        if step["op"] == "migrate":
            while pending and pending[0].name.split("_")[0] <= step["to"]:
                connection.execute(pending.pop(0).read_text())
            continue
        try:
            cursor = connection.execute(step["sql"])
        except (psycopg.Error, sqlite3.Error):
            assert step["op"] == "catch" or not checks
            continue
        rows = cursor.fetchall() if cursor.description else []
        if checks:
            assert step["op"] != "catch" and (step["op"] != "assert" or rows[0][0])
            assert step.get("output") in (None, "\n".join(",".join(map(str, row)) for row in rows))


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def call(*command: object, **environment: str) -> None:
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)


def generate(folder: Path, engine: str, cases: int) -> Any:
    call(sys.executable, Path(__file__).with_name("workload.py"), folder, "--engine", engine, "--migrations", 200, "--cases", cases)
    return json.loads((folder / "cases.json").read_text())


def contenders(args: argparse.Namespace, scratch: Path, jobs: int) -> dict[str, Callable[[], float]]:
    """The slow peers run a sample of the cases, and their time for those is scaled up."""
    server, pg, lite = Server(args.url), scratch / "pg", scratch / "lite"
    cases, lite_cases = (json.loads((folder / "cases.json").read_text()) for folder in (pg, lite))
    schema, migrations = (pg / "schema.sql").read_text(), sorted((pg / "migrations").glob("*.sql"))
    sample = cases["schema"][:: args.every]

    def planc(*arguments: object) -> Callable[[], float]:
        return lambda: timed(lambda: call(args.planc, *arguments))

    def build(name: str, sql: str = schema) -> Any:
        connection = server.database(name)
        connection.execute(sql)
        return connection

    def prove() -> None:
        build("bench_tap", schema + "CREATE EXTENSION pgtap").close()
        parts = psycopg.conninfo.conninfo_to_dict(args.url, dbname="bench_tap")
        where = {"PG" + key.replace("dbname", "database").upper(): str(value) for key, value in parts.items()}
        # Its files share sequences, so they fail if they run side by side.
        call("pg_prove", *sorted((pg / "pgtap").glob("*")), **where)
        server.drop("bench_tap")

    def clones() -> float:
        (scratch / "sample.json").write_text(json.dumps(sample))
        (scratch / "test_clones.py").write_text(PYTEST)
        setup = timed(lambda: build("bench_template").close())
        places = {"BENCH_URL": args.url, "BENCH_CASES": str(scratch / "sample.json"), "PYTHONPATH": str(Path(__file__).parent.resolve())}
        pytest = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "-n", 0 if jobs == 1 else jobs, scratch / "test_clones.py"]
        start = timed(lambda: call(*pytest, "-k", "[0-", **places))
        whole = timed(lambda: call(*pytest, **places))
        server.drop("bench_template")
        return setup + start + (whole - start) * (len(cases["schema"]) - 1) / (len(sample) - 1)

    def each(all_cases: list[Case], sql: str, files: list[Path]) -> float:
        def one(case: Case) -> None:
            own, name = Server(args.url), f"bench_{case['name']}"
            with own.database(name) as connection:
                connection.execute(sql)
                play(connection, case, files)
            own.drop(name)

        chosen = all_cases[args.every // 2 :: args.every]
        with ThreadPoolExecutor(jobs) as pool:
            return timed(lambda: list(pool.map(one, chosen))) * len(all_cases) / len(chosen)

    def floor() -> None:
        with build("bench_floor") as connection:
            for case in cases["schema"]:
                play(connection, case, checks=False)
        server.drop("bench_floor")

    def replay_sqlite() -> None:
        script = (lite / "schema.sql").read_text()
        for case in lite_cases["schema"]:
            connection = sqlite3.connect(":memory:", isolation_level=None)
            connection.executescript(script)
            play(connection, case)

    on_server = ["--dev-url", args.url, "--jobs", jobs]
    all_of_them = {
        "schema: planc": planc("run", pg / "schema.test.hcl", *on_server),
        "schema: pg_prove": lambda: timed(prove),
        "schema: pytest with clones": clones,
        "schema: a rebuild for each": lambda: each(cases["schema"], schema, []),
        "schema: the SQL alone": lambda: timed(floor),
        "migrations: planc": planc("run", pg / "migrate.test.hcl", *on_server),
        "migrations: a replay for each": lambda: each(cases["migrate"], "SELECT", migrations),
        "sqlite: planc": planc("run", lite / "schema.test.hcl", "--jobs", jobs),
        "sqlite: one thread replaying": lambda: timed(replay_sqlite),
        "check: planc": planc("check", pg / "schema.test.hcl", pg / "migrate.test.hcl"),
    }
    if args.directory:
        real = ["run", scratch / "real.test.hcl", "--schema-file", args.directory, *on_server]
        all_of_them |= {"real: planc": planc(*real), "real: planc with clones": planc(*real, "--isolation", "clone")}
    return all_of_them


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--url", required=True)
    parser.add_argument("--directory", type=Path, help="real migrations, on which 50 trivial cases are run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--every", type=int, default=10, help="the slow peers run one case in so many")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for folder, engine, count in [("pg", "postgres", 500), ("lite", "sqlite", 500), ("large", "postgres", 5000)]:
            generate(scratch / folder, engine, count)
        (scratch / "real.test.hcl").write_text('test "schema" "a" {\n  for_each = range(50)\n  assert { sql = "SELECT true" }\n}\n')
        for jobs in sorted({1, os.cpu_count() or 1}):
            runners = contenders(args, scratch, jobs)
            samples = [{title: run() for title, run in runners.items()} for _ in range(args.runs)]
            medians = {title: statistics.median(sample[title] for sample in samples) for title in runners}
            print(f"{jobs} at once")
            for title, seconds in medians.items():
                print(f"  {title:32}{seconds:8.2f} s {seconds / medians[title.split(':')[0] + ': planc']:7.1f}x")
            print(f"  pg_prove against check{medians['schema: pg_prove'] / medians['check: planc']:28.1f}x", flush=True)
        small, large = (measure([args.planc, "run", str(scratch / size / "schema.test.hcl"), "--dev-url", args.url]) for size in ("pg", "large"))
        print(f"ten times the cases: {large[0] / small[0]:.1f}x the time, {large[1]:.0f} MB")


if __name__ == "__main__":
    main()
