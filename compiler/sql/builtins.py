#!/usr/bin/env python3
"""Writes src/builtins/data from real PostgreSQL servers, one of each supported major.

Each file is sorted by its first field, which the reader searches. Tabs part the fields, commas
the items of a list, and colons the parts of an item. A set of majors reads `13-18` or `13+15-16`.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parent / "src" / "builtins" / "data"
MAJORS = frozenset(range(13, 19))

# These are released apart from the server, so what one major has of them any other may have.
OPEN_EXTENSIONS = {"pgtap", "vector"}
SKIPPED_EXTENSIONS = re.compile("plpgsql_check|plperl|plpython|pltcl")

Row = tuple[str, ...]

HELPERS = """
CREATE FUNCTION pg_temp.type_name(id oid) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN (
    SELECT CASE
      WHEN element.typarray = t.oid THEN pg_temp.type_name(element.oid) || '[]'
      WHEN t.typtype = 'd' AND t.typnamespace = 'information_schema'::regnamespace
        THEN pg_temp.type_name(t.typbasetype)
      ELSE t.typname::text
    END
    FROM pg_type t LEFT JOIN pg_type element ON element.oid = t.typelem
    WHERE t.oid = id);
END $$;

-- Every database has plpgsql, so its objects count as the server's own.
CREATE FUNCTION pg_temp.extension_of(catalog regclass, id oid) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT e.extname::text
  FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
  WHERE d.classid = catalog AND d.objid = id AND d.deptype = 'e' AND e.extname <> 'plpgsql'
$$;

CREATE FUNCTION pg_temp.volatility(id oid) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT provolatile::text FROM pg_proc WHERE oid = id
$$;

CREATE FUNCTION pg_temp.is_sql(id oid) RETURNS bool LANGUAGE sql STABLE AS $$
  SELECT l.lanname = 'sql' FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid = id
$$;
"""

# Each query of objects gives the name first and the extension second.

TYPES = """
SELECT t.typname, extension, t.typcategory, t.typispreferred, t.typtype,
  pg_temp.type_name(CASE t.typtype
    WHEN 'd' THEN t.typbasetype
    WHEN 'r' THEN (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid)
    -- PostgreSQL 13 has no such column.
    WHEN 'm' THEN (SELECT rngtypid FROM pg_range r WHERE to_jsonb(r) ->> 'rngmultitypid' = t.oid::text)
  END),
  t.typarray <> 0, t.typcollation <> 0, t.typmodin::oid <> 0, pg_temp.type_name(t.typelem),
  pg_temp.volatility(t.typinput) = 'i', pg_temp.volatility(t.typoutput) = 'i'
FROM pg_type t,
  coalesce(pg_temp.extension_of('pg_type', t.oid), pg_temp.extension_of('pg_class', t.typrelid)) extension
WHERE (t.typnamespace = 'pg_catalog'::regnamespace OR extension IS NOT NULL)
  AND NOT EXISTS (SELECT FROM pg_type element WHERE element.typarray = t.oid)
"""

FUNCTIONS = """
SELECT p.proname, extension, a.parameters, a.names,
  CASE WHEN g.aggkind IN ('o', 'h') THEN 'o' ELSE p.prokind::text END,
  p.pronargdefaults, p.provariadic <> 0, pg_temp.type_name(p.prorettype), p.proretset, a.outputs,
  p.provolatile, pg_temp.is_sql(p.oid)
FROM pg_proc p LEFT JOIN pg_aggregate g ON g.aggfnoid = p.oid,
  pg_temp.extension_of('pg_proc', p.oid) extension,
  LATERAL (
    SELECT string_agg(type, ',' ORDER BY place) FILTER (WHERE is_input) AS parameters,
      CASE WHEN bool_or(is_input AND name <> '')
        THEN string_agg(name, ',' ORDER BY place) FILTER (WHERE is_input)
      END AS names,
      string_agg(name || ':' || type, ',' ORDER BY place) FILTER (WHERE is_output) AS outputs
    FROM (
      SELECT place, pg_temp.type_name(id) AS type, coalesce(name, '') AS name,
        coalesce(mode, 'i') IN ('i', 'b', 'v') AS is_input, mode IN ('o', 'b', 't') AS is_output
      FROM unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames, p.proargmodes)
        WITH ORDINALITY AS argument (id, name, mode, place)
    ) arguments
  ) a
WHERE p.pronamespace = 'pg_catalog'::regnamespace OR extension IS NOT NULL
"""

OPERATORS = """
SELECT oprname, pg_temp.extension_of('pg_operator', oid),
  pg_temp.type_name(oprleft), pg_temp.type_name(oprright), pg_temp.type_name(oprresult),
  pg_temp.volatility(oprcode), pg_temp.is_sql(oprcode)
FROM pg_operator
WHERE oprright <> 0 AND oprcode::oid <> 0
"""

CASTS = """
SELECT pg_temp.type_name(c.castsource), pg_temp.extension_of('pg_cast', c.oid),
  pg_temp.type_name(c.casttarget), c.castcontext, c.castmethod = 'b',
  CASE c.castmethod
    WHEN 'b' THEN 'i'
    WHEN 'f' THEN pg_temp.volatility(c.castfunc)
    -- The letters i, s and v sort from the least volatile to the most.
    ELSE greatest(pg_temp.volatility(source.typoutput), pg_temp.volatility(target.typinput))
  END
FROM pg_cast c
  JOIN pg_type source ON source.oid = c.castsource
  JOIN pg_type target ON target.oid = c.casttarget
"""

OPERATOR_CLASSES = """
SELECT c.opcname, pg_temp.extension_of('pg_opclass', c.oid),
  m.amname, pg_temp.type_name(c.opcintype), c.opcdefault
FROM pg_opclass c JOIN pg_am m ON m.oid = c.opcmethod
"""

RELATIONS = """
SELECT c.relname, extension, CASE WHEN extension IS NULL THEN n.nspname END, c.relkind,
  (SELECT string_agg(attname || ':' || pg_temp.type_name(atttypid), ',' ORDER BY attnum)
   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace,
  coalesce(pg_temp.extension_of('pg_class', c.oid), pg_temp.extension_of('pg_type', c.reltype)) extension
WHERE c.relkind IN ('r', 'v', 'c')
  AND (n.nspname IN ('pg_catalog', 'information_schema') OR extension IS NOT NULL)
"""

EXTENSIONS = """
SELECT name, name, array_to_string(requires, ','), schema
FROM pg_available_extension_versions WHERE installed
"""

QUERIES = {
    "types": TYPES,
    "functions": FUNCTIONS,
    "operators": OPERATORS,
    "casts": CASTS,
    "operator_classes": OPERATOR_CLASSES,
    "relations": RELATIONS,
    "extensions": EXTENSIONS,
}


@dataclass(frozen=True)
class Server:
    bin: Path
    socket_folder: Path

    def query(self, sql: str) -> list[Row]:
        """The rows of a query, with NULL as an empty field."""
        command = [str(self.bin / "psql"), "--no-psqlrc", "--quiet", "--no-align", "--tuples-only"]
        command += ["--field-separator=\t", "--set=ON_ERROR_STOP=1"]
        command += [f"--host={self.socket_folder}", "--username=postgres"]
        output = subprocess.check_output(command, input=sql, text=True, env={})
        return [tuple(line.split("\t")) for line in output.splitlines()]


@dataclass(frozen=True)
class Catalog:
    """What one server has."""

    major: int
    tables: dict[str, list[Row]]
    conditions: dict[str, str]

    def majors_of(self, row: Row) -> frozenset[int]:
        if row[1] in OPEN_EXTENSIONS:
            return MAJORS
        return frozenset([self.major])


@contextmanager
def throwaway_server(bin_folder: Path) -> Iterator[Server]:
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(bin_folder / program), f"--pgdata={folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, env={}, stdout=subprocess.DEVNULL)

        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-c listen_addresses='' -c fsync=off -c jit=off -k {shlex.quote(folder)}"
        run("pg_ctl", "start", f"--log={folder}/log", f"--options={options}")
        try:
            yield Server(bin_folder, Path(folder))
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def install_extensions(server: Server) -> None:
    statements = ["SET client_min_messages = error;"]
    for (name,) in server.query("SELECT name FROM pg_available_extensions ORDER BY name"):
        if not SKIPPED_EXTENSIONS.search(name):
            statements.append(f'CREATE EXTENSION IF NOT EXISTS "{name}" CASCADE;')
    server.query("\n".join(statements))


def read_conditions(bin_folder: Path) -> dict[str, str]:
    """PL/pgSQL names only errors, and raises the first state of a name that has several."""
    share = subprocess.check_output([bin_folder / "pg_config", "--sharedir"], text=True).strip()
    errcodes = Path(share, "errcodes.txt").read_text()
    conditions: dict[str, str] = {}
    for state, name in re.findall(r"^(\w{5}) +E +ERRCODE_\w+ +(\w+)", errcodes, re.MULTILINE):
        conditions.setdefault(name, state)
    return conditions


def read_catalog(bin_folder: Path) -> Catalog:
    with throwaway_server(bin_folder) as server:
        install_extensions(server)
        [(version,)] = server.query("SHOW server_version_num")
        tables = {table: server.query(HELPERS + query) for table, query in QUERIES.items()}
    return Catalog(int(version) // 10000, tables, read_conditions(bin_folder))


def format_majors(majors: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for major in sorted(majors):
        if runs and runs[-1][-1] == major - 1:
            runs[-1].append(major)
        else:
            runs.append([major])
    return "+".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def with_majors(row: Row, majors: Iterable[int]) -> Row:
    return (*row, format_majors(majors))


def merge_variants(catalogs: list[Catalog], table: str, key_width: int) -> list[Row]:
    """A row for each form that an object has. The first `key_width` fields identify the object."""
    # An open extension's row replaces that of an older server for all majors.
    row_on: dict[tuple[Row, int], Row] = {}
    for catalog in catalogs:
        for row in catalog.tables[table]:
            for major in catalog.majors_of(row):
                row_on[row[:key_width], major] = row
    majors: dict[Row, set[int]] = defaultdict(set)
    for (_, major), row in row_on.items():
        majors[row].add(major)
    return [with_majors(row, majors[row]) for row in majors]


def merge_newest(catalogs: list[Catalog], table: str) -> list[Row]:
    """One row for each name, as the newest server has it."""
    newest: dict[str, Row] = {}
    majors: dict[str, set[int]] = defaultdict(set)
    for catalog in catalogs:
        for row in catalog.tables[table]:
            name, extension = row[:2]
            if name in newest and newest[name][1] != extension:
                sys.exit(f"{table}: {name} has two origins, and the reader holds one")
            newest[name] = row
            majors[name] |= catalog.majors_of(row)
    return [with_majors(row, majors[name]) for name, row in newest.items()]


def merge_columns(history: list[tuple[frozenset[int], str]]) -> str:
    """The columns in the newest's order, with each dropped one after the column that it followed."""
    order: list[str] = []
    types: dict[str, str] = {}
    majors: dict[str, set[int]] = defaultdict(set)
    for present_on, columns in reversed(history):
        place = 0
        for column in columns.split(","):
            name, type_name = column.split(":")
            if name not in types:
                types[name] = type_name
                order.insert(place, name)
            place = order.index(name) + 1
            majors[name] |= present_on
    return ",".join(f"{name}:{types[name]}:{format_majors(majors[name])}" for name in order)


def merge_relations(catalogs: list[Catalog]) -> list[Row]:
    kinds: dict[Row, str] = {}
    histories: dict[Row, list[tuple[frozenset[int], str]]] = defaultdict(list)
    for catalog in catalogs:
        for row in catalog.tables["relations"]:
            name, extension, schema, kind, columns = row
            kinds[name, extension, schema] = kind
            histories[name, extension, schema].append((catalog.majors_of(row), columns))
    rows = []
    for key, history in histories.items():
        majors = {major for present_on, _ in history for major in present_on}
        rows.append(with_majors((*key, kinds[key], merge_columns(history)), majors))
    return rows


def merge_extensions(catalogs: list[Catalog]) -> list[Row]:
    rows: list[Row] = []
    for name, _, requires, schema, majors in merge_newest(catalogs, "extensions"):
        is_open = "t" if name in OPEN_EXTENSIONS else "f"
        rows.append((name, requires, schema, is_open, majors))
    return rows


def merge_conditions(catalogs: list[Catalog]) -> list[Row]:
    conditions: dict[str, str] = {}
    for catalog in catalogs:
        conditions |= catalog.conditions
    return list(conditions.items())


def require_coverage(catalogs: list[Catalog]) -> None:
    """A missing server or extension would make planc call its objects unknown."""
    majors = [catalog.major for catalog in catalogs]
    if majors != sorted(MAJORS):
        sys.exit(f"expected one server of each major in {format_majors(MAJORS)}, but got {majors}")
    installed = {row[0] for catalog in catalogs for row in catalog.tables["extensions"]}
    if missing := OPEN_EXTENSIONS - installed:
        sys.exit(f"no server has {' or '.join(sorted(missing))}")


def write(table: str, rows: list[Row]) -> None:
    lines = ["\t".join(row) + "\n" for row in sorted(rows)]
    (DATA / f"{table}.tsv").write_text("".join(lines), encoding="utf-8")
    print(f"{table}: {len(lines)} rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", nargs="+", type=Path, help="the folder of a server's initdb and psql")
    catalogs = [read_catalog(folder.resolve()) for folder in parser.parse_args().bin]
    catalogs.sort(key=lambda catalog: catalog.major)
    require_coverage(catalogs)
    write("types", merge_newest(catalogs, "types"))
    write("functions", merge_variants(catalogs, "functions", key_width=3))
    write("operators", merge_variants(catalogs, "operators", key_width=4))
    write("casts", merge_variants(catalogs, "casts", key_width=3))
    write("operator_classes", merge_variants(catalogs, "operator_classes", key_width=3))
    write("relations", merge_relations(catalogs))
    write("extensions", merge_extensions(catalogs))
    write("conditions", merge_conditions(catalogs))


if __name__ == "__main__":
    main()
