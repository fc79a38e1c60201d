CREATE OR REPLACE FUNCTION pgcrier.revise(target regclass) RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- Makes the owner's next read scan from the start. Call it in the transaction that sets rows
    -- free, or later rows of their keys could overtake them.
    UPDATE pgcrier.outbox SET revision = revision + 1 WHERE outbox = target;
$$;
