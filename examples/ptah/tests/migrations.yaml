cases:
  - name: the models add to what the migrations made
    steps:
      - migrate_to: latest
      - seed: { env: ci, dir: seeds }
      - apply_schema: true
      - exec: INSERT INTO books (id, shelf_id) VALUES (1, 2)
      - assert: { query: SELECT label FROM shelves, row_count: 2 }

  - name: reverting leaves no record
    steps:
      - migrate_to: latest
      - migrate_to: 0
      - assert: { query: SELECT version FROM schema_migrations, row_count: 0 }
