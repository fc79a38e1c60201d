-- A query for the rows of the mirror named $1, and the types of the columns that events fill.
SELECT format('SELECT * FROM %s', $1::text::regclass) AS query, pgcrier.vet($1::text::regclass, 'SCAN'),
       coalesce(json_object_agg(attname, format_type(atttypid, atttypmod)), '{}') AS types
FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
  AND attname NOT IN ('pgcrier_entity_id', 'pgcrier_sequence')
