CREATE OR REPLACE FUNCTION pgcrier.fail(target regclass, parts jsonb, claim bigint, ids bigint[],
                                        event_ids uuid[], tags text[], errors text[],
                                        most_attempts bigint[], first_delay_ms bigint)
RETURNS TABLE (ordinal bigint, attempt integer, quarantined boolean)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET enable_hashjoin = on AS $$
    -- Counts an attempt against each row that is still pending. It is tried again after a delay that
    -- doubles each time, or is quarantined once it has used its attempts. If a claim is given and
    -- has gone, nothing is counted, so it is safe to repeat.
    --
    -- A row whose `most_attempts` is 0 is only deferred. Its delay doubles up to a minute.
BEGIN
    IF claim <> 0 THEN
        PERFORM FROM pgcrier.claim c WHERE c.id = claim FOR UPDATE;
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;
    RETURN QUERY
    WITH counted AS MATERIALIZED (
        SELECT r.*, g.tag, g.error, g.most, g.n,
               (g.most > 0)::int + coalesce(earlier.attempts, 0) AS attempts, earlier.delay
        FROM unnest(ids, event_ids, tags, errors, most_attempts) WITH ORDINALITY AS g(id, event_id, tag, error, most, n)
        JOIN pgcrier.look_up(parts, ids) r USING (id)
        LEFT JOIN LATERAL (SELECT f.attempts, f.next_try_at - f.failed_at AS delay FROM pgcrier.failure f
                           WHERE f.outbox = target AND f.row_id = r.id LIMIT 1) earlier ON true
        WHERE (r.event_id <> g.event_id) IS NOT TRUE
    ), stored AS (
        INSERT INTO pgcrier.failure AS f (outbox, row_id, event_id, lane, topic, key, attempts, next_try_at, tag, error)
        SELECT target, id, event_id, lane, topic, key, attempts,
               CASE WHEN most = 0 THEN clock_timestamp() +
                   greatest(interval '1ms' * first_delay_ms, least(2 * coalesce(delay, '0'), '1min'))
               WHEN attempts < most THEN clock_timestamp() + interval '1ms' *
                   least(first_delay_ms * 2 ^ least(attempts - 1, 30), greatest(first_delay_ms, 300000)) END,
               tag, error
        FROM counted
        ON CONFLICT (outbox, row_id) DO UPDATE
        SET (event_id, lane, topic, key, attempts, next_try_at, tag, error, failed_at, announced) =
            (excluded.event_id, excluded.lane, excluded.topic, excluded.key, excluded.attempts,
             excluded.next_try_at, excluded.tag, excluded.error, now(), false)
    )
    SELECT n, attempts, most BETWEEN 1 AND attempts FROM counted ORDER BY n;
END $$;
