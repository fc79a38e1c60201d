CREATE OR REPLACE FUNCTION pgcrier.is_gone(sidecar text, watched boolean) RETURNS boolean
LANGUAGE sql AS $$
    -- Each session of a sidecar shares an advisory lock, so getting it proves that none is left.
    -- Behind a pooler a sidecar has no sessions of its own, and is not watched.
    SELECT CASE WHEN watched
                THEN pg_catalog.pg_try_advisory_xact_lock(1885823859, pg_catalog.hashtext(sidecar))
                ELSE false END
$$;
