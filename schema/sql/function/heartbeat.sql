CREATE OR REPLACE FUNCTION pgcrier.heartbeat(me text, is_watched boolean, is_ready boolean,
                                             tables text[], wakes text[], troubles text[])
RETURNS TABLE (ordinal bigint, epoch bigint, vacant boolean, surplus boolean)
LANGUAGE plpgsql AS $$
    -- Renews a sidecar's leases, and says for each of its outboxes whether to take it (vacant) or
    -- to hand it to a sidecar that has fewer, or that can reach Kafka when this one cannot (surplus).
DECLARE
    mine regclass[] := ARRAY(SELECT to_regclass(name) FROM unnest(tables) name);
    offered regclass[] := CASE WHEN is_ready THEN array_remove(mine, NULL) ELSE '{}' END;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE pgcrier.lease l
    SET expires_at = clock_timestamp() + duration, watched = is_watched, wake = w.wake,
        trouble = w.trouble,
        trouble_since = CASE WHEN w.trouble IS NOT NULL THEN coalesce(trouble_since, now()) END
    FROM unnest(mine, wakes, troubles) AS w(outbox, wake, trouble)
    WHERE l.outbox = w.outbox AND owner = me;
    -- A sidecar that was taken for dead is not.
    UPDATE pgcrier.lease SET deaths = array_remove(deaths, me)
    WHERE outbox = ANY (mine) AND me = ANY (deaths);

    IF NOT EXISTS (SELECT FROM pgcrier.sidecar WHERE name = me AND outboxes = offered
                   AND watched = is_watched AND expires_at > now() + interval '5s') THEN
        DELETE FROM pgcrier.sidecar WHERE name IN (
            SELECT name FROM pgcrier.sidecar WHERE expires_at < now() FOR UPDATE SKIP LOCKED);
        INSERT INTO pgcrier.sidecar VALUES (me, offered, is_watched, now() + interval '10s')
        ON CONFLICT (name) DO UPDATE
        SET outboxes = offered, watched = is_watched, expires_at = excluded.expires_at;
    END IF;

    RETURN QUERY
    WITH other AS MATERIALIZED (
        SELECT s.outboxes, (SELECT count(*) FROM pgcrier.lease WHERE owner = s.name) AS load
        FROM pgcrier.sidecar s
        WHERE CASE WHEN s.name <> me AND s.expires_at > now()
                   THEN NOT pgcrier.is_gone(s.name, s.watched) END
    ), seen AS (
        SELECT w.n, l AS lease, coalesce(l.owner = me, false) AS owned,
               (SELECT min(load) FROM other WHERE w.outbox = ANY (outboxes)) AS lightest
        FROM unnest(mine) WITH ORDINALITY AS w(outbox, n) LEFT JOIN pgcrier.lease l USING (outbox)
    )
    SELECT n, (lease).epoch,
           pgcrier.is_vacant(lease, me) AND (is_ready OR lightest IS NULL),
           owned AND lightest IS NOT NULL AND (
               NOT is_ready OR
               2 * count(*) FILTER (WHERE owned AND lightest IS NOT NULL) OVER (ORDER BY n DESC)
                   <= count(*) FILTER (WHERE owned) OVER () - lightest)
    FROM seen;
END $$;
