CREATE OR REPLACE FUNCTION pgcrier.capture_of(outbox regclass, needs_triggers boolean DEFAULT true) RETURNS pgcrier.capture
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- An outbox's capture, for a command that writes events. It fails unless the capture is in order.
DECLARE
    found pgcrier.capture := (SELECT c FROM pgcrier.capture c WHERE c.outbox = capture_of.outbox);
    trouble text := pgcrier.capture_trouble(found);
BEGIN
    IF found.source IS NULL THEN
        RAISE EXCEPTION '% captures no table', outbox
            USING ERRCODE = 'object_not_in_prerequisite_state', HINT = 'set entity.capture';
    ELSIF trouble IS NOT NULL AND (needs_triggers OR NOT starts_with(trouble, 'trigger ')) THEN
        RAISE EXCEPTION '%', trouble USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    PERFORM pgcrier.vet(found.source, 'SCAN'), pgcrier.vet(outbox, 'INSERT');
    RETURN found;
END $$;
CREATE OR REPLACE FUNCTION pgcrier.capture_query(source regclass) RETURNS text
LANGUAGE sql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    -- A query for the entity_id, state, state_text and types that events for a captured table's rows
    -- would have; null if it is not captured. Its rows are named r.
    SELECT format('SELECT %s AS entity_id, %s AS state, %s AS state_text, %L::text AS types FROM %s r',
                  layout #>> '{values, entity_id}', layout #>> '{values, state}',
                  coalesce(layout #>> '{values, pgcrier_text}', 'NULL::json'), layout ->> 'types', c.source)
    FROM (SELECT * FROM pgcrier.capture WHERE source = $1 AND NOT spec ? 'copy' ORDER BY outbox LIMIT 1) c,
         pgcrier.capture_layout(c.spec, c.source) layout
$$;
