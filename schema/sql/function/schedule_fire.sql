CREATE OR REPLACE FUNCTION pgcrier.schedule_fire(target regclass, OUT fired integer, OUT failed integer,
                                                 OUT next_in bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
    -- Fires some of an outbox's due schedules, together if it can, and else one by one so that a bad
    -- one fails alone. next_in is the number of ms until more are due.
DECLARE
    job pgcrier.schedule;
    jobs pgcrier.schedule[];
    bytes bigint := 0;
BEGIN
    SELECT 0, 0 INTO fired, failed;
    FOR job IN SELECT * FROM pgcrier.schedule WHERE outbox = target AND try_at <= now()
               ORDER BY try_at LIMIT 500 FOR UPDATE SKIP LOCKED LOOP
        jobs := array_append(jobs, job);
        bytes := bytes + octet_length(job.event::text);
        EXIT WHEN bytes > 4000000;
    END LOOP;
    BEGIN
        PERFORM pgcrier.schedule_advance(target, jobs) WHERE jobs IS NOT NULL;
        fired := coalesce(cardinality(jobs), 0);
    EXCEPTION WHEN OTHERS THEN
        -- Beyond 64 subtransactions a transaction slows every other session down.
        FOREACH job IN ARRAY jobs[1:60] LOOP
            BEGIN
                PERFORM pgcrier.schedule_advance(target, ARRAY[job]);
                fired := fired + 1;
            EXCEPTION WHEN OTHERS THEN
                failed := failed + 1;
                UPDATE pgcrier.schedule SET try_at = now() + interval '10s',
                    last_error = format('its event could not be inserted (SQLSTATE %s)', SQLSTATE)
                WHERE (tenant, name) = (job.tenant, job.name);
            END;
        END LOOP;
    END;
    SELECT ceil(1000 * extract(epoch FROM min(try_at) - clock_timestamp())) INTO next_in
    FROM pgcrier.schedule WHERE outbox = target;
END $$;
