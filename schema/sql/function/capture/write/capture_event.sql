CREATE OR REPLACE FUNCTION pgcrier.capture_event(spec jsonb, layout jsonb, change text, r anyelement, before anyelement)
RETURNS pgcrier.captured LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET row_security = off
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET array_nulls = on SET standard_conforming_strings = on AS $$
    -- The event for a change that a capture's function has no statement for: the table has been
    -- altered, renamed or truncated since the last migration, or the row is too large. "layout" is
    -- null unless the caller has it in its plan.
    --
    -- It never fails the write. Without an event to return, it records a gap.
DECLARE
    capture text := spec ->> 'name';
    source regclass := (layout ->> 'source')::oid;
    member regclass := (SELECT typrelid FROM pg_type WHERE oid = pg_typeof(r));
    event pgcrier.captured;
    survivor pgcrier.captured;
BEGIN
    IF member IS DISTINCT FROM source OR source IS NULL THEN
        source := coalesce((SELECT c.source FROM pgcrier.capture c WHERE c.spec ->> 'name' = capture
                            AND EXISTS (SELECT FROM pg_class WHERE oid = c.source)), to_regclass(spec ->> 'table'));
    END IF;
    IF NOT pgcrier.capture_caller_is_plain(source) THEN
        IF NOT pgcrier.capture_caller_writes(source) THEN
            RETURN NULL;
        END IF;
    END IF;
    IF member IS DISTINCT FROM source OR source IS NULL THEN
        IF NOT EXISTS (SELECT FROM pgcrier.members(source) WHERE oid = member) THEN
            PERFORM pgcrier.capture_gap(capture, 'a table that is no longer part of the captured one was written to');
            RETURN NULL;
        END IF;
    END IF;

    BEGIN
        IF (layout ->> 'source')::oid IS DISTINCT FROM source THEN
            layout := pgcrier.capture_layout(spec, source);
        END IF;
        IF change = 'Truncated' THEN
            PERFORM pgcrier.capture_truncation(spec, layout, member);
        ELSE
            event := pgcrier.capture_encode(layout, r, before);
            event.change_type := change;
            IF change = 'Deleted' AND event.entity_id = event.old_id COLLATE "C" THEN
                -- The row is still there, and has only left the filter or its route.
                SELECT NULL, NULL, NULL, NULL INTO event.old_id, event.old_state, event.old_route, event.passed;
            ELSIF change = 'Deleted' AND spec -> 'inherited' = 'true' THEN
                survivor := pgcrier.capture_survivor(layout, r);
                IF survivor.pgcrier_route <> event.pgcrier_route THEN
                    PERFORM pgcrier.capture_gap(capture, 'a row moved to a related table, and to another topic or key with it');
                END IF;
                event := CASE WHEN survivor.change_type IS NULL THEN event ELSE survivor END;
            END IF;
        END IF;
    EXCEPTION
        WHEN transaction_rollback OR lock_not_available THEN
            RAISE;
        WHEN OTHERS THEN
            PERFORM pgcrier.capture_gap(capture, pgcrier.capture_error(SQLSTATE, SQLERRM));
            RETURN NULL;
    END;
    IF event.where_failed THEN
        PERFORM pgcrier.capture_where_gap(capture);
    END IF;
    IF layout ? 'facts' THEN
        PERFORM pgcrier.capture_gap(capture, 'a column was renamed, dropped or changed',
                                    ARRAY(SELECT jsonb_array_elements_text(layout -> 'facts')));
    END IF;
    RETURN event;
END $$;
