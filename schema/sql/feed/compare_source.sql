-- SQL for the entity id and the published state of a row r of the captured table named $1, and the
-- names of those columns.
SELECT pgcrier.entity_id_sql(c.tracked) AS id, c.kept::text AS columns
FROM pgcrier.capture, pgcrier.capture_columns(spec, source) c
WHERE source = to_regclass($1) AND NOT spec ? 'copy' LIMIT 1
