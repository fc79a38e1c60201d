CREATE OR REPLACE FUNCTION pgcrier.opaque_rows(target oid) RETURNS SETOF bigint
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- The failed rows whose key or event id could not be worked out. Trying again would fail the
    -- whole statement, so statements step round them.
    SELECT row_id FROM pgcrier.failure
    WHERE outbox = target AND tag = 'unreadable' AND (lane IS NULL OR event_id IS NULL)
$$;
