CREATE OR REPLACE FUNCTION pgcrier.portable_type(type oid, modifier integer) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A built-in type that holds the JSON form of this one's values, for a mirror elsewhere.
DECLARE
    t pg_type := (SELECT p FROM pg_type p WHERE oid = type);
BEGIN
    RETURN CASE
        WHEN t.typtype = 'd' THEN pgcrier.portable_type(t.typbasetype, t.typtypmod)
        WHEN t.typcategory = 'A' AND t.typname ~ '^_' THEN
            regexp_replace(pgcrier.portable_type(t.typelem, modifier) || '[]', '^jsonb\[\]$|\[\]\[\]$', CASE
                WHEN t.typelem = 'jsonb'::regtype THEN 'jsonb[]'
                WHEN pgcrier.portable_type(t.typelem, modifier) = 'jsonb' THEN 'jsonb' ELSE '[]' END)
        WHEN t.typtype = 'c' OR t.typcategory = 'A' THEN 'jsonb'
        WHEN t.typnamespace = 'pg_catalog'::regnamespace
            AND t.typname !~ '^reg|^pg_|^char$' THEN format_type(type, modifier)
        WHEN EXISTS (SELECT FROM pg_cast WHERE castsource = type AND casttarget = 'json'::regtype) THEN 'jsonb'
        ELSE 'text' END;
END $$;
