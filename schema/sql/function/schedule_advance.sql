CREATE OR REPLACE FUNCTION pgcrier.schedule_advance(target regclass, jobs pgcrier.schedule[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_hashjoin = off SET enable_mergejoin = off AS $$
    -- Fires schedules that are due and locked: moves each on to its next tick, or removes it if it has
    -- none, and inserts its event. Missed ticks fire once, for the latest.
BEGIN
    WITH tick AS MATERIALIZED (
        SELECT cron, timezone, pgcrier.cron_next(cron, now(), true, timezone) AS latest,
               pgcrier.cron_next(cron, now(), false, timezone) AS next
        FROM (SELECT DISTINCT cron, timezone FROM unnest(jobs)) c
    ), job AS MATERIALIZED (
        SELECT j.*, greatest(j.next_at, latest) AS due, next
        FROM unnest(jobs) j LEFT JOIN tick USING (cron, timezone)
    ), removed AS (
        DELETE FROM pgcrier.schedule s USING job
        WHERE (s.tenant, s.name) = (job.tenant, job.name) AND job.cron IS NULL
    ), moved AS (
        UPDATE pgcrier.schedule s SET next_at = next, try_at = next, fired_at = due, last_error = NULL FROM job
        WHERE (s.tenant, s.name) = (job.tenant, job.name) AND job.cron IS NOT NULL
    )
    SELECT array_agg(ROW(tenant, name, outbox, cron, event, due, NULL, NULL, NULL, timezone)::pgcrier.schedule)
    INTO jobs FROM job;
    PERFORM pgcrier.schedule_emit(target, jobs);
END $$;
