CREATE OR REPLACE FUNCTION pgcrier.capture_choice(spec jsonb, source regclass, numbers integer[], names text[])
RETURNS TABLE (number integer, published boolean, mask text, read_as text[])
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- For each of these columns: whether it may be published, under which mask, and by which names
    -- entity.where and the templates know it. The spec's "exclude" has the masked names too.
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH guard AS (SELECT *, spec -> 'mask' ->> name AS mask FROM pgcrier.capture_marked(spec, source, 'exclude')),
    included AS (SELECT number FROM pgcrier.capture_marked(spec, source, 'include')),
    read AS (SELECT * FROM pgcrier.capture_marked(spec, source, 'read'))
    SELECT c.number,
           (NOT claim.excludes AND (NOT spec ? 'include' OR c.number IN (TABLE included))
            -- If a guarded column cannot be traced into a restored table, any new name could be its own.
            AND (spec -> 'columns' ? c.name OR NOT EXISTS (SELECT FROM guard WHERE number IS NULL AND was_seen))) IS TRUE,
           claim.mask, ARRAY(SELECT name FROM read WHERE number = c.number)
    FROM unnest(numbers, names) AS c(number, name), LATERAL (
        -- A column that has yet to be added may come with other capitals than the settings have.
        -- Of two masks, redact is the greater.
        SELECT count(*) > count(mask) AS excludes, max(mask) AS mask FROM guard g
        WHERE g.name = c.name OR g.number = c.number OR g.number IS NULL AND lower(g.name) = lower(c.name)) claim;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_columns_now(spec jsonb, source regclass)
RETURNS TABLE (number integer, name text, type oid, spelled text, value text, published boolean, mask text, read_as text[])
LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- A captured table's columns, with SQL for each in a row named r, and what the settings choose for it.
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH live AS (SELECT * FROM pgcrier.live_columns(source))
    SELECT live.*, pgcrier.field_sql('r', name), published, mask, read_as
    FROM live JOIN pgcrier.capture_choice(spec, source, ARRAY(SELECT number FROM live), ARRAY(SELECT name FROM live)) USING (number);
END $$;
