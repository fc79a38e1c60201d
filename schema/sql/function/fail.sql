CREATE OR REPLACE FUNCTION pgcrier.fail(target regclass, failed_id bigint, failed_event uuid,
                                        new_tag text, new_error text, max_attempts integer,
                                        first_delay_ms bigint)
RETURNS TABLE (attempts integer, quarantined boolean)
LANGUAGE plpgsql AS $$
    -- Counts an attempt against a row. It is tried again after a delay that doubles each time, or
    -- is quarantined once it has used max_attempts. Returns no row if the row is no longer pending.
DECLARE
    seen record;
BEGIN
    BEGIN
        EXECUTE pgcrier.expand(target,
            'SELECT {id} AS id, {event_id} AS event_id, {lane} AS lane, left({topic}, 300) AS topic,
                    left({key}, 300) AS key
             FROM {table} WHERE {id} = $1 AND {pending}') INTO seen USING failed_id;
    EXCEPTION WHEN data_exception THEN
        -- The mapping itself fails on this row, so it has no key to hold up.
        SELECT failed_id AS id, failed_event AS event_id, NULL::bigint AS lane, NULL AS topic,
               NULL AS key INTO seen;
    END;
    IF seen.id IS NULL OR seen.event_id <> failed_event THEN
        RETURN;
    END IF;
    attempts := 1 + coalesce((SELECT f.attempts FROM pgcrier.failure f
                              WHERE outbox = target AND row_id = failed_id FOR UPDATE), 0);
    quarantined := attempts >= max_attempts;
    DELETE FROM pgcrier.failure WHERE outbox = target AND row_id = failed_id;
    INSERT INTO pgcrier.failure (outbox, row_id, event_id, lane, topic, key, attempts, next_try_at,
                                 tag, error)
    VALUES (target, failed_id, seen.event_id, seen.lane, seen.topic, seen.key, fail.attempts,
            CASE WHEN NOT quarantined THEN clock_timestamp() + interval '1ms' *
                least(first_delay_ms * 2 ^ least(fail.attempts - 1, 30),
                      greatest(first_delay_ms, 300000)) END,
            new_tag, new_error);
    RETURN NEXT;
END $$;
