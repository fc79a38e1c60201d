CREATE OR REPLACE FUNCTION pgcrier.wake(outbox regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes the owner scan from the start at once. Call it in the transaction that sets rows free.
    SELECT pgcrier.revise($1);
    SELECT pgcrier.notify($1::oid::text);
$$;
