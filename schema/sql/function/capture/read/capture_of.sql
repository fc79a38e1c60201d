CREATE OR REPLACE FUNCTION pgcrier.capture_of(name text, needs_triggers boolean DEFAULT true) RETURNS pgcrier.capture
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- A capture, for a command that writes events. It fails unless the capture is in order.
DECLARE
    named pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.spec ->> 'name' = name);
    trouble record;
BEGIN
    IF named.source IS NULL THEN
        RAISE EXCEPTION 'the capture has been removed' USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    IF NOT EXISTS (SELECT FROM pgcrier.watched w WHERE capture = name AND w.trouble IS NULL AND print = pgcrier.capture_print(named)) THEN
        trouble := pgcrier.capture_trouble(named);
        IF trouble.kind = 'table' OR trouble.kind = 'trigger' AND needs_triggers THEN
            RAISE EXCEPTION '%', trouble.cause USING ERRCODE = 'object_not_in_prerequisite_state';
        END IF;
    END IF;
    PERFORM pgcrier.vet(named.source, 'SCAN'), pgcrier.vet(named.outbox, 'INSERT');
    RETURN named;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.captures_of(outbox regclass) RETURNS SETOF pgcrier.capture
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- An outbox's captures, less those whose tables have gone.
    SELECT (capture).* FROM pgcrier.capture_survey($1, (SELECT patterns FROM pgcrier.capture_set s WHERE s.outbox = $1), reviewed => true)
    WHERE standing IN ('seen', 'stale') ORDER BY "table"
$$;
CREATE OR REPLACE FUNCTION pgcrier.capture_query(source regclass) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- A query for the entity_id, state, state_text and types that events for a captured table's rows
    -- would have; null if it is not captured. Its rows are named r.
    SELECT format('SELECT %s AS entity_id, %s AS state, %s AS state_text, %L::text AS types FROM %s r',
                  layout #>> '{values, entity_id}', layout #>> '{values, state}',
                  coalesce(layout #>> '{values, pgcrier_text}', 'NULL::json'), layout ->> 'types',
                  CASE WHEN layout ? 'passes' THEN format('(SELECT * FROM %s r WHERE %s)', c.source, layout ->> 'passes') ELSE c.source::text END)
    FROM (SELECT * FROM pgcrier.capture WHERE source = $1 AND NOT spec ? 'copy' ORDER BY outbox LIMIT 1) c,
         pgcrier.capture_layout(c.spec, c.source) layout
$$;
