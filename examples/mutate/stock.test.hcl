test "schema" "a shelf has a label of its own" {
  exec { sql = "INSERT INTO shelves VALUES ('top')" }
  catch { sql = "INSERT INTO shelves VALUES ('top')" }
  catch { sql = "INSERT INTO shelves VALUES (NULL)" }
}

test "schema" "an item has a quantity" {
  assert { sql = "INSERT INTO items DEFAULT VALUES RETURNING quantity = 1" }
  catch { sql = "INSERT INTO items (quantity) VALUES (0)" }
  catch { sql = "INSERT INTO items (quantity) VALUES (NULL)" }
}

test "schema" "an item's shelf exists" {
  catch { sql = "INSERT INTO items (shelf) VALUES ('nowhere')" }
}
