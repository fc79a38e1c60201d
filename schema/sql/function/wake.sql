CREATE OR REPLACE FUNCTION pgcrier.wake(outbox regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes the owner scan from the start. Call it in the transaction that sets rows free, or later
    -- rows of their keys could overtake them.
    UPDATE pgcrier.outbox o SET revision = revision + 1 WHERE o.outbox = $1;
    SELECT pgcrier.notify($1::oid::text);
$$;
