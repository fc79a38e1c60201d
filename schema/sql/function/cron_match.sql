CREATE OR REPLACE FUNCTION pgcrier.cron_match(m bigint[], t timestamp, backwards boolean) RETURNS timestamp
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- The first reading of a clock, from that whole minute on or back, which matches the parsed expression.
DECLARE
    unit text;
BEGIN
    LOOP
        unit := CASE
            WHEN m[4] >> date_part('month', t)::int & 1 = 0 THEN 'month'
            WHEN m[3] | m[5] <> 0
                AND ((m[3] >> date_part('day', t)::int) | (m[5] >> date_part('dow', t)::int)) & 1 = 0 THEN 'day'
            WHEN m[2] >> date_part('hour', t)::int & 1 = 0 THEN 'hour'
            WHEN m[1] >> date_part('minute', t)::int & 1 = 0 THEN 'minute' END;
        EXIT WHEN unit IS NULL;
        t := date_trunc(unit, t) + CASE WHEN backwards THEN '-1min' ELSE ('1 ' || unit)::interval END;
    END LOOP;
    RETURN t;
END $$;
