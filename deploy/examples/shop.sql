-- The examples' own tables and roles. Give the roles passwords as your server requires.
CREATE TABLE orders (id text PRIMARY KEY, customer text NOT NULL);
CREATE ROLE shop LOGIN;
GRANT INSERT ON orders TO shop;

CREATE TABLE ledger (key text, aggregate text, payload jsonb, turn bigint GENERATED ALWAYS AS IDENTITY);
CREATE ROLE bookkeeper LOGIN;
GRANT INSERT ON ledger TO bookkeeper;
