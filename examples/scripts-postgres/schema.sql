CREATE TABLE members (
  id     integer PRIMARY KEY,
  email  text NOT NULL,
  domain text,
  active boolean NOT NULL DEFAULT true
);
