CREATE TABLE customers (
  id         integer PRIMARY KEY,
  name       text NOT NULL,
  first_name text
);

CREATE TABLE orders (
  id          integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
  cents       integer NOT NULL CONSTRAINT positive_total CHECK (cents > 0)
);
