CREATE OR REPLACE FUNCTION pgcrier.schedule_add(name text, cron text, outbox regclass, event json DEFAULT '{}',
                                                tenant text DEFAULT NULL, at timestamptz DEFAULT NULL,
                                                timezone text DEFAULT NULL)
RETURNS timestamptz LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Saves a schedule, replacing any of that name and tenant, and returns its next firing. Give it a
    -- cron expression, or null and the time of a single firing. The event is an object of the outbox
    -- row's columns. It is tried out and rolled back, so a bad one is refused now.
DECLARE
    job pgcrier.schedule;
BEGIN
    IF (cron IS NULL) = (at IS NULL) OR NOT isfinite(at) THEN
        RAISE EXCEPTION 'a schedule takes a cron expression, or else one finite time' USING ERRCODE = 'CR004';
    ELSIF cron IS NULL AND timezone IS NOT NULL THEN
        RAISE EXCEPTION 'a time zone goes with a cron expression; a single time carries its own, as in '
            '2027-06-01 09:00 Europe/Berlin' USING ERRCODE = 'CR004';
    ELSIF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 500 OR octet_length(tenant) > 500 THEN
        RAISE EXCEPTION 'a schedule''s name takes 1 to 500 bytes, and its tenant up to 500' USING ERRCODE = 'CR004';
    ELSIF json_typeof(event) IS DISTINCT FROM 'object'
        OR coalesce(json_typeof(event -> 'headers'), 'object') <> 'object'
          OR event -> 'event_id' IS NOT NULL THEN
        RAISE EXCEPTION 'the event must be an object of columns, with headers as an object and without event_id'
            USING ERRCODE = 'CR004';
    END IF;
    job := ROW(coalesce(tenant, ''), name, outbox, cron, event, NULL, NULL, NULL, NULL, coalesce(timezone, 'UTC'));
    job.next_at := coalesce(at, pgcrier.cron_next(cron, timezone => job.timezone));
    job.try_at := job.next_at;
    PERFORM pgcrier.schedule_try(job);
    -- Saving the same schedule again, as a deployment does, must not skip a firing that is due.
    INSERT INTO pgcrier.schedule AS s SELECT job.* ON CONFLICT ON CONSTRAINT schedule_pkey DO UPDATE
    SET outbox = excluded.outbox, cron = excluded.cron, event = excluded.event, last_error = NULL,
        timezone = excluded.timezone,
        next_at = CASE WHEN (s.cron, s.timezone) = (excluded.cron, excluded.timezone)
                       THEN s.next_at ELSE excluded.next_at END,
        try_at = CASE WHEN (s.cron, s.timezone) = (excluded.cron, excluded.timezone)
                       THEN s.next_at ELSE excluded.next_at END
    RETURNING s.next_at INTO job.next_at;
    PERFORM pgcrier.notify(outbox::oid::text);
    RETURN job.next_at;
END $$;
