CREATE OR REPLACE FUNCTION pgcrier.cron_next(expression text, after timestamptz DEFAULT now(),
    backwards boolean DEFAULT false)
RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- The first minute after that time which matches, in UTC; or backwards, the last one up to it.
DECLARE
    m constant bigint[] := pgcrier.cron_parse(expression);
    t timestamp := date_trunc('minute', after AT TIME ZONE 'UTC')
                   + CASE WHEN backwards THEN '0' ELSE interval '1min' END;
    unit text;
BEGIN
    WHILE isfinite(t) LOOP
        unit := CASE
            WHEN m[4] >> date_part('month', t)::int & 1 = 0 THEN 'month'
            WHEN m[3] | m[5] <> 0
                AND ((m[3] >> date_part('day', t)::int) | (m[5] >> date_part('dow', t)::int)) & 1 = 0 THEN 'day'
            WHEN m[2] >> date_part('hour', t)::int & 1 = 0 THEN 'hour'
            WHEN m[1] >> date_part('minute', t)::int & 1 = 0 THEN 'minute' END;
        EXIT WHEN unit IS NULL;
        t := date_trunc(unit, t) + CASE WHEN backwards THEN '-1min' ELSE ('1 ' || unit)::interval END;
    END LOOP;
    RETURN t AT TIME ZONE 'UTC';
END $$;
