CREATE OR REPLACE FUNCTION pgcrier.capture_layout(spec jsonb, source regclass) RETURNS jsonb
LANGUAGE plpgsql VOLATILE SET search_path = pg_catalog, pg_temp SET jit = off SET quote_all_identifiers = off AS $$
    -- How the table's rows become events, for the columns that it has now. It fails if they cannot.
    --   values      SQL over a row r, for fields of pgcrier.captured
    --   old_values  the same over the row "before", for an update
    --   passes, passed   SQL for entity.where over r and over "before", if there is one
    --   select      a query for those values as a pgcrier.captured, from r in $1 and "before" in $2
    --   key         the name, value, type and base type of each of its columns
    --   types       the published columns' types, for mirrors
    --   details     the least that pgcrier.capture_details() can say
    --   whole       to_json(r) is the state
    --   facts       what the events rely on; see pgcrier.capture_facts()
DECLARE
    columns jsonb := (SELECT jsonb_agg(c) FROM pgcrier.capture_columns_now(spec, source) c);
    numbers integer[] := pgcrier.capture_key(spec, source);
    key jsonb := (SELECT jsonb_agg(c || jsonb_build_object('base', (pgcrier.base_type((c ->> 'type')::oid)).oid)
                                  ORDER BY array_position(numbers, (c -> 'number')::integer))
                  FROM jsonb_array_elements(columns) c WHERE (c -> 'number')::integer = ANY (numbers));
    layout jsonb;
BEGIN
    IF spec ? 'copy' THEN
        layout := pgcrier.capture_copy_sql(spec, source, columns);
    ELSIF jsonb_array_length(key) = cardinality(numbers)
        AND NOT jsonb_path_exists(key, '$[*] ? (@.published == false || @.mask != null)') THEN
        layout := pgcrier.capture_entity_sql(spec, source, key, columns);
        layout := jsonb_set(layout, '{facts}', layout -> 'facts' || to_jsonb(ARRAY(
            SELECT format('key %s', numbers)
            UNION ALL SELECT format('excluded %s %s %s', source::oid, c -> 'number', c ->> 'name')
            FROM jsonb_array_elements(columns) c WHERE spec -> 'exclude' ? (c ->> 'name'))));
    ELSE
        RAISE EXCEPTION '% has no key that identifies its rows and may be published', source
            USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    RETURN layout || jsonb_build_object('key', key, 'source', source::oid, 'select', (
        SELECT format('SELECT %s FROM (SELECT ($1).*) r, (SELECT ($2).*) before', string_agg(
            coalesce(layout -> 'values' ->> attname,
                     'CASE WHEN num_nulls($2) = 0 THEN ' || (layout -> 'old_values' ->> attname) || ' END', 'NULL'),
            ', ' ORDER BY attnum))
        FROM pg_attribute WHERE attrelid = 'pgcrier.captured'::regclass));
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_planned_layout(spec jsonb, VARIADIC relations regclass[])
RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
    -- The layout of the first relation, kept in the caller's plan as pgcrier.capture_hash() is.
BEGIN
    RETURN pgcrier.capture_layout(spec, relations[1]);
END $$;
