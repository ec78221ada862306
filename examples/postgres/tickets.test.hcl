test "schema" "an owner has one open ticket" {
  exec {
    sql    = "INSERT INTO tickets (owner) VALUES ('ada') RETURNING id, state"
    format = table
    output = <<-TABLE
       id | state
      ----+-------
       1  | open
    TABLE
  }
  catch {
    sql   = "INSERT INTO tickets (owner) VALUES ('ada')"
    error = "one_open_ticket"
  }
}

test "migrate" "customers see their own tickets" {
  migrate { to = "latest" }
  exec { sql = "INSERT INTO tickets (owner) VALUES ('ada'), ('grace')" }
  exec {
    sql    = "SET ROLE customer; SET app.owner = 'ada'; SELECT owner FROM tickets"
    output = "ada"
  }
}
