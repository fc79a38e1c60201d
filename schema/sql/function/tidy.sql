CREATE OR REPLACE FUNCTION pgcrier.tidy(target regclass, first_id bigint, last_id bigint)
RETURNS void LANGUAGE plpgsql AS $$
    -- Forgets the failures of rows that are no longer pending, which sets their keys free, and
    -- follows a row whose topic or key has changed.
DECLARE
    changed boolean;
BEGIN
    IF NOT EXISTS (SELECT FROM pgcrier.failure
                   WHERE outbox = target AND row_id BETWEEN first_id AND last_id) THEN
        RETURN;
    END IF;
    EXECUTE pgcrier.expand(target, $sql$
        WITH seen AS MATERIALIZED (
            SELECT f.*, r.*
            FROM (SELECT row_id AS pgcrier_id, event_id AS pgcrier_event, lane AS pgcrier_lane,
                         tag = 'unreadable' AND lane IS NULL AS pgcrier_blind
                  FROM pgcrier.failure WHERE outbox = $1 AND row_id BETWEEN $2 AND $3) f
            LEFT JOIN LATERAL (
                SELECT CASE WHEN pgcrier_blind THEN true
                            ELSE {event_id} IS NOT DISTINCT FROM pgcrier_event END AS same,
                       CASE WHEN NOT pgcrier_blind THEN {lane} END AS new_lane
                FROM {table} WHERE {id} = pgcrier_id AND {pending} LIMIT 1) r ON true
        ), forgotten AS (
            DELETE FROM pgcrier.failure WHERE outbox = $1
            AND row_id = ANY (ARRAY(SELECT pgcrier_id FROM seen WHERE same IS NOT TRUE)) RETURNING 1
        ), moved AS (
            UPDATE pgcrier.failure SET lane = new_lane FROM seen
            WHERE outbox = $1 AND row_id = pgcrier_id AND same
              AND new_lane IS DISTINCT FROM pgcrier_lane RETURNING 1
        )
        SELECT EXISTS (TABLE forgotten) OR EXISTS (TABLE moved)
    $sql$) INTO changed USING target, first_id, last_id;
    IF changed THEN
        PERFORM pgcrier.wake(target);
    END IF;
END $$;
