CREATE OR REPLACE FUNCTION pgcrier.capture_fits(state json, old_state json, state_text json) RETURNS boolean
LANGUAGE sql STABLE AS $$
    -- Whether an event's states are within the limit of 256 MiB.
    SELECT coalesce(pg_catalog.pg_column_size(state)::bigint, 0)
         + coalesce(pg_catalog.pg_column_size(old_state), 0)
         + coalesce(pg_catalog.pg_column_size(state_text), 0) <= 268435456
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_passes(layout jsonb, r anyelement) RETURNS boolean
LANGUAGE plpgsql AS $$
    -- Whether entity.where holds for a row; null if it raises an error, which could quote a value.
DECLARE
    passes boolean;
BEGIN
    EXECUTE format('SELECT %s FROM (SELECT ($1).*) r', layout ->> 'passes') INTO passes USING r;
    RETURN passes;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_encode(layout jsonb, r anyelement, before anyelement)
RETURNS pgcrier.captured LANGUAGE plpgsql AS $$
    -- A row's event, by its table's layout. A row that is too large for JSON gets an event without a
    -- state, which the sidecar quarantines. The caller pins the settings.
DECLARE
    event pgcrier.captured;
    fits boolean := false;
BEGIN
    BEGIN
        EXECUTE layout ->> 'select' INTO event USING r, before;
        fits := pgcrier.capture_fits(event.state, event.old_state, event.pgcrier_text);
    EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error THEN
        IF NOT layout ? 'types' THEN
            RAISE;
        END IF;
    END;
    IF NOT fits THEN
        event := NULL;
        EXECUTE format('SELECT %s, %s, CASE WHEN num_nulls($2) = 0 THEN %s END, CASE WHEN num_nulls($2) = 0 THEN %s END '
                       'FROM (SELECT ($1).*) r, (SELECT ($2).*) before',
                       layout #>> '{values, entity_id}', coalesce(layout #>> '{values, pgcrier_route}', 'NULL'),
                       layout #>> '{old_values, old_id}', coalesce(layout #>> '{old_values, old_route}', 'NULL'))
        INTO event.entity_id, event.pgcrier_route, event.old_id, event.old_route USING r, before;
    END IF;
    event.pgcrier_types := CASE WHEN fits THEN layout ->> 'types' ELSE 'too large' END;
    event.pgcrier_details := layout ->> 'details';
    IF layout ? 'passes' THEN
        event.passes := pgcrier.capture_passes(layout, r);
        event.where_failed := event.passes IS NULL;
        event.passes := event.passes IS TRUE;
        event.passed := CASE WHEN num_nulls(before) = 0 THEN pgcrier.capture_passes(layout, before) IS TRUE END;
    END IF;
    RETURN event;
END $$;
