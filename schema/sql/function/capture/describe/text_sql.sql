CREATE OR REPLACE FUNCTION pgcrier.text_sql(value text, type oid) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for a value as text. The owner of a type can define a cast to text, which would run with
    -- our rights, so only built-in types are cast; format() calls the type's output function.
    SELECT format(CASE WHEN (pgcrier.base_type(type)).typnamespace = 'pg_catalog'::regnamespace THEN '%s::text'
                       ELSE 'CASE WHEN num_nulls(%s) = 0 THEN format(''%%s'', %1$s) END' END, value)
$$;
CREATE OR REPLACE FUNCTION pgcrier.field_sql(alias text, name text) RETURNS text
LANGUAGE sql STABLE AS $$
    -- SQL for a row's column. It is always quoted, since PL/pgSQL reserves words that SQL does not.
    SELECT pg_catalog.format('%s."%s"', alias, pg_catalog.replace(name, '"', '""'))
$$;
