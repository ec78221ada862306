-- atlas:txmode none

CREATE UNIQUE INDEX CONCURRENTLY one_open_ticket ON tickets (owner) WHERE state = 'open';
