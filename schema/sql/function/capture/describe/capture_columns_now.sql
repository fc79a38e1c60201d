CREATE OR REPLACE FUNCTION pgcrier.capture_columns_now(spec jsonb, source regclass)
RETURNS TABLE (number integer, name text, type oid, spelled text, value text, published boolean)
LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- A captured table's columns, with SQL for each in a row named r, and whether it may be published.
DECLARE
    secrets integer[];
    untraced boolean;
BEGIN
    -- If an excluded column cannot be traced into a restored table, any new name could be its own.
    SELECT array_agg(e.number) FILTER (WHERE e.number IS NOT NULL),
           bool_or(e.number IS NULL AND spec -> 'numbers' ? e.name)
    INTO secrets, untraced FROM pgcrier.capture_exclusions(spec, source) e;
    RETURN QUERY
    SELECT c.*, pgcrier.field_sql('r', c.name),
           (spec -> 'exclude' ? c.name OR c.number = ANY (secrets)
            OR untraced AND NOT spec -> 'columns' ? c.name) IS NOT TRUE
    FROM pgcrier.live_columns(source) c;
END $$;
