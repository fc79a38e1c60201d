-- The outbox named $1, or with null all of them. A Debezium table is known by the name of its copy.
SELECT DISTINCT outbox::text FROM pgcrier.outbox o LEFT JOIN pgcrier.capture c USING (outbox)
WHERE EXISTS (SELECT FROM pg_class WHERE oid = outbox)
  AND ($1::text IS NULL OR outbox = to_regclass($1) OR c.spec ? 'copy' AND c.source = to_regclass($1))
ORDER BY 1
