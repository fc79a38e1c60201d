CREATE OR REPLACE FUNCTION pgcrier.portable_types(source regclass, captured text[] DEFAULT NULL)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A compact JSON object of the types in an event's state: of a table's captured columns, or
    -- without those of an outbox's state_ columns.
BEGIN
    RETURN (SELECT '{' || string_agg(to_json(CASE WHEN captured IS NULL THEN substr(attname, 7) ELSE attname END)::text
                                     || ':' || to_json(pgcrier.portable_type(atttypid, atttypmod))::text,
                                     ',' ORDER BY attnum) || '}'
            FROM pg_attribute
            WHERE attrelid = source AND attnum > 0 AND NOT attisdropped
              AND coalesce(attname = ANY (captured), starts_with(attname, 'state_')));
END $$;
