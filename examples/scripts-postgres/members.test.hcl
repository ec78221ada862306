test "script" "the backfill reaches every member" {
  schema { url = "file://schema.sql" }
  exec { sql = "INSERT INTO members (id, email) SELECT n, n || '@example.com' FROM generate_series(1, 250) n" }
  script "loop" {
    file   = "members.script.hcl"
    output = <<-TEXT
      batch 0: 100 members
      batch 1: 100 members
      batch 2: 50 members
    TEXT
  }
}

test "schema" "a purge that is too large rolls back" {
  exec { sql = "INSERT INTO members SELECT n, 'a@example.com', NULL, false FROM generate_series(1, 3) n" }
  script "exec" {
    file  = "members.script.hcl"
    run   = "^purge_inactive$"
    error = "too many members"
  }
  assert { sql = "SELECT count(*) = 3 FROM members" }
}

test "schema" "the roster hides who its members are" {
  exec { sql = "INSERT INTO members (id, email) VALUES (1, 'first@example.com')" }
  script "query" {
    file   = "members.script.hcl"
    output = "1,***@example.com"
  }
}

test "schema" "a reader cannot purge" {
  exec { sql = "CREATE ROLE reader; GRANT SELECT ON members TO reader" }
  script "exec" {
    file  = "members.script.hcl"
    error = "permission denied"
    as { role = "reader" }
  }
}
