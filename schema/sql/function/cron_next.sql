CREATE OR REPLACE FUNCTION pgcrier.cron_next(expression text, after timestamptz DEFAULT now(),
    backwards boolean DEFAULT false, timezone text DEFAULT 'UTC')
RETURNS timestamptz LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- The first firing after that time; or backwards, the last one up to it.
    --
    -- A set time of day fires when the zone's clocks first reach it. An expression whose minute or hour
    -- begins with * fires whenever they show a match, which may be twice or never.
DECLARE
    m constant bigint[] := pgcrier.cron_parse(expression);
    way constant int := CASE WHEN backwards THEN -1 ELSE 1 END;
    reading timestamp;
    ahead record;
    soonest timestamptz; -- that the reading can stand for, in the direction of the search
    best timestamptz;
BEGIN
    IF timezone <> 'UTC' THEN
        PERFORM pgcrier.cron_check_zone(timezone);
    END IF;
    IF NOT isfinite(after) THEN
        RETURN after;
    END IF;
    -- Near a change, readings are not in the order of their times. So it starts early, and goes on until
    -- no reading can do better.
    reading := date_trunc('minute', after AT TIME ZONE timezone);
    ahead := pgcrier.cron_offsets(reading, timezone);
    reading := date_trunc('minute', reading - way * (ahead.high - ahead.low));
    LOOP
        reading := pgcrier.cron_match(m, reading, backwards);
        ahead := pgcrier.cron_offsets(reading, timezone);
        soonest := (reading - CASE WHEN backwards THEN ahead.low ELSE ahead.high END) AT TIME ZONE 'UTC';
        EXIT WHEN CASE WHEN backwards THEN soonest <= best ELSE soonest >= best END;
        IF ahead.low <> ahead.high THEN
            SELECT CASE WHEN backwards THEN greatest(best, max(at)) ELSE least(best, min(at)) END INTO best FROM (
                SELECT at FROM generate_series(reading - ahead.high, reading - ahead.low, '1min') utc,
                               pg_catalog.timezone('UTC', utc) at
                WHERE at AT TIME ZONE timezone = reading OR m[6] = 0 AND at AT TIME ZONE timezone > reading
                ORDER BY at LIMIT 1 + m[6]) firing
            WHERE (at <= after) = backwards;
        ELSIF (soonest <= after) = backwards THEN
            RETURN soonest;
        END IF;
        reading := reading + way * interval '1min';
    END LOOP;
    RETURN best;
END $$;
