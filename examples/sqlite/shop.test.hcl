locals {
  customer = "INSERT INTO customers (id, name) VALUES (1, 'Ada Lovelace')"
}

test "schema" "a total is positive" {
  for_each = [0, -5]

  exec { sql = local.customer }
  catch {
    sql   = "INSERT INTO orders (customer_id, cents) VALUES (1, ${each.value})"
    error = "positive_total"
  }
}

test "schema" "orders go with their customer" {
  exec {
    sql = <<-SQL
      ${local.customer};
      INSERT INTO orders (customer_id, cents) VALUES (1, 950);
      DELETE FROM customers;
    SQL
  }
  assert { sql = "SELECT count(*) = 0 FROM orders" }
}

test "migrate" "first names are filled in" {
  migrate { to = "20270111090000" }
  exec { sql = local.customer }
  migrate { to = "20270118090000" }
  exec {
    sql    = "SELECT id, first_name FROM customers"
    output = "1,Ada"
  }
}
