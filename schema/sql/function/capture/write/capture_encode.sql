CREATE OR REPLACE FUNCTION pgcrier.capture_fits(state json, old_state json, state_text json) RETURNS boolean
LANGUAGE sql STABLE AS $$
    -- Whether an event's states are within the limit of 256 MiB.
    SELECT coalesce(pg_catalog.pg_column_size(state)::bigint, 0)
         + coalesce(pg_catalog.pg_column_size(old_state), 0)
         + coalesce(pg_catalog.pg_column_size(state_text), 0) <= 268435456
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_encode(layout jsonb, r anyelement, before anyelement)
RETURNS pgcrier.captured LANGUAGE plpgsql AS $$
    -- A row's event, by its table's layout. A row that is too large for JSON gets an event without a
    -- state, which the sidecar quarantines. The caller pins the settings.
DECLARE
    event pgcrier.captured;
BEGIN
    BEGIN
        EXECUTE layout ->> 'select' INTO event USING r, before;
        IF pgcrier.capture_fits(event.state, event.old_state, event.pgcrier_text) THEN
            event.pgcrier_types := layout ->> 'types';
            RETURN event;
        END IF;
    EXCEPTION WHEN program_limit_exceeded OR out_of_memory OR internal_error THEN
        IF NOT layout ? 'types' THEN
            RAISE;
        END IF;
    END;
    event := NULL;
    EXECUTE format('SELECT %s, CASE WHEN num_nulls($2) = 0 THEN %s END FROM (SELECT ($1).*) r, (SELECT ($2).*) before',
                   layout #>> '{values, entity_id}', layout #>> '{old_values, old_id}')
    INTO event.entity_id, event.old_id USING r, before;
    event.pgcrier_types := 'too large';
    RETURN event;
END $$;
