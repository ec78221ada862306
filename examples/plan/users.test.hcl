test "plan" "keeps the rows" {
  schema { url = "file://v1.sql" }
  exec { sql = "INSERT INTO users VALUES (1, 'Ada')" }
  apply { url = "file://add_initial.plan.hcl" }
  assert { sql = "SELECT count(*) = 1 FROM users" }
}
