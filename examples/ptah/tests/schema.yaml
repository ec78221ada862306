cases:
  - name: books go with their shelf
    steps:
      - seed: { env: ci, dir: seeds }
      - exec: INSERT INTO books (id, shelf_id) VALUES (1, 1)
      - assert: { query: SELECT state FROM books, scalar: in }
      - exec: DELETE FROM shelves WHERE id = 1
      - assert: { query: SELECT count(*) FROM books, scalar: 0 }

  - name: a label is used once
    steps:
      - seed: { env: ci, dir: seeds }
      - assert:
          query: INSERT INTO shelves (id, label) VALUES (3, 'maps')
          error_contains: label
