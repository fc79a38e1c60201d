CREATE OR REPLACE FUNCTION pgcrier.release(target regclass, me text) RETURNS void
LANGUAGE sql AS $$
    -- Gives a lease up, and wakes the sidecars that stand by. A commit that notifies holds a lock
    -- on the whole cluster, so it must not wait for a standby server.
    SELECT pg_catalog.set_config('synchronous_commit', 'off', true);
    WITH released AS (
        UPDATE pgcrier.lease
        SET owner = NULL, expires_at = NULL, wake = NULL, trouble = NULL, trouble_since = NULL
        WHERE outbox = target AND owner = me RETURNING outbox
    ), unclaimed AS (
        DELETE FROM pgcrier.claim WHERE outbox IN (TABLE released) AND event_ids IS NULL
    )
    SELECT pgcrier.notify('lease') FROM released;
$$;
