-- Takes records of source $1 in, in order, less those that it has already. With {parse} as a plain
-- cast it is fast, and fails if a value is not JSON; pgcrier.try_jsonb() copes with any.
INSERT INTO {table} ({source}, {idempotency_key}, {aggregate_id}, {event_type}, {correlation_id}, {headers},
                     {payload}, {payload_kind}, {raw})
SELECT $1::text, key, aggregate, type, correlation, headers::jsonb, coalesce(payload, 'null'),
       CASE WHEN value IS NULL THEN 'tombstone' WHEN payload IS NULL THEN 'bytes' ELSE 'json' END,
       CASE WHEN payload IS NULL THEN value END
FROM (SELECT *, {parse} AS payload
      FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bytea[])
           AS r(key, aggregate, type, correlation, headers, value) OFFSET 0) r
ON CONFLICT ({source}, {idempotency_key}) DO NOTHING
