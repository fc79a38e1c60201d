CREATE OR REPLACE FUNCTION pgcrier.heartbeat(me text, is_watched boolean, tables text[],
                                             fit boolean[], wakes text[], troubles text[], proved boolean[])
RETURNS TABLE (ordinal bigint, epoch bigint, vacant boolean, surplus boolean)
LANGUAGE plpgsql AS $$
    -- Renews a sidecar's leases, and says for each of its outboxes whether to take it (vacant) or
    -- to hand it to a sidecar that has fewer, or that is fit to publish it when this one is not (surplus).
    -- It waits for no lock, so one outbox cannot cost the others their leases.
DECLARE
    -- Unlike to_regclass(), this does not fail on a schema that the role may not use.
    mine regclass[] := ARRAY(
        SELECT (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE n.nspname = part[1]::name AND c.relname = part[2]::name)
        FROM unnest(tables) t, parse_ident(t) part);
    offered regclass[] := ARRAY(SELECT w.outbox FROM unnest(mine, fit) AS w(outbox, is_fit)
                                WHERE is_fit AND w.outbox IS NOT NULL);
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    UPDATE pgcrier.lease l
    SET expires_at = clock_timestamp() + duration, watched = is_watched, wake = w.wake,
        trouble = w.trouble, unproved_since = CASE WHEN NOT w.is_proved THEN unproved_since END,
        trouble_since = CASE WHEN w.trouble IS NOT NULL THEN coalesce(trouble_since, now()) END
    FROM unnest(mine, wakes, troubles, proved) AS w(outbox, wake, trouble, is_proved)
    WHERE l.outbox = w.outbox AND l.outbox = ANY (ARRAY(
        SELECT outbox FROM pgcrier.lease WHERE owner = me FOR NO KEY UPDATE SKIP LOCKED));
    -- Where there is no owner to say why rows wait, a sidecar that cannot take the lease does.
    IF cardinality(array_remove(troubles, NULL)) > 0 THEN
        UPDATE pgcrier.lease l
        SET trouble = w.trouble, trouble_since = coalesce(trouble_since, now()), trouble_seen_at = now()
        FROM unnest(mine, troubles) AS w(outbox, trouble)
        WHERE l.outbox = w.outbox AND w.trouble IS NOT NULL AND l.outbox = ANY (ARRAY(
            SELECT outbox FROM pgcrier.lease WHERE owner IS NULL OR expires_at < now() FOR NO KEY UPDATE SKIP LOCKED));
    END IF;
    -- A sidecar that was taken for dead is not.
    UPDATE pgcrier.lease SET deaths = array_remove(deaths, me)
    WHERE outbox = ANY (ARRAY(
        SELECT outbox FROM pgcrier.lease WHERE me = ANY (deaths) FOR NO KEY UPDATE SKIP LOCKED));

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
        WHERE CASE WHEN s.name <> me THEN pgcrier.is_alive(s.name, s.watched, s.expires_at) END
    ), taken AS MATERIALIZED (
        -- It costs a look at all locks, so ask once for each owner and not for each lease.
        SELECT unnest(outboxes) AS outbox FROM (
            SELECT array_agg(outbox) AS outboxes FROM pgcrier.lease
            GROUP BY owner, watched, expires_at > now()
            HAVING NOT pgcrier.is_vacant(owner, watched, max(expires_at), me)) g
    ), seen AS (
        SELECT w.n, w.is_ready, l.epoch, w.outbox NOT IN (TABLE taken) IS NOT FALSE AS free,
               coalesce(l.owner = me, false) AS owned,
               (SELECT min(load) FROM other WHERE w.outbox = ANY (outboxes)) AS lightest
        FROM unnest(mine, fit) WITH ORDINALITY AS w(outbox, is_ready, n) LEFT JOIN pgcrier.lease l USING (outbox)
    )
    SELECT n, seen.epoch, free AND (is_ready OR lightest IS NULL),
           owned AND lightest IS NOT NULL AND (
               NOT is_ready OR
               2 * count(*) FILTER (WHERE owned AND lightest IS NOT NULL) OVER (ORDER BY n DESC)
                   <= count(*) FILTER (WHERE owned) OVER () - lightest)
    FROM seen;
END $$;
