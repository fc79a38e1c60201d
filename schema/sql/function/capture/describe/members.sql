CREATE OR REPLACE FUNCTION pgcrier.members(root regclass) RETURNS SETOF pg_class
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
    -- A table with all its partitions, or with all the tables that inherit from it. It takes no lock.
BEGIN
    RETURN QUERY
    WITH RECURSIVE found(member) AS (
        SELECT root::oid
        UNION
        SELECT child FROM found, LATERAL (SELECT inhrelid FROM pg_inherits WHERE inhparent = member OFFSET 0) i(child))
    SELECT * FROM pg_class WHERE oid = ANY (ARRAY(TABLE found)) AND relpersistence <> 't';
END $$;
