CREATE OR REPLACE FUNCTION pgcrier.register(outbox regclass, mapping jsonb) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a table an outbox, and forgets the outboxes whose tables have been dropped.
    DELETE FROM pgcrier.outbox o WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = o.outbox);
    DELETE FROM pgcrier.claim c WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = c.outbox);
    INSERT INTO pgcrier.outbox (outbox, mapping) VALUES ($1, $2)
    ON CONFLICT (outbox) DO UPDATE SET mapping = $2;
    INSERT INTO pgcrier.lease (outbox) VALUES ($1) ON CONFLICT DO NOTHING;
$$;
