CREATE OR REPLACE FUNCTION pgcrier.register(outbox regclass, mapping jsonb, made boolean) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a table an outbox, and forgets the outboxes whose tables have been dropped. Whether
    -- pgcrier made the table is decided once. A table that takes a dropped one's name inherits its
    -- receipts, which prove the rows that have been restored into it and no others.
    SELECT pgcrier.unprune($1);
    UPDATE pgcrier.receipt SET outbox = $1 WHERE outbox = ANY (ARRAY(
        SELECT outbox FROM pgcrier.outbox o
        WHERE mapping -> 'table' = $2 -> 'table' AND NOT EXISTS (SELECT FROM pg_class WHERE oid = o.outbox)));
    DELETE FROM pgcrier.receipt WHERE outbox = ANY (ARRAY(
        SELECT outbox FROM pgcrier.outbox o WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = o.outbox)));
    DELETE FROM pgcrier.discarded WHERE outbox = ANY (ARRAY(
        SELECT outbox FROM pgcrier.outbox o WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = o.outbox)));
    DELETE FROM pgcrier.outbox o WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = o.outbox);
    DELETE FROM pgcrier.claim c WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = c.outbox);
    INSERT INTO pgcrier.outbox AS o (outbox, mapping, made) VALUES ($1, $2, $3)
    ON CONFLICT (outbox) DO UPDATE SET mapping = $2, made = coalesce(o.made, $3);
    INSERT INTO pgcrier.lease (outbox) VALUES ($1) ON CONFLICT DO NOTHING;
$$;
