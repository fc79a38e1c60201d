CREATE OR REPLACE FUNCTION pgcrier.capture_id_sql(key jsonb, alias text) RETURNS text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for the entity_id of a row: its key as text, or a compact JSON array of several columns.
    SELECT CASE count(*) WHEN 1 THEN min(pgcrier.text_sql(value, type))
        ELSE $s$'[' || $s$ || string_agg(format('to_json(%s)::text', pgcrier.json_sql(value, type)),
                                         $s$ || ',' || $s$ ORDER BY place) || $s$ || ']'$s$ END
    FROM jsonb_array_elements(key) WITH ORDINALITY AS k(part, place),
         pgcrier.field_sql(alias, part ->> 'name') value, CAST(part ->> 'type' AS oid) type
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_state_sql(spec jsonb, columns jsonb, alias text,
                                                     OUT state text, OUT exact text, OUT whole boolean)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- SQL for a row's state, and for the text of the values that JSON cannot hold. "whole" tells that
    -- to_json() of the row is its state.
BEGIN
    SELECT format('(SELECT to_json(s.*) FROM (SELECT %s) s)', string_agg(format('%s AS %I', safe, name), ', ' ORDER BY number)),
           'CASE WHEN ' || string_agg(lossy, ' OR ' ORDER BY number) || ' THEN json_strip_nulls(json_object(ARRAY['
               || string_agg(quote_literal(name) || ', CASE WHEN ' || lossy || ' THEN '
                             || CASE WHEN lossy IS NOT NULL THEN pgcrier.text_sql(field, type) END || ' END', ', ' ORDER BY number)
               || '])) END',
           count(*) FILTER (WHERE safe = field) = jsonb_array_length(columns)
    INTO state, exact, whole
    FROM (SELECT c.*, field, pgcrier.capture_value_sql(spec, field, type, mask) AS safe,
                 CASE WHEN mask IS NULL THEN pgcrier.lossy_sql(field, type) END AS lossy
          FROM jsonb_to_recordset(columns) AS c(number integer, name text, type oid, published boolean, mask text),
               pgcrier.field_sql(alias, name) field
          WHERE published OFFSET 0) c;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_template_sql(spec jsonb, source regclass, columns jsonb, alias text, list text)
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- SQL for a JSON object of what the templates take from a row, each member named as its placeholder;
    -- null if they take nothing. The list is 'route', for the topic and the key, or 'headers'.
DECLARE
    members text[];
    is_complete boolean;
BEGIN
    IF NOT spec ? list AND NOT (list = 'headers' AND spec ? 'context') THEN
        RETURN NULL;
    END IF;
    SELECT array_agg(format('%L, %s', 'state.' || known, CASE WHEN name IS NULL THEN 'NULL' ELSE format('to_json(%s) #>> ''{}''',
                            pgcrier.capture_value_sql(spec, pgcrier.field_sql(alias, name), type, mask)) END)),
           count(name) = count(*)
    INTO members, is_complete
    FROM jsonb_array_elements_text(spec -> list) known
    LEFT JOIN jsonb_to_recordset(columns) AS c(name text, type oid, published boolean, mask text, read_as text[])
        ON known = ANY (read_as) AND published;
    IF list = 'headers' THEN
        members := members || ARRAY(SELECT format('%L, nullif(current_setting(%L, true), '''')', 'context.' || setting, setting)
                                    FROM jsonb_array_elements_text(spec -> 'context') setting);
    ELSIF NOT is_complete THEN
        RAISE EXCEPTION '% has lost a column of its topic or key', source USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN format('jsonb_object(ARRAY[%s]::text[])', array_to_string(members, ', '));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_entity_sql(spec jsonb, source regclass, key jsonb, columns jsonb)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
    -- The part of pgcrier.capture_layout() that is particular to entity changes.
DECLARE
    now record := pgcrier.capture_state_sql(spec, columns, 'r');
    old_values jsonb := jsonb_build_object('old_id', pgcrier.capture_id_sql(key, 'before'),
                                           'old_route', pgcrier.capture_template_sql(spec, source, columns, 'before', 'route'));
    made record;
BEGIN
    IF (spec -> 'old_state')::boolean OR spec ? 'skip_unchanged' THEN
        made := pgcrier.capture_state_sql(spec, columns, 'before');
        old_values := old_values || jsonb_build_object('old_state', made.state,
                                                       'old_text', CASE WHEN spec ? 'skip_unchanged' THEN made.exact END);
    END IF;
    SELECT '{' || string_agg(to_json(name)::text || ':' || to_json(
                      CASE WHEN mask IS NOT NULL THEN 'text' WHEN pgcrier.portable_type(type, -1) = format_type(type, -1) THEN spelled
                           ELSE pgcrier.portable_type(type, -1) END)::text, ',' ORDER BY number) FILTER (WHERE published) || '}' AS types,
           array_agg(format('column %s %s %s', number, pgcrier.capture_form(type), name)) AS facts
    INTO made
    FROM jsonb_to_recordset(columns) AS c(number integer, name text, type oid, spelled text, published boolean, mask text, read_as text[])
    WHERE published OR read_as <> '{}';
    RETURN jsonb_strip_nulls(jsonb_build_object(
        'types', made.types, 'whole', now.whole, 'facts', made.facts, 'old_values', old_values,
        'details', json_strip_nulls(json_build_object('key', jsonb_path_query_array(key, '$[*].name')))::text,
        'passes', pgcrier.capture_where_sql(spec, source, columns, 'r'),
        'passed', pgcrier.capture_where_sql(spec, source, columns, 'before'),
        'values', jsonb_build_object('entity_id', pgcrier.capture_id_sql(key, 'r'), 'state', now.state, 'pgcrier_text', now.exact,
                                     'pgcrier_route', pgcrier.capture_template_sql(spec, source, columns, 'r', 'route'),
                                     'pgcrier_headers', pgcrier.capture_template_sql(spec, source, columns, 'r', 'headers'))));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_form(type oid) RETURNS oid
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Stands for how a type's values look in an event. Changing varchar to text changes none.
    SELECT CASE WHEN type = 'varchar'::regtype THEN 'text'::regtype ELSE type END
$$;
