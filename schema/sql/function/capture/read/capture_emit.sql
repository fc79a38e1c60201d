CREATE OR REPLACE FUNCTION pgcrier.capture_insert_sql(spec jsonb, layout jsonb, computed jsonb) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- An INSERT of events up to the FROM of its query. "computed" has SQL for columns of the outbox, and this
    -- adds those that do not depend on the row. The types are spelled out if they are not the last migration's.
DECLARE
    columns jsonb := pgcrier.capture_inserted(spec);
BEGIN
    IF NOT spec ? 'copy' THEN
        computed := (SELECT jsonb_object_agg(key, format('(SELECT %s)', value)) FROM jsonb_each_text(pgcrier.capture_constants(spec)))
            || '{"timestamp": "clock_timestamp()"}' || coalesce(
                (SELECT jsonb_build_object('pgcrier_shape', id) FROM pgcrier.shape
                 WHERE id = (spec ->> 'shape')::bigint AND types = layout ->> 'types' AND details::jsonb -> 'key' = (layout ->> 'details')::jsonb -> 'key'),
                jsonb_build_object('pgcrier_types', quote_literal(layout ->> 'types'), 'pgcrier_details', quote_literal(layout ->> 'details')))
            || computed;
    END IF;
    RETURN (SELECT format('INSERT INTO pgcrier_capture.%I (%s) SELECT %s', spec ->> 'name', string_agg(quote_ident(key), ', '), string_agg(value, ', '))
            FROM jsonb_each_text(computed) WHERE columns ? key);
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_emit(spec jsonb, layout jsonb, change text, rows text, locking text DEFAULT '')
RETURNS bigint LANGUAGE plpgsql AS $$
    -- Inserts an event for each row r of "rows" that entity.where lets through, and returns their number.
    -- "rows" is SQL from after FROM to the end of a WHERE clause, which "locking" follows. The change
    -- 'Read' is a snapshot's Created. The caller pins the settings.
DECLARE
    kind jsonb := CASE change WHEN 'Read' THEN jsonb_build_object('change_type', '''Created''', 'pgcrier_snapshot', 'true')
                              ELSE jsonb_build_object('change_type', quote_literal(change)) END;
    emitted bigint;
BEGIN
    BEGIN
        EXECUTE format('%s FROM %s AND %s %s', pgcrier.capture_insert_sql(spec, layout, layout -> 'values' || kind), rows,
                       coalesce(layout ->> 'passes', 'true'), locking);
        GET DIAGNOSTICS emitted = ROW_COUNT;
    EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error OR data_exception THEN
        IF spec ? 'copy' THEN
            RAISE;
        END IF;
        -- Some row is too large for JSON, or makes entity.where raise an error, so each is encoded on its own.
        EXECUTE format('WITH encoded AS MATERIALIZED (SELECT pgcrier.capture_encode($1, r.*, NULL) AS e FROM %s %s), '
                       'inserted AS (%s FROM encoded WHERE (e).passes IS NOT FALSE RETURNING 1) '
                       'SELECT (SELECT count(*) FROM inserted), (SELECT pgcrier.capture_where_gap($2) FROM encoded WHERE (e).where_failed LIMIT 1)',
                       rows, locking, pgcrier.capture_insert_sql(spec, layout, kind || (
                           SELECT jsonb_object_agg(name, '(e).' || name)
                           FROM unnest('{entity_id, state, pgcrier_text, pgcrier_types, pgcrier_route, pgcrier_headers}'::text[]) name)))
        INTO emitted USING layout, spec ->> 'name';
    END;
    RETURN emitted;
END $$;
