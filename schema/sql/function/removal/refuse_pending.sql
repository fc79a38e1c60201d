CREATE OR REPLACE FUNCTION pgcrier.refuse_pending(name text, thorough boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off SET jit = off AS $$
    -- Fails if the outbox of that name has a row that has not been delivered. With receipts that means
    -- reading the table, so unless it is "thorough" it looks only at the newest row. Only a thorough
    -- look finds the rows that are not due yet. It keeps no lock.
DECLARE
    target regclass := to_regclass(name);
    parts jsonb := (SELECT mapping FROM pgcrier.outbox WHERE outbox = target);
    pending boolean;
BEGIN
    IF parts IS NOT NULL AND pgcrier.has_pages(target) THEN
        EXECUTE pgcrier.expand(target, CASE
            WHEN thorough THEN 'SELECT EXISTS (SELECT FROM {table} WHERE {pending}) OR EXISTS (SELECT FROM {table} WHERE {early})'
            WHEN parts ->> 'progress' <> 'receipts' THEN 'SELECT EXISTS (SELECT FROM {table} WHERE {pending})'
            ELSE 'SELECT {pending} FROM {table} ORDER BY {id} DESC LIMIT 1' END) INTO pending;
    END IF;
    IF pending THEN
        RAISE EXCEPTION '% has pending rows', target USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'stop its writers and send them with pgcrier run --drain, or leave them unsent with --force';
    END IF;
    RAISE SQLSTATE 'CR000'; -- which releases the locks
EXCEPTION WHEN SQLSTATE 'CR000' THEN
    NULL;
END $$;
