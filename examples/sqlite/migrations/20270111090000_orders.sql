CREATE TABLE orders (
  id          integer PRIMARY KEY,
  customer_id integer NOT NULL REFERENCES customers ON DELETE CASCADE,
  cents       integer NOT NULL CONSTRAINT positive_total CHECK (cents > 0)
);
