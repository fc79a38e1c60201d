-- The query for the events that the rows of the table named $1 would have, and their types. There is no
-- row unless it is captured.
SELECT pgcrier.capture_query(source) AS query, pgcrier.capture_layout(spec, source) ->> 'types' AS types
FROM (SELECT *, pgcrier.vet(source, 'SCAN') FROM pgcrier.capture
      WHERE source = to_regclass($1) AND NOT spec ? 'copy' ORDER BY outbox LIMIT 1) c
