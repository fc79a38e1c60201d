-- What has become of the rows of the outboxes $1 that have the ids $2 and the key $3; null is any.
SELECT t AS "table", row_id AS id, state, topic, row_key AS key, created_at, published_at, waits_for,
       attempts, next_try_at, event_id, tag, error
FROM unnest($1::text[]) t, unnest($2::int8[]) i, pgcrier.rows(t::regclass, i, $3)
ORDER BY 1, 2
