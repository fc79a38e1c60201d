CREATE OR REPLACE FUNCTION pgcrier.schedule_remove(name text, tenant text DEFAULT NULL)
RETURNS boolean LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- False if there is no such schedule.
    WITH removed AS (DELETE FROM pgcrier.schedule s WHERE s.name = $1 AND s.tenant = coalesce($2, '') RETURNING 1)
    SELECT EXISTS (TABLE removed)
$$;
