-- The triggers on the table named $1.
SELECT t.tgname AS name, t.tgenabled IN ('O', 'A') AS enabled, p.prosrc AS body
FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
WHERE t.tgrelid = to_regclass($1) AND NOT t.tgisinternal
