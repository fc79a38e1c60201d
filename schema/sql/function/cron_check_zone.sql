CREATE OR REPLACE FUNCTION pgcrier.cron_check_zone(zone text) RETURNS void
LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    -- PostgreSQL would also take CET, without its summer time, and UTC+2, for two hours behind UTC.
BEGIN
    IF zone !~* '^(UTC|Etc/GMT[-+](1[0-2]|[0-9])|[a-z_]+(/[a-z_-]+)+)$' THEN
        RAISE invalid_parameter_value;
    END IF;
    PERFORM timezone(zone, timestamp '2000-01-01');
EXCEPTION WHEN invalid_parameter_value THEN
    RAISE EXCEPTION '"%" is not a time zone: give UTC, or a region and a city such as Europe/Berlin', left(zone, 100)
        USING ERRCODE = 'CR004';
END $$;
