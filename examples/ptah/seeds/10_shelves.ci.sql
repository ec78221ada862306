INSERT INTO shelves (id, label) VALUES (1, 'poetry'), (2, 'maps');
