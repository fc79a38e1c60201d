CREATE OR REPLACE FUNCTION pgcrier.capture_constants(spec jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the outbox's columns that are the same in all of one transaction's events from one table.
    -- The correlation id has the form of a random UUID. It is a hash of the transaction's start, and its id.
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'pgcrier_schema', quote_literal(name[1]), 'pgcrier_table', quote_literal(name[2]),
        'entity_type', quote_literal(spec ->> 'entity_type'),
        'pgcrier_transaction', CASE WHEN spec ? 'envelope' THEN 'txid_current()' END,
        'correlation_id', CASE WHEN NOT spec ? 'uncorrelated' THEN $sql$encode(int8send(hashfloat8extended(date_part('epoch', now()), 0) & -61441 | 16384)$sql$
            || $sql$ || int8send(txid_current() | (1::int8 << 63)), 'hex')::uuid$sql$ END))
    FROM parse_ident(spec ->> 'table') name
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_inserted(spec jsonb) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The outbox's columns that a capture fills, each with the SQL that its function has for it. The SQL is
    -- null for a column that only a snapshot fills.
    SELECT jsonb_object_agg(name, 'event.' || name) || CASE WHEN spec ? 'copy' THEN '{}' ELSE
        pgcrier.capture_constants(spec) || '{"timestamp": "clock_timestamp()"}'
        || CASE WHEN NOT spec ? 'envelope' THEN '{}' ELSE jsonb_build_object('pgcrier_snapshot', NULL,
            'pgcrier_other_id', 'CASE WHEN change <> ''Updated'' THEN event.old_id END')
            || CASE WHEN (spec -> 'old_state')::boolean
                    THEN '{"old_state": "CASE WHEN change = ''Updated'' THEN event.old_state END"}' ELSE '{}'::jsonb END END END
    FROM unnest(CASE WHEN spec ? 'copy' THEN '{topic, key, payload, headers, created_at}' ELSE ARRAY[
        'entity_id', 'change_type', 'state', 'pgcrier_text', 'pgcrier_types', 'pgcrier_shape',
        CASE WHEN (spec -> 'old_state')::boolean THEN 'old_state' END, CASE WHEN spec ? 'envelope' THEN 'pgcrier_details' END,
        CASE WHEN spec ? 'route' THEN 'pgcrier_route' END, CASE WHEN spec ?| '{headers, context}' THEN 'pgcrier_headers' END] END) name
    WHERE name IS NOT NULL
$$;
