CREATE OR REPLACE FUNCTION pgcrier.schedule_fire(target regclass, OUT fired integer, OUT failed integer, OUT next_in bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Fires some of an outbox's due schedules, each in the transaction that advances it; missed ticks
    -- fire once, for the latest. next_in is the number of ms until more are due.
DECLARE
    job pgcrier.schedule;
    due timestamptz;
BEGIN
    SELECT 0, 0 INTO fired, failed;
    -- Beyond 64 subtransactions a transaction slows every other session down.
    FOR job IN SELECT * FROM pgcrier.schedule WHERE outbox = target AND try_at <= now()
               ORDER BY try_at LIMIT 60 FOR UPDATE SKIP LOCKED LOOP
        BEGIN
            due := coalesce(greatest(job.next_at, pgcrier.cron_next(job.cron, now(), true)), job.next_at);
            PERFORM pgcrier.schedule_emit(job, due);
            job.next_at := pgcrier.cron_next(job.cron, now());
            job.last_error := NULL;
            fired := fired + 1;
        EXCEPTION WHEN OTHERS THEN
            failed := failed + 1;
            job.last_error := format('its event could not be inserted (SQLSTATE %s)', SQLSTATE);
        END;
        IF job.last_error IS NOT NULL THEN
            UPDATE pgcrier.schedule SET last_error = job.last_error, try_at = now() + interval '10s'
            WHERE (tenant, name) = (job.tenant, job.name);
        ELSIF job.cron IS NULL THEN
            DELETE FROM pgcrier.schedule WHERE (tenant, name) = (job.tenant, job.name);
        ELSE
            UPDATE pgcrier.schedule SET next_at = job.next_at, try_at = job.next_at, fired_at = due, last_error = NULL
            WHERE (tenant, name) = (job.tenant, job.name);
        END IF;
    END LOOP;
    next_in := ceil(1000 * extract(epoch FROM (SELECT min(try_at) FROM pgcrier.schedule WHERE outbox = target) - clock_timestamp()));
END $$;
