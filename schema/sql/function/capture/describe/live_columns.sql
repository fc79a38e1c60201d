CREATE OR REPLACE FUNCTION pgcrier.live_columns(source regclass)
RETURNS TABLE (number integer, name text, type oid, spelled text)
LANGUAGE plpgsql ROWS 10 SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- A table's columns as they are now, also for a caller whose snapshot is older than they are.
    -- Unlike a query of pg_attribute, these functions and the planner always see the present.
DECLARE
    plan json;
    numbers integer[] := '{}';
    names text[];
    types oid[];
BEGIN
    EXECUTE format('EXPLAIN (VERBOSE, FORMAT JSON) SELECT (NULL::%s).*', source) INTO plan;
    plan := plan #> '{0, Plan, Output}';
    FOR n IN 1..1600 LOOP
        EXIT WHEN cardinality(numbers) = json_array_length(plan);
        CONTINUE WHEN has_column_privilege(source, n::int2, 'SELECT') IS NULL;
        numbers := numbers || n;
        names := names || (pg_identify_object_as_address('pg_class'::regclass, source, n)).object_names[3];
    END LOOP;
    EXECUTE format('SELECT ARRAY[%s]::oid[]',
                   (SELECT string_agg(format('pg_typeof((NULL::%s).%I)', source, c), ', ') FROM unnest(names) c))
    INTO types;
    RETURN QUERY SELECT * FROM unnest(numbers, names, types, ARRAY(
        SELECT regexp_replace(output, '^NULL::| COLLATE .*$', '', 'g') FROM json_array_elements_text(plan) output));
END $$;
