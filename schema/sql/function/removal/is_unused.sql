CREATE OR REPLACE FUNCTION pgcrier.is_unused(target regclass) RETURNS boolean
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Whether a table is empty and has never drawn an id, so that no application seems to write to it.
BEGIN
    RETURN EXISTS (SELECT FROM pg_class WHERE oid = target AND relkind = 'r' AND NOT relhassubclass AND pg_relation_size(oid) = 0)
        AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = target AND classid = refclassid
                        AND CASE WHEN (SELECT relkind FROM pg_class WHERE oid = objid) = 'S' THEN pg_sequence_last_value(objid) IS NOT NULL END);
END $$;
