CREATE OR REPLACE FUNCTION pgcrier.capture_columns_now(spec jsonb, source regclass)
RETURNS TABLE (number integer, name text, type oid, spelled text, value text, published boolean)
LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- A captured table's columns, with SQL for each in a row named r, and whether it may be published.
DECLARE
    secrets integer[];
    awaited text[];
    untraced boolean;
BEGIN
    -- An excluded column that has yet to be added may come with other capitals than the settings have.
    -- If an excluded column cannot be traced into a restored table, any new name could be its own.
    SELECT array_agg(e.number) FILTER (WHERE e.number IS NOT NULL),
           array_agg(lower(e.name)) FILTER (WHERE e.number IS NULL),
           bool_or(e.number IS NULL AND spec -> 'numbers' ? e.name)
    INTO secrets, awaited, untraced FROM pgcrier.capture_exclusions(spec, source) e;
    RETURN QUERY
    SELECT c.*, pgcrier.field_sql('r', c.name),
           (spec -> 'exclude' ? c.name OR c.number = ANY (secrets) OR lower(c.name) = ANY (awaited)
            OR untraced AND NOT spec -> 'columns' ? c.name) IS NOT TRUE
    FROM pgcrier.live_columns(source) c;
END $$;
