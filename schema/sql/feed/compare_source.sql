-- SQL for the entity id and the published state of a row r of the captured table named $1, and the
-- names of those columns.
SELECT format('(%s) COLLATE "C"', layout #>> '{values, entity_id}') AS id,
       ARRAY(SELECT json_object_keys((layout ->> 'types')::json))::text AS columns
FROM pgcrier.capture, pgcrier.capture_layout(spec, source) layout
WHERE source = to_regclass($1) AND NOT spec ? 'copy' LIMIT 1
