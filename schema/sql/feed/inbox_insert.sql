-- Takes records of source $1 in, in order. Its fast form fails on a resend, and on a value that is not
-- JSON; its careful form, with pgcrier.try_jsonb(), inbox_key.sql and ON CONFLICT, copes with any. In
-- a select list unnest() streams, where in FROM it would copy each array first.
INSERT INTO {table} ({id}, {source}, {idempotency_key}, {aggregate_id}, {event_type}, {correlation_id}, {headers},
                     {payload}, {payload_kind}, {raw}, {record_hash})
SELECT id, $1::text, {key}, aggregate, type, correlation, headers::jsonb, coalesce(payload, 'null'),
       CASE WHEN value IS NULL THEN 'tombstone' WHEN payload IS NULL THEN 'bytes' ELSE 'json' END,
       CASE WHEN payload IS NULL THEN value END, hash
FROM (SELECT *, CASE WHEN NOT opaque THEN {parse} END AS payload
      FROM (SELECT unnest($2::uuid[]), unnest($3::text[]), unnest($4::text[]), unnest($5::text[]),
                   unnest($6::text[]), unnest($7::text[]), unnest($8::bytea[]), unnest($9::bool[]),
                   unnest($10::int8[]), unnest($11::int8[]))
           AS r(id, key, aggregate, type, correlation, headers, value, opaque, hash, time_ms)
      OFFSET 0) r
{conflict}
