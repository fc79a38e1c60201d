CREATE OR REPLACE FUNCTION pgcrier.is_alive(sidecar text, watched boolean, expires_at timestamptz)
RETURNS boolean LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Whether a lease's owner is there, for a report. Unlike pgcrier.is_gone() it takes no lock.
    SELECT expires_at > now() AND (NOT watched OR EXISTS (
        SELECT FROM pg_locks WHERE locktype = 'advisory' AND classid = 1885823859
        AND objid = hashtext(sidecar)::oid AND mode = 'ShareLock'))
$$;
