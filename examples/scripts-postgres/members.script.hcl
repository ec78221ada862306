variable "limit" {
  type    = number
  default = 2
}

script "loop" "backfill_domains" {
  iterator "keyset" {
    cursor { id = int }
    init { sql = "SELECT id FROM members ORDER BY id LIMIT 100" }
    next {
      sql  = "SELECT id FROM members WHERE id > $1 ORDER BY id LIMIT 100"
      args = [cursor.id]
    }
  }
  do {
    exec {
      sql         = "UPDATE members SET domain = split_part(email, '@', 2) WHERE id BETWEEN $1 AND $2"
      args        = [iterator.keyset.batch[0].id, iterator.keyset.cursor.id]
      expect_rows = length(iterator.keyset.batch)
    }
    output { message = "batch ${self.index}: ${length(iterator.keyset.batch)} members" }
  }
  assert "none_left" { sql = "SELECT NOT EXISTS (SELECT FROM members WHERE domain IS NULL)" }
}

script "exec" "purge_inactive" {
  query "gone" {
    sql = "DELETE FROM members WHERE NOT active RETURNING id"
    rows { id = int }
  }
  assert "few" {
    sql           = "SELECT $1::int <= $2::int"
    args          = [length(query.gone.rows), var.limit]
    error_message = "too many members would go"
  }
}

script "query" "roster" {
  query "members" {
    sql    = "SELECT id, email FROM members ORDER BY id"
    format = CSV
    mask {
      columns = ["email"]
      method  = REPLACE
      match   = "^[^@]+"
      with    = "***"
    }
  }
}
