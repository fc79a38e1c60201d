CREATE OR REPLACE FUNCTION pgcrier.live_columns(source regclass)
RETURNS TABLE (number integer, name text, type oid, spelled text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- A table's columns as they are now, also for a caller whose snapshot is older than they are.
    -- Unlike a query of pg_attribute, these functions and the planner always see the present.
DECLARE
    numbers integer[] := ARRAY(SELECT n FROM generate_series(1, 1600) n
                               WHERE has_column_privilege(source, n::int2, 'SELECT') IS NOT NULL);
    names text[] := ARRAY(SELECT (pg_identify_object_as_address('pg_class'::regclass, source, n)).object_names[3]
                          FROM unnest(numbers) n);
    types oid[];
    plan json;
BEGIN
    EXECUTE format('SELECT ARRAY[%s]::oid[]',
                   (SELECT string_agg(format('pg_typeof((NULL::%s).%I)', source, c), ', ') FROM unnest(names) c))
    INTO types;
    EXECUTE format('EXPLAIN (VERBOSE, FORMAT JSON) SELECT (NULL::%s).*', source) INTO plan;
    RETURN QUERY SELECT * FROM unnest(numbers, names, types, ARRAY(
        SELECT regexp_replace(output, '^NULL::| COLLATE .*$', '', 'g')
        FROM json_array_elements_text(plan #> '{0, Plan, Output}') output));
END $$;
