test "migrate" "a customer needs an email" {
  migrate { to = "latest" }
  catch {
    sql   = "INSERT INTO customers (email) VALUES (NULL)"
    error = "NOT NULL"
  }
}
