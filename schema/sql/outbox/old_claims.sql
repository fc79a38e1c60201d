-- The exactly-once claims of outbox $1. One whose age is unknown counts as very old.
SELECT id, coalesce(1000 * greatest(0, extract(epoch FROM now() - claimed_at)), 1e13)::int8 AS age, ids, event_ids
FROM pgcrier.claim WHERE outbox = $1::oid AND event_ids IS NOT NULL
