-- The table that was registered under the name $1, if it is called something else by now and nothing
-- has taken its place.
SELECT registered::text AS name
FROM (SELECT outbox, mapping FROM pgcrier.outbox UNION ALL SELECT target, mapping FROM pgcrier.feed) AS r(registered, mapping)
WHERE to_regclass($1) IS NULL AND mapping ->> 'table' = $1 AND EXISTS (SELECT FROM pg_class WHERE oid = registered)
LIMIT 1
