CREATE ROLE customer;
GRANT SELECT ON tickets TO customer;

ALTER TABLE tickets ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_tickets ON tickets USING (owner = current_setting('app.owner'));
