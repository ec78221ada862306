-- The tests have one hole, on purpose. `planc mutate` finds it.
CREATE TABLE shelves (
  label text NOT NULL PRIMARY KEY
);

CREATE TABLE items (
  quantity integer NOT NULL DEFAULT 1 CHECK (quantity > 0),
  shelf    text REFERENCES shelves (label) ON DELETE CASCADE
);
