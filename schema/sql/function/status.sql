CREATE OR REPLACE FUNCTION pgcrier.status(outboxes regclass[] DEFAULT NULL,
                                          exact_up_to bigint DEFAULT 1000000)
RETURNS TABLE ("table" text, owner text, paused boolean, wake text, pending bigint,
               processing bigint, failed bigint, quarantined bigint, estimated boolean,
               oldest_pending_seconds float8, newest_id bigint, cause text, stalled_since timestamptz)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- One row for each outbox, or for each of those named. It reads at most exact_up_to undelivered
    -- rows of each, and estimates the rest from their ids. "cause" says why rows are not moving.
    SELECT "table", owner, paused, wake, pending, processing, failed, quarantined, estimated,
           oldest_pending_seconds, newest_id, cause, stalled_since
    FROM pgcrier.report(ARRAY(SELECT outbox::text FROM pgcrier.outbox
                              WHERE (outboxes IS NULL OR outbox = ANY (outboxes))
                                AND EXISTS (SELECT FROM pg_class WHERE oid = outbox) ORDER BY 1), exact_up_to)
$$;
