ALTER TABLE customers ADD first_name text;
UPDATE customers SET first_name = substr(name, 1, instr(name || ' ', ' ') - 1);
