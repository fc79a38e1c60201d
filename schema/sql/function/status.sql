CREATE OR REPLACE FUNCTION pgcrier.status(outboxes regclass[] DEFAULT NULL,
                                          exact_up_to bigint DEFAULT 1000000)
RETURNS TABLE ("table" text, owner text, paused boolean, wake text, pending bigint,
               processing bigint, failed bigint, quarantined bigint, estimated boolean,
               oldest_pending_seconds float8, newest_id bigint, cause text, stalled_since timestamptz)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET row_security = off SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
    -- One row for each outbox, or for each of those named. It reads at most exact_up_to undelivered
    -- rows of each, and estimates the rest from their ids. "cause" says why rows are not moving.
DECLARE
    o record;
    seen record;
    held record;
    overdue timestamptz;
BEGIN
    FOR o IN SELECT * FROM pgcrier.outbox JOIN pgcrier.lease USING (outbox)
             WHERE (outboxes IS NULL OR outbox = ANY (outboxes))
               AND EXISTS (SELECT FROM pg_class WHERE oid = outbox) ORDER BY outbox::text LOOP
        EXECUTE pgcrier.expand(o.outbox, $sql$
            SELECT count(*) AS count, min(at) AS oldest, min(id)::numeric AS first, max(id)::numeric AS last,
                   CASE WHEN count(*) = $1 THEN (SELECT max({id}) FROM {table} WHERE {pending}) END AS top,
                   greatest((SELECT max({id}) FROM {table} WHERE {findable}), {drawn}) AS newest
            FROM (SELECT {id} AS id, {created_at} AS at FROM {table} WHERE {pending} ORDER BY {id} LIMIT $1) r
        $sql$) INTO seen USING exact_up_to;
        SELECT coalesce(sum(cardinality(ids)), 0) INTO processing FROM pgcrier.claim WHERE outbox = o.outbox;
        SELECT count(next_try_at) AS failed, count(*) - count(next_try_at) AS quarantined, min(failed_at) AS since
        INTO held FROM pgcrier.failure WHERE outbox = o.outbox AND CASE WHEN next_try_at <= now()
            THEN row_id NOT IN (SELECT unnest(ids) FROM pgcrier.claim WHERE outbox = o.outbox) ELSE true END;

        SELECT min(next_at) INTO overdue FROM pgcrier.schedule WHERE outbox = o.outbox AND last_error IS NOT NULL;

        "table" := o.outbox;
        owner := CASE WHEN pgcrier.is_alive(o.owner, o.watched, o.expires_at) THEN o.owner END;
        paused := o.paused_at IS NOT NULL;
        wake := CASE WHEN owner IS NOT NULL THEN o.wake END;
        failed := held.failed;
        quarantined := held.quarantined;
        estimated := coalesce(seen.top > seen.last, false);
        pending := greatest(0, seen.count - processing - failed - quarantined +
                               coalesce((seen.top - seen.last) * seen.count / (seen.last - seen.first + 1), 0));
        oldest_pending_seconds := CASE WHEN seen.count = 0 THEN 0 WHEN isfinite(seen.oldest)
            THEN greatest(0, round(extract(epoch FROM now() - seen.oldest), 3)) END;
        newest_id := seen.newest;
        SELECT c.cause, c.since INTO cause, stalled_since FROM (VALUES
            (paused, 'it is paused; pgcrier resume lets it go on', o.paused_at),
            (owner IS NULL, 'no sidecar holds its lease; start pgcrier run, or read its log',
             coalesce(least(o.expires_at, seen.oldest), now())),
            (o.trouble IS NOT NULL, o.trouble, o.trouble_since),
            (quarantined > 0, 'rows are quarantined; pgcrier quarantine retry or discard lets their keys go on',
                held.since),
            (failed > 0, 'rows have failed, and will be tried again', held.since),
            (overdue IS NOT NULL, 'a schedule cannot fire; pgcrier schedule list says why', overdue)
        ) AS c(applies, cause, since) WHERE c.applies LIMIT 1;
        RETURN NEXT;
    END LOOP;
END $$;
