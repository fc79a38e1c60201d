CREATE OR REPLACE FUNCTION pgcrier.capture_id_sql(key jsonb, alias text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the entity_id of a row: its key as text, or a compact JSON array of several columns.
    SELECT CASE count(*) WHEN 1 THEN min(pgcrier.text_sql(value, type))
        ELSE $s$'[' || $s$ || string_agg(format('to_json(%s)::text', pgcrier.json_sql(value, type)),
                                         $s$ || ',' || $s$ ORDER BY place) || $s$ || ']'$s$ END
    FROM jsonb_array_elements(key) WITH ORDINALITY AS k(part, place),
         pgcrier.field_sql(alias, part ->> 'name') value, CAST(part ->> 'type' AS oid) type
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_entity_sql(spec jsonb, source regclass, key jsonb, columns jsonb)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- The part of pgcrier.capture_layout() that is particular to entity changes.
DECLARE
    state constant text := '(SELECT to_json(s.*) FROM (SELECT %s) s)';
    made record;
BEGIN
    SELECT format(state, string_agg(format('%s AS %I', safe, name), ', ' ORDER BY number)) AS state,
           format(state, string_agg(format('%s AS %I', pgcrier.json_sql(pgcrier.field_sql('before', name), type), name),
                                    ', ' ORDER BY number)) AS old_state,
           count(*) FILTER (WHERE safe = value) = jsonb_array_length(columns) AS whole,
           'CASE WHEN ' || string_agg(lossy, ' OR ' ORDER BY number) || ' THEN json_strip_nulls(json_object(ARRAY['
               || string_agg(quote_literal(name) || ', CASE WHEN ' || lossy || ' THEN '
                             || pgcrier.text_sql(value, type) || ' END', ', ' ORDER BY number) || '])) END' AS exact,
           '{' || string_agg(to_json(name)::text || ':' || to_json(
                      CASE WHEN pgcrier.portable_type(type, -1) = format_type(type, -1) THEN spelled
                           ELSE pgcrier.portable_type(type, -1) END)::text, ',' ORDER BY number) || '}' AS types,
           array_agg(format('column %s %s %s', number, pgcrier.capture_form(type), name)) AS facts
    INTO made
    FROM jsonb_to_recordset(columns) AS c(number integer, name text, type oid, spelled text, value text, published boolean),
         pgcrier.json_sql(value, type) safe, pgcrier.lossy_sql(value, type) lossy
    WHERE published;
    RETURN jsonb_strip_nulls(jsonb_build_object(
        'types', made.types, 'whole', made.whole, 'facts', made.facts,
        'values', jsonb_build_object('entity_id', pgcrier.capture_id_sql(key, 'r'), 'state', made.state,
                                     'pgcrier_text', made.exact),
        'old_values', jsonb_build_object('old_id', pgcrier.capture_id_sql(key, 'before'),
                                         'old_state', CASE WHEN (spec -> 'old_state')::boolean THEN made.old_state END)));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_form(type oid) RETURNS oid
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Stands for how a type's values look in an event. Changing varchar to text changes none.
    SELECT CASE WHEN type = 'varchar'::regtype THEN 'text'::regtype ELSE type END
$$;
