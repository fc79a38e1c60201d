CREATE OR REPLACE FUNCTION pgcrier.is_gone(sidecar text, watched boolean) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether none of a sidecar's sessions is left. Behind a pooler a sidecar has no sessions of its
    -- own, and is not watched.
BEGIN
    RETURN watched AND NOT EXISTS (SELECT FROM pgcrier.sessions(sidecar));
END $$;
