CREATE OR REPLACE FUNCTION pgcrier.types_within(types oid[]) RETURNS SETOF pg_type
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
    -- These types, and those that their domains, arrays, fields and ranges are made of.
BEGIN
    RETURN QUERY
    WITH RECURSIVE found(type) AS (
        SELECT unnest(types)
        UNION
        SELECT part FROM found, LATERAL (SELECT * FROM pg_type WHERE oid = found.type OFFSET 0) t, LATERAL (
            SELECT t.typbasetype UNION ALL SELECT t.typelem
            UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
            UNION ALL SELECT rngsubtype FROM pg_range
                      WHERE t.typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)) p(part)
        WHERE part <> 0)
    SELECT * FROM pg_type WHERE oid = ANY (ARRAY(TABLE found));
END $$;
