CREATE OR REPLACE FUNCTION pgcrier.capture_triggers(spec jsonb, source regclass)
RETURNS TABLE (member regclass, operation text, name text, is_clone boolean, trigger oid, version xid, enabled "char")
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
    -- The triggers that a capture should have. The last three columns are null for one that is missing.
    -- A partition's row triggers are clones, which the server makes.
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT m.oid::regclass, operation, name, m.oid <> source AND m.relispartition AND operation <> 'TRUNCATE',
           t.oid, t.xmin, t.tgenabled
    FROM pgcrier.members(source) m
    CROSS JOIN unnest(CASE WHEN spec ? 'copy' THEN '{INSERT}'::text[] ELSE '{INSERT, UPDATE, DELETE, TRUNCATE}' END) operation
    CROSS JOIN format('pgcrier_%s_%s', spec ->> 'name', lower(operation)) name
    LEFT JOIN LATERAL (SELECT oid, xmin, tgenabled FROM pg_trigger
                       WHERE tgrelid = m.oid AND tgname = name::name AND tgqual IS NOT NULL OFFSET 0) t ON true
    WHERE operation <> 'TRUNCATE' OR m.relkind = 'r';
END $$;
