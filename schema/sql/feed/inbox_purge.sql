-- Deletes about $3 messages of source $1 that were processed more than $2 ms ago. The partitions of a
-- table share ctids, so each row is tested again, in a form that keeps the planner from the indexes.
DELETE FROM {table} WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM {table} WHERE {state} = 'processed' AND {source} = $1::text
  AND {processed_at} < now() - $2::int8 * interval '1ms' LIMIT $3::int8))
AND ({state} = 'processed' AND {source} = $1::text AND {processed_at} < now() - $2::int8 * interval '1ms') IS TRUE
