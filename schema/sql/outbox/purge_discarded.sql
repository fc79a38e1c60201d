-- Forgets the oldest rows of outbox $1 that were discarded more than $2 ms ago.
DELETE FROM pgcrier.discarded WHERE id = ANY (ARRAY(
  SELECT id FROM pgcrier.discarded
  WHERE outbox = $1::oid AND discarded_at < now() - $2::int8 * interval '1ms' LIMIT 10000))
