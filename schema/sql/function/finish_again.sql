CREATE OR REPLACE FUNCTION pgcrier.finish_again(target regclass, parts jsonb, most_attempts bigint)
RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET enable_hashjoin = on AS $$
    -- Tries again to finish some of the rows that were delivered but not finished, and lets the keys
    -- of those that it can go on. One that is rejected for long counts as quarantined, since it
    -- needs a person, but it is still tried.
DECLARE
    ids bigint[];
    event_ids uuid[];
    freed boolean;
BEGIN
    SELECT array_agg(row_id ORDER BY row_id), array_agg(event_id ORDER BY row_id) INTO ids, event_ids
    FROM (SELECT * FROM pgcrier.failure WHERE outbox = target AND delivered ORDER BY random() LIMIT 4000) f;
    IF ids IS NULL THEN
        RETURN;
    END IF;
    WITH remaining AS MATERIALIZED (
        SELECT * FROM pgcrier.finish(parts, ids, event_ids) WHERE outcome <> 'gone'
    ), counted AS (
        UPDATE pgcrier.failure f
        SET attempts = attempts + 1, error = 'it was delivered, but could not be finished: ' || problem,
            next_try_at = CASE WHEN attempts + 1 < most_attempts OR failed_at > now() - interval '5s' THEN now() END
        FROM remaining
        WHERE outbox = target AND delivered AND row_id = id AND outcome = 'rejected' AND next_try_at IS NOT NULL
    ), forgotten AS (
        DELETE FROM pgcrier.failure WHERE outbox = target
        AND row_id = ANY (ARRAY(SELECT unnest(ids) EXCEPT SELECT id FROM remaining)) RETURNING 1
    )
    SELECT EXISTS (TABLE forgotten) INTO freed;
    IF freed THEN
        PERFORM pgcrier.revise(target);
    END IF;
END $$;
