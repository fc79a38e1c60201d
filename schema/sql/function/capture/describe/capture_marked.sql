CREATE OR REPLACE FUNCTION pgcrier.capture_marker(spec jsonb, list text, name text) RETURNS text
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The name of the statistics object that marks a column. Unlike a column's number, it follows the
    -- column through a dump, and unlike a view it lets the column be altered or dropped.
    SELECT format('%s_%ss_%s', spec ->> 'name', list, left(encode(sha256(convert_to(name, 'UTF8')), 'hex'), 16))
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_marked(spec jsonb, source regclass, list text)
RETURNS TABLE (name text, number integer, was_seen boolean)
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
    -- Each name in the spec's list 'exclude', 'include' or 'read', with the number of the column that
    -- was seen under that name, whatever it is called now. The number is null if there has been no
    -- such column in this table; was_seen tells whether the last migration found one.
DECLARE
    numbers jsonb := spec -> CASE list WHEN 'exclude' THEN 'numbers' ELSE list || '_numbers' END;
BEGIN
    FOR name IN SELECT jsonb_array_elements_text(spec -> list) LOOP
        was_seen := coalesce(numbers ? name, false);
        number := CASE WHEN source = (spec ->> 'oid')::oid THEN (numbers ->> name)::integer END;
        IF number IS NULL THEN
            number := (SELECT max(d.refobjsubid) FROM pg_statistic_ext s
                       JOIN pg_depend d ON d.classid = 'pg_statistic_ext'::regclass AND d.objid = s.oid AND d.refobjid = source
                       WHERE s.stxrelid = source AND s.stxname = pgcrier.capture_marker(spec, list, name)
                         AND s.stxnamespace = 'pgcrier'::regnamespace AND d.refobjsubid > 0);
        END IF;
        -- A column that was added after the last migration is known to the watch or to a writer.
        IF number IS NULL AND list = 'exclude' THEN
            number := (SELECT min(n) FROM (
                           SELECT jsonb_object_keys(facts) FROM pgcrier.watched WHERE capture = spec ->> 'name'
                           UNION SELECT unnest(relies_on) FROM pgcrier.gap WHERE capture = spec ->> 'name') f(fact),
                       CAST(substring(fact FROM '^excluded [0-9]+ ([0-9]{1,4}) ') AS integer) n
                       WHERE fact = format('excluded %s %s %s', source::oid, n, name));
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
