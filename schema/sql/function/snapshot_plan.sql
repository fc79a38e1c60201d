CREATE OR REPLACE FUNCTION pgcrier.snapshot_permit(outbox regclass) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Fails unless the session's own role may read the outbox, whichever role the calling function runs as.
BEGIN
    IF NOT has_table_privilege(coalesce(nullif(current_setting('role'), 'none'), session_user), outbox, 'SELECT') THEN
        RAISE EXCEPTION 'permission denied for the snapshots of %', outbox USING ERRCODE = 'insufficient_privilege';
    END IF;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.snapshot_plan(outbox regclass, restart boolean)
RETURNS TABLE (capture text, "table" text, is_due boolean, done bigint, total bigint)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    -- pgcrier.snapshot_begin() for an operator, who needs no right on the captured tables.
    SELECT pgcrier.snapshot_permit($1);
    SELECT * FROM pgcrier.snapshot_begin($1, $2);
$$;
CREATE OR REPLACE FUNCTION pgcrier.snapshot_next(capture text, chunk integer, OUT emitted bigint, OUT finished boolean)
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    -- pgcrier.snapshot() likewise. It emits only what the last migration has chosen to publish.
    SELECT pgcrier.snapshot_permit(outbox) FROM pgcrier.capture c WHERE c.spec ->> 'name' = $1;
    SELECT * FROM pgcrier.snapshot($1, least($2, 1000000));
$$;
REVOKE ALL ON FUNCTION pgcrier.snapshot_plan, pgcrier.snapshot_next FROM PUBLIC;
