CREATE OR REPLACE FUNCTION pgcrier.pause(outbox regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Stops every sidecar from claiming the outbox's rows. What is claimed already is still sent.
    SELECT pgcrier.mapping_of($1);
    UPDATE pgcrier.outbox o SET paused_at = coalesce(paused_at, now()) WHERE o.outbox = $1;
    SELECT pgcrier.wake($1);
$$;
