CREATE OR REPLACE FUNCTION pgcrier.settle_each(target regclass, parts jsonb, claim bigint, ids bigint[],
                                               event_ids uuid[], OUT held boolean, OUT gone bigint,
                                               OUT unfinished bigint, OUT why text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET enable_hashjoin = on AS $$
    -- Ends a claim and finishes its delivered rows. Those that cannot be finished become failures
    -- that hold their keys and are never sent again. If the claim is gone, it changes nothing.
BEGIN
    DELETE FROM pgcrier.claim c WHERE c.id = claim;
    held := FOUND;
    IF NOT held OR cardinality(ids) = 0 THEN
        RETURN;
    END IF;
    WITH remaining AS MATERIALIZED (
        SELECT * FROM pgcrier.finish(parts, ids, event_ids)
    ), stored AS (
        INSERT INTO pgcrier.failure (outbox, row_id, event_id, lane, topic, key, attempts, next_try_at,
                                     tag, error, delivered)
        SELECT target, id, event_id, lane, topic, key, (outcome = 'rejected')::int, now(), 'unfinished',
               'it was delivered, but could not be finished: ' || problem, true
        FROM remaining JOIN pgcrier.look_up(parts, ARRAY(SELECT id FROM remaining WHERE outcome <> 'gone')) USING (id)
        ON CONFLICT (outbox, row_id) DO UPDATE
        SET (event_id, lane, attempts, next_try_at, tag, error, failed_at, delivered) =
            (excluded.event_id, excluded.lane, excluded.attempts, now(), excluded.tag, excluded.error, now(), true)
    )
    SELECT count(*) FILTER (WHERE outcome = 'gone'), count(problem), min(problem)
    INTO gone, unfinished, why FROM remaining;
END $$;
