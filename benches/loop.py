#!/usr/bin/env python3
"""Measures whether a keyset loop holds its memory flat over ten times the rows."""

import argparse
import tempfile
from pathlib import Path

from scaling import compare

SCRIPT = """script "loop" "fill" {
  iterator "keyset" {
    cursor { id = int }
    init { sql = "SELECT id FROM t ORDER BY id LIMIT 1000" }
    next {
      sql  = "SELECT id FROM t WHERE id > $1 ORDER BY id LIMIT 1000"
      args = [cursor.id]
    }
  }
  do {
    exec {
      sql         = "UPDATE t SET twice = id * 2 WHERE id BETWEEN $1 AND $2"
      args        = [iterator.keyset.batch[0].id, iterator.keyset.cursor.id]
      expect_rows = length(iterator.keyset.batch)
    }
    output { message = "batch ${self.index}" }
  }
}
"""

TEST = """test "script" "fill" {
  exec { sql = "CREATE TABLE t (id integer PRIMARY KEY, twice integer)" }
  exec { sql = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ROWS) INSERT INTO t (id) SELECT i FROM n" }
  script "loop" { file = "fill.hcl" }
  assert { sql = "SELECT count(twice) = ROWS FROM t" }
}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planc", default="planc")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--dev-url", default="sqlite://", help="a running server, whose own memory then does not count")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "fill.hcl").write_text(SCRIPT)
        files = [Path(scratch, f"{rows}.test.hcl") for rows in (100_000, 1_000_000)]
        for file in files:
            file.write_text(TEST.replace("ROWS", file.name.split(".")[0]))
        small, large = ([args.planc, "run", str(file), "--dev-url", args.dev_url] for file in files)
        compare("loop", small, large, args.runs)


if __name__ == "__main__":
    main()
