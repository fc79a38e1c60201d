CREATE OR REPLACE FUNCTION pgcrier.mirror_cell(cell text, kind text, type regtype) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL that gives a value of the type, as json_populate_record() would, from "cell", which is SQL for a
    -- JSON value's text. That is of kind s (what a string stands for), b (a number or a boolean), n (any
    -- JSON but a string, not yet checked) or 0 (null). The cast has no length, since that would cut.
DECLARE
    as_json text := format(CASE kind WHEN 's' THEN 'to_json(%s)' ELSE '%s::json' END, cell);
    name text := format_type(type, -1);
BEGIN
    RETURN CASE
        WHEN type = 'json'::regtype THEN as_json
        WHEN type = 'jsonb'::regtype THEN format(CASE kind WHEN 's' THEN 'to_jsonb(%s)' ELSE '%s::jsonb' END, cell)
        WHEN (SELECT typtype = 'b' AND typcategory <> 'A' AND typnamespace = 'pg_catalog'::regnamespace
              FROM pg_type WHERE oid = type)
        THEN format('%s::%s', CASE kind WHEN 'n' THEN as_json || '::text' ELSE cell END, name)
        ELSE format('(SELECT v FROM json_to_record(json_build_object(''v'', %s)) AS r(v %s))', as_json, name) END;
END $$;
