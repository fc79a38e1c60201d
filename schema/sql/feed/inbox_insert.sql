-- Takes records of source $1 in, in order. Its fast form fails on a resend, and on a value that is not
-- JSON; its careful form, with pgcrier.try_jsonb() and ON CONFLICT, copes with any.
INSERT INTO {table} ({id}, {source}, {idempotency_key}, {aggregate_id}, {event_type}, {correlation_id}, {headers},
                     {payload}, {payload_kind}, {raw})
SELECT id, $1::text, key, aggregate, type, correlation, headers::jsonb, coalesce(payload, 'null'),
       CASE WHEN value IS NULL THEN 'tombstone' WHEN payload IS NULL THEN 'bytes' ELSE 'json' END,
       CASE WHEN payload IS NULL THEN value END
FROM (SELECT *, {parse} AS payload
      FROM unnest($2::uuid[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::bytea[])
           AS r(id, key, aggregate, type, correlation, headers, value) OFFSET 0) r
{conflict}
