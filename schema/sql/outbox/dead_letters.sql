-- Quarantined rows of outbox $1 that are not on the dead-letter topic yet, each with its content if
-- that can be read and has at most $2 bytes.
SELECT f.row_id, f.event_id, f.topic, f.key, f.attempts, f.tag, f.error,
       CASE WHEN octet_length(r.content) <= $2::int8 THEN r.content END AS content
FROM (SELECT *, row_id AS pgcrier_id, tag IN ('unreadable', 'crash', 'too_large') AS pgcrier_skip
      FROM pgcrier.failure WHERE outbox = $1::oid AND next_try_at IS NULL AND NOT announced AND NOT delivered
      ORDER BY row_id LIMIT 8) f
LEFT JOIN LATERAL (SELECT to_json(pgcrier_row.*)::text AS content FROM {table} pgcrier_row
                   WHERE $2::int8 > 0 AND NOT pgcrier_skip AND {id} = pgcrier_id AND {pending} LIMIT 1) r ON true
