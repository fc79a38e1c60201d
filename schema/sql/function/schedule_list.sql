CREATE OR REPLACE FUNCTION pgcrier.schedule_list(only_tenant text DEFAULT NULL)
RETURNS TABLE (name text, tenant text, cron text, outbox text, next_at timestamptz, fired_at timestamptz,
    last_error text, timezone text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    -- Every schedule, or one tenant's, with its next firing.
    SELECT s.name, nullif(s.tenant, ''), s.cron, s.outbox::text, s.next_at, s.fired_at, s.last_error, s.timezone
    FROM pgcrier.schedule s WHERE only_tenant IS NULL OR s.tenant = only_tenant ORDER BY s.tenant, s.name
$$;
