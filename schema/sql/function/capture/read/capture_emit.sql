CREATE OR REPLACE FUNCTION pgcrier.capture_emit(spec jsonb, layout jsonb, change text, rows text)
RETURNS bigint LANGUAGE plpgsql AS $$
    -- Inserts an event for each row r of "rows", which is SQL from FROM on, and returns their number.
    -- "change" is SQL too. The caller pins the settings.
DECLARE
    shape bigint := (SELECT id FROM pgcrier.shape WHERE id = pgcrier.shape_id(layout ->> 'types'));
    columns text;
    computed text;
    emitted bigint;
    entity constant text := 'INSERT INTO pgcrier_capture.%I (change_type, "timestamp", pgcrier_shape, pgcrier_types, %s) '
                            'SELECT %s, clock_timestamp(), %s FROM %s';
BEGIN
    SELECT string_agg(name, ', '), string_agg(value, ', ') INTO columns, computed
    FROM jsonb_each_text(layout -> 'values') AS v(name, value);
    IF spec ? 'copy' THEN
        EXECUTE format('INSERT INTO pgcrier_capture.%I (%s) SELECT %s FROM %s', spec ->> 'name', columns, computed, rows);
        GET DIAGNOSTICS emitted = ROW_COUNT;
        RETURN emitted;
    END IF;
    BEGIN
        EXECUTE format(entity, spec ->> 'name', columns, change, '$1, $2, ' || computed, rows)
        USING shape, CASE WHEN shape IS NULL THEN layout ->> 'types' END;
        GET DIAGNOSTICS emitted = ROW_COUNT;
    EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error THEN
        -- Some row is too large for JSON, so each is encoded on its own.
        EXECUTE format(entity, spec ->> 'name', 'entity_id, state, pgcrier_text', 'change',
                       'NULL, (e).pgcrier_types, (e).entity_id, (e).state, (e).pgcrier_text',
                       format('(SELECT %s AS change, pgcrier.capture_encode($1, r.*, NULL) AS e FROM %s OFFSET 0) x', change, rows))
        USING layout;
        GET DIAGNOSTICS emitted = ROW_COUNT;
    END;
    RETURN emitted;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.shape_id(types text) RETURNS bigint
LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
    -- The key of these types in pgcrier.shape. A schema that is restored without its rows gets the same.
    SELECT ('x' || left(encode(sha256(convert_to(types, 'UTF8')), 'hex'), 16))::bit(64)::bigint
$$;
