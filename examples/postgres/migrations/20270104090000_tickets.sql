CREATE TYPE state AS ENUM ('open', 'closed');

CREATE TABLE tickets (
  id    bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  owner text NOT NULL,
  state state NOT NULL DEFAULT 'open'
);
