CREATE OR REPLACE FUNCTION pgcrier.capture_marker(spec jsonb, excluded text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The name of the statistics object that marks an excluded column. Unlike a column's number, it
    -- follows the column through a dump, and unlike a view it lets the column be altered or dropped.
    SELECT format('%s_excludes_%s', spec ->> 'name', left(encode(sha256(convert_to(excluded, 'UTF8')), 'hex'), 16))
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_exclusions(spec jsonb, source regclass)
RETURNS TABLE (name text, number integer)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- Each name in entity.exclude, with the number of the column that was seen under that name,
    -- whatever it is called now. It is null if there has been no such column in this table.
BEGIN
    FOR name IN SELECT jsonb_array_elements_text(spec -> 'exclude') LOOP
        number := coalesce(
            CASE WHEN source = (spec ->> 'oid')::oid THEN (spec -> 'numbers' ->> name)::integer END,
            (SELECT max(d.refobjsubid) FROM pg_statistic_ext s
             JOIN pg_depend d ON d.classid = 'pg_statistic_ext'::regclass AND d.objid = s.oid AND d.refobjid = source
             WHERE s.stxrelid = source AND s.stxname = pgcrier.capture_marker(spec, name)
               AND s.stxnamespace = 'pgcrier'::regnamespace AND d.refobjsubid > 0));
        -- A column that was added after the last migration is known to the watch or to a writer.
        IF number IS NULL THEN
            number := (SELECT min(n) FROM (
                           SELECT jsonb_object_keys(facts) FROM pgcrier.watched WHERE capture = spec ->> 'name'
                           UNION SELECT unnest(relies_on) FROM pgcrier.gap WHERE capture = spec ->> 'name') f(fact)
                       JOIN generate_series(1, 1600) n ON fact = format('excluded %s %s %s', source::oid, n, name));
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
