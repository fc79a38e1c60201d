CREATE OR REPLACE FUNCTION pgcrier.resume(outbox regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Undoes pgcrier.pause().
    SELECT pgcrier.mapping_of($1);
    UPDATE pgcrier.outbox o SET paused_at = NULL WHERE o.outbox = $1;
    SELECT pgcrier.wake($1);
$$;
