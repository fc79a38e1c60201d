CREATE OR REPLACE FUNCTION pgcrier.feed_register(target regclass, source text, mapping jsonb)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes a table an inbox or a mirror, and forgets those whose tables have been dropped.
    DELETE FROM pgcrier.feed f WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = f.target);
    INSERT INTO pgcrier.feed (target, source, mapping) VALUES ($1, $2, $3)
    ON CONFLICT (target, source) DO UPDATE SET mapping = $3;
$$;
